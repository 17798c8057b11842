"""Carries OpenTelemetry context from a record's headers to those of the events that it causes."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka import ConsumerRecord
from opentelemetry import context, propagate, trace

_tracer = trace.get_tracer("aspectstream")


@contextmanager
def continue_trace(record: ConsumerRecord) -> Iterator[None]:
    """With no OpenTelemetry SDK there is no span of ours, and the context passes as it is."""
    headers = {name: value.decode(errors="replace") for name, value in record.headers if value}
    token = context.attach(propagate.extract(headers))
    try:
        with _tracer.start_as_current_span(f"process {record.topic}", kind=trace.SpanKind.CONSUMER):
            yield
    finally:
        context.detach(token)


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    propagate.inject(headers)
    return headers
