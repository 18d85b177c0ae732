import json

from semmem import BudgetError
from tests.api_rules import CHECKERS, persons_words


def purge_every_way(memory, api, history):
    """Returns how many of the ways changed the history."""
    changed = 0
    for keep, budget in ((1, None), (0, None), (1, 4000), (0, 2500), (0, 600), (0, 250)):
        try:
            purged = memory.purge(history, keep=keep, budget=budget)
        except BudgetError:
            continue
        CHECKERS[api](purged, history)
        assert persons_words(purged) == persons_words(history)
        assert memory.purge(purged, keep=keep, budget=budget) == purged
        changed += purged != history
    return changed


def test_agent_transcripts(memory, data):
    (path,) = (data / "transcripts").glob("*.json")
    assert sum(purge_every_way(memory, "chat", run) for run in json.loads(path.read_text())) > 50


def test_recorded_requests_of_the_three_apis(memory, data):
    changed = dict.fromkeys(CHECKERS, 0)
    for folder, api in (
        ("openai", "chat"),
        ("openai_responses", "responses"),
        ("anthropic", "anthropic"),
    ):
        for path in (data / "api_traffic" / folder).glob("*.json"):
            for exchange in json.loads(path.read_text()):
                history = exchange["request"].get("messages") or exchange["request"].get("input")
                changed[api] += purge_every_way(memory, api, history) if history else 0
    assert all(changed.values()), changed
