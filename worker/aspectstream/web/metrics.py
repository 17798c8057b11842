"""A worker's vitals, as Prometheus metrics."""

from collections.abc import Iterator
from time import monotonic

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from aspectstream.extraction.extractor import Extractor
from aspectstream.stream.intake import Intake
from aspectstream.stream.vitals import Vitals

_OUTCOMES = {
    "result": "results",
    "duplicate": "duplicates",
    "skipped": "skipped",
    "dead_letter": "dead letters",
}


def build_registry(vitals: Vitals) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(vitals.latency)
    registry.register(_Vitals(vitals))
    return registry


class _Vitals(Collector):
    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals

    def collect(self) -> Iterator[Metric]:
        vitals = self._vitals
        yield _gauge("ready", "1 if the worker is ready", vitals.why_not_ready() is None)

        records = CounterMetricFamily("aspectstream_records", "Records", labels=["outcome"])
        for outcome, name in _OUTCOMES.items():
            records.add_metric([outcome], vitals.tally[name])
        yield records

        lag = GaugeMetricFamily("aspectstream_lag", "Unfinished offsets", labels=["partition"])
        for partition, offsets in vitals.lag.items():
            lag.add_metric([str(partition)], offsets)
        yield lag

        if vitals.running:
            yield from _of_work(*vitals.running)


def _of_work(intake: Intake, extractor: Extractor) -> Iterator[Metric]:
    now = monotonic()
    oldest = min((flight.started_at for flight in intake.in_flight.values()), default=now)
    yield _gauge("in_flight", "Records fetched and not finished", len(intake.in_flight))
    yield _gauge("oldest_in_flight_seconds", "The age of the oldest of those", now - oldest)

    yield CounterMetricFamily("aspectstream_lost_offsets", "Deleted unread", intake.lost_offsets)

    tally, usage = extractor.tally, extractor.usage
    counters = {
        "sentences": ("Sentences read, from a cache or not", tally["sentences"]),
        "inferred_sentences": ("Sentences that no cache held", tally["decided"]),
        "views": ("Answers of the model", tally["views"]),
        "prompt_tokens": ("Tokens in prompts", usage.prompt_tokens),
        "cached_prompt_tokens": ("Of those, the prefix cache's hits", usage.cached_tokens),
        "answer_tokens": ("Tokens in answers", usage.answer_tokens),
    }
    for name, (meaning, value) in counters.items():
        yield CounterMetricFamily(f"aspectstream_{name}", meaning, value)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"aspectstream_{name}", meaning, value)
