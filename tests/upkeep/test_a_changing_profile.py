"""One person's memory, from the first words to erasure."""

import pytest

from semmem import PolicyError
from tests.support import holds, texts


def check_her_story(memory, store, clock, london, paris):
    assert paris in memory.recall("Where does Maya live?").text
    assert "London" not in memory.recall("Where does Maya live?").text
    assert "London" in memory.recall("Where does Maya live?", as_of="2026-03-05").text
    assert texts(memory.history(memory.search(paris, k=1)[0]))[-2:] == [london, paris]
    assert not holds(store, "hunter2")

    assert "dentist" in memory.recall("Did Maya see the dentist?").text
    clock.advance(days=90)
    assert [fact.kind for fact in memory.forget()] == ["event"]
    assert "dentist" not in memory.recall("Did Maya see the dentist?").text
    assert "nut allergy" in memory.recall("Does Maya have an allergy?").text
    assert "vegetarian" in memory.overview()

    assert memory.consolidate(force=True).status == "done"
    memory.erase(everything=True)
    assert not holds(store, "maya")


@pytest.mark.both_record_stores
def test_her_story_in_notes(open_memory, store, clock):
    memory = open_memory(namespace="Maya")
    memory.remember("Maya lives in London.", key="home")
    memory.remember("Maya is vegetarian.", kind="preference")
    memory.remember("Maya has a nut allergy.", importance=1)
    memory.remember("Maya went to the dentist.", kind="event")
    with pytest.raises(PolicyError, match="password"):
        memory.remember("Maya's wifi password is hunter2.")
    clock.advance(days=10)
    memory.remember("Maya lives in Paris.", key="home")
    check_her_story(memory, store, clock, "Maya lives in London.", "Maya lives in Paris.")
