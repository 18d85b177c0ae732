import logging

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from semmem import NotFoundError, Researcher
from tests.provider import Provider
from tests.support import LIGHTHOUSE

pytestmark = pytest.mark.extras


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return lambda: {span.name: span for span in exporter.get_finished_spans()}


def test_spans_and_debug_lines_hold_counts_and_no_text(memory, spans, caplog):
    caplog.set_level(logging.DEBUG, "semmem")
    receipt = memory.ingest(LIGHTHOUSE, source="varde.org")
    context = memory.recall("When was Varde first lit?")
    with pytest.raises(NotFoundError):
        memory.read("varde.com")
    found = spans()
    assert found["semmem.ingest"].attributes["semmem.stored"] == receipt.stored
    assert found["semmem.recall"].attributes["semmem.tokens"] == context.tokens
    assert found["semmem.read"].attributes["error.type"] == "NotFoundError"
    assert not found["semmem.read"].status.is_ok
    assert "recall: " in caplog.text
    assert "varde" not in (caplog.text + "".join(s.to_json() for s in found.values())).lower()


def test_a_paid_call_is_a_span_inside_its_run(memory, spans):
    model = Provider().model("openai:gpt-6-luna")
    report = Researcher(memory, sources=lambda _: LIGHTHOUSE, model=model).run("When was it lit?")
    call, run = spans()["semmem.synthesis"], spans()["semmem.run"]
    assert call.parent.span_id == run.context.span_id
    assert call.attributes["gen_ai.request.model"] == "gpt-6-luna"
    assert call.attributes["gen_ai.usage.input_tokens"] == report.bill.lines[0].input_tokens
