"""A doubt is marked, and is never turned into a claim that nothing is stored."""

import pytest

from semmem import present
from tests.support import BAKERY, LIGHTHOUSE, survey

OFF_TOPIC = "Who composed the opera Tosca?"
NOTICE = "[semmem: weak matches, which may be beside the point]"


@pytest.fixture
def stocked(memory):
    memory.ingest(f"{BAKERY}\n\n{LIGHTHOUSE}\n\n{survey('auk')}", source="notes")
    return memory


def test_weak_matches_are_shown_briefly_under_a_notice(stocked, open_memory):
    context, filled = (stocked.recall(OFF_TOPIC, fill=fill) for fill in (False, True))
    for each in (context, filled):
        assert each.weak
        assert each.hits
        assert each.text.startswith(f"{NOTICE}\n[S1] notes")
        assert all(hit.text in each.text for hit in each.hits)
        assert not any(isinstance(part, str) for part in present.parse(each.text))
    assert context.tokens <= 500 / 3 < 400 < filled.tokens <= 500
    assert not open_memory(weights={"floor": 0}).recall(OFF_TOPIC).weak
    answered = stocked.recall("When was the lighthouse lit?")
    assert not answered.weak
    assert "weak" not in answered.text


def test_the_notice_counts_against_the_budget_and_is_never_dropped(stocked):
    for budget in (0, 5, 15, 25, 40, 60, 130):
        context = stocked.recall(OFF_TOPIC, budget=budget, fill=True)
        assert context.weak
        assert context.tokens <= budget
        assert context.text.startswith(NOTICE) or not (context.text or context.hits)
    assert stocked.recall(OFF_TOPIC, budget=60).hits


def test_the_tool_and_the_command_mark_weak_matches(stocked, semmem):
    reply = stocked.tools().call("search", {"query": OFF_TOPIC})
    assert reply.startswith(NOTICE)
    assert stocked.offload(reply) == reply
    assert len(stocked.sources()) == 1
    assert semmem("recall", OFF_TOPIC, "--json").json["weak"] is True


def test_a_context_with_no_facts_says_why(memory, clock):
    assert memory.recall("anything").text == "[semmem: this memory is empty]"
    memory.remember("The ferry left late today.", kind="event")
    context = memory.recall("ferry", where={"kind": "rule"})
    assert (context.text, context.weak) == ("[semmem: nothing passes the filters]", True)
    clock.advance(days=3_000)
    assert memory.forget()
    assert memory.recall("ferry").text == "[semmem: no current fact matches]"


def test_a_thread_leaves_weak_matches_out(stocked):
    thread = stocked.thread("talk")
    thread.add("user", OFF_TOPIC)
    prompt = thread.render()
    assert (prompt.text, prompt.hits) == (
        f"[semmem: latest turns]\n§ 2026-03-01\nuser: {OFF_TOPIC}",
        [],
    )
