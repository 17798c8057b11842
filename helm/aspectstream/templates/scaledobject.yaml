{{- if .Values.autoscaling.enabled }}
{{- $worker := merge (dict "component" "worker") (pick . "Release" "Chart") -}}
{{- $scaling := .Values.autoscaling -}}
{{- $settings := .Values.settings -}}
{{- if or $settings.kafka_sasl $settings.kafka_tls $settings.kafka_ca $settings.kafka_certificate }}
  {{- $_ := required "KEDA needs its own way into this Kafka: set autoscaling.authentication" $scaling.authentication }}
{{- end }}
{{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
  {{- fail "autoscaling.minReplicas is above maxReplicas" }}
{{- end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "aspectstream.metadata" $worker | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "aspectstream.name" $worker }}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  # A model takes long to load, so a worker is not given up at the first lull.
  cooldownPeriod: {{ int .Values.startupSeconds }}
  advanced:
    horizontalPodAutoscalerConfig:
      # KEDA's own prefix could take the name past 63 characters.
      name: {{ include "aspectstream.name" $worker }}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ min .Values.startupSeconds 3600 }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $settings.kafka }}
        topic: {{ $settings.input_topic | default "reviews" | quote }}
        consumerGroup: {{ $settings.group | default (printf "aspectstream.%s" ($settings.output_topic | default "aspects")) | quote }}
        lagThreshold: {{ int $scaling.lagPerWorker | quote }}
        offsetResetPolicy: earliest
      {{- with $scaling.authentication }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
{{- end }}
