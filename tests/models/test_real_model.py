"""Opt-in: SEMMEM_TEST_CHAT_URL names an OpenAI-compatible server, such as llama-server's /v1."""

import os

import pytest

from semmem import ChatModel, Price, Researcher
from tests.support import LIGHTHOUSE, all_facts

pytestmark = pytest.mark.extras

URL = os.environ.get("SEMMEM_TEST_CHAT_URL")


@pytest.mark.skipif(not URL, reason="needs a chat model in SEMMEM_TEST_CHAT_URL")
def test_a_real_model_extracts_and_answers(open_memory):
    model = ChatModel("openai:local", base_url=URL, price=Price(0.1, 0.5), timeout=1800)
    memory = open_memory(extractor=model)
    memory.ingest(LIGHTHOUSE, source="varde", title="Varde lighthouse")
    memory.flush()
    distilled = [hit for hit in all_facts(memory) if hit.origin == "model"]
    report = Researcher(memory, model=model).run("When was the Varde lighthouse first lit?")
    print(*((hit.text, hit.quote.text) for hit in distilled), memory.stats(), report, sep="\n")
    assert distilled
    assert all(hit.quote.text in LIGHTHOUSE for hit in distilled)
    assert "1871" in report.answer
    assert report.bill.lines[0].output_tokens > 0
