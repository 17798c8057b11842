"""Carries OpenTelemetry context from a record's headers to those of the events that it causes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from aiokafka import ConsumerRecord
from opentelemetry import context, propagate, trace

_tracer = trace.get_tracer("aspectstream")


def continue_trace(record: ConsumerRecord) -> AbstractContextManager[None]:
    """With no OpenTelemetry SDK there is no span of ours, and the context passes as it is."""
    has_sdk = not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    if has_sdk or not _header_names().isdisjoint(dict(record.headers)):
        return _in_span(record)
    return nullcontext()


def trace_headers() -> list[tuple[str, bytes]]:
    headers: dict[str, str] = {}
    if context.get_current():
        propagate.inject(headers)
    return [(name, value.encode()) for name, value in headers.items()]


@contextmanager
def _in_span(record: ConsumerRecord) -> Iterator[None]:
    headers = {name: value.decode(errors="replace") for name, value in record.headers if value}
    token = context.attach(propagate.extract(headers))
    try:
        with _tracer.start_as_current_span(f"process {record.topic}", kind=trace.SpanKind.CONSUMER):
            yield
    finally:
        context.detach(token)


@cache
def _header_names() -> set[str]:
    return propagate.get_global_textmap().fields
