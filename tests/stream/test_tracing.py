from types import SimpleNamespace

import pytest
from opentelemetry import trace

from aspectstream.stream import tracing


def headers_after(*headers):
    with tracing.continue_trace(SimpleNamespace(topic="reviews", headers=headers)):
        return dict(tracing.trace_headers())


def test_baggage_passes_without_a_trace():
    assert headers_after(("other", None), ("baggage", b"shop=1")) == {"baggage": b"shop=1"}
    assert headers_after(("other", None)) == {}


def test_with_an_sdk_a_record_without_headers_gets_a_span(monkeypatch):
    provider = pytest.importorskip("opentelemetry.sdk.trace").TracerProvider()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.setattr(tracing, "_tracer", provider.get_tracer("test"))
    assert "traceparent" in headers_after()
