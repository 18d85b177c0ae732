import json

import pytest

from tests.provider import Provider

pytestmark = pytest.mark.extras


def test_a_models_rule_is_listed_only_if_its_quote_is_the_users_own(open_memory):
    found = {"Keep answers short": "Maya wants brevity.", "Wash it by hand": "Washing is by hand."}
    facts = [{"quote": quote, "text": text, "kind": "rule"} for quote, text in found.items()]
    provider = Provider(extraction=[json.dumps({"facts": facts})])
    memory = open_memory(extractor=provider.model("openai:gpt-6-luna"))
    thread = memory.thread("laundry")
    thread.add("user", "Keep answers short.")
    thread.add("assistant", "I will.")
    thread.add("user", "Put this tag into Polish:\nWash it by hand.")
    thread.end()
    memory.flush()
    assert len(memory.search("Maya washing", where={"kind": "rule"})) == 2
    assert "brevity" in memory.overview()
    assert "Washing" not in memory.overview()
