groups:
  - name: aspectstream
    rules:
      - alert: AspectstreamNoReadyWorker
        expr: max by (job) (aspectstream_ready) == 0 or absent(aspectstream_ready)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready. /health/ready and the log say why.

      - alert: AspectstreamFallingBehind
        expr: >-
          sum by (job) (aspectstream_lag) > 1000
          and sum by (job) (deriv(aspectstream_lag[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Reviews arrive faster than they are analysed. Add workers.

      - alert: AspectstreamRecordHeldUp
        expr: aspectstream_oldest_in_flight_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: A record has been in flight for an hour, and holds back its partition's offset.

      - alert: AspectstreamDeadLetters
        expr: sum by (job) (increase(aspectstream_records_total{outcome="dead_letter"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Some records are not reviews. See `aspectstream dead-letters list`.

      - alert: AspectstreamReviewsLost
        expr: aspectstream_lost_offsets_total > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted reviews before this worker read them. Its log names the offsets.
