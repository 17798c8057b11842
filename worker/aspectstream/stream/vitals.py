"""What a worker knows of its own state, for health checks and metrics. It holds no review text."""

from collections import Counter
from time import monotonic

from prometheus_client import Histogram

from aspectstream.extraction.extractor import Extractor
from aspectstream.stream.intake import Intake
from aspectstream.stream.outages import SERVICES

_LATENCY_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)


class Vitals:
    def __init__(self, stuck_seconds: float) -> None:
        self.running: tuple[Intake, Extractor] | None = None
        """Set once the prefixes are pinned and the consumer has started, until it stops."""
        self.tally = Counter[str]()
        self.lag: dict[int, int] = {}
        self.latency = Histogram(
            "aspectstream_record_seconds",
            "From fetching a record until Kafka has acknowledged its outcome",
            buckets=_LATENCY_BUCKETS,
            registry=None,
        )
        self._stuck_seconds = stuck_seconds

    def why_not_ready(self) -> str | None:
        if down := [service.name for service in SERVICES if service.is_down]:
            return f"waiting for {' and '.join(down)}"
        return self.why_not_live() if self.running else "not started"

    def why_not_live(self) -> str | None:
        """Neither an idle worker nor one that waits out an outage is stuck."""
        if not self.running or any(service.is_down for service in SERVICES):
            return None
        intake, extractor = self.running
        deadline = monotonic() - self._stuck_seconds
        if max(service.recovered_at for service in SERVICES) > deadline:
            return None

        if min(extractor.deciding.values(), default=deadline) < deadline:
            return "the engine does not answer"
        if intake.polled_at < deadline:
            return "the consumer does not poll"
        if intake.in_flight and max(intake.progressed_at, extractor.decided_at) < deadline:
            return "no record finishes"
        return None
