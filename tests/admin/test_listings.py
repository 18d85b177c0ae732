import pytest

from tests.support import BAKERY, LIGHTHOUSE, survey

pytestmark = pytest.mark.both_record_stores


def test_sources_are_listed_newest_first_with_their_counts(memory, clock):
    for text, name in ((LIGHTHOUSE, "a_b/varde"), (BAKERY, "axb/bread"), ("It fell.", "a_b/varde")):
        clock.advance(hours=1)
        memory.ingest(text, source=name)
    listed = [(each.label, each.name, each.facts, each.closed) for each in memory.sources()]
    assert listed == [("S2", "axb/bread", 3, 0), ("S1", "a_b/varde", 1, 6)]
    assert memory.sources()[1].updated_at == clock.now
    assert [each.label for each in memory.sources(prefix="a_")] == ["S1"]
    assert [each.label for each in memory.sources(limit=1, offset=1)] == ["S1"]


def test_the_commands_list_sources_and_namespaces(open_memory, semmem):
    open_memory(namespace="ada").ingest(BAKERY, source="bread")
    open_memory().ingest([{"url": f"site/{n}", "content": f"Page {n} is here."} for n in range(3)])
    assert semmem("namespaces", "--json").json == [
        {"name": "ada", "sources": 1, "facts": 3},
        {"name": "default", "sources": 3, "facts": 3},
    ]
    listing = semmem("sources", "--limit", "2")
    assert (listing.out.count("site/"), "--offset 2" in listing.err) == (2, True)
    assert "bread" not in semmem("sources").out


def test_only_what_is_read_of_tool_results_counts_against_the_saving(open_memory):
    memory = open_memory()
    memory.ingest(BAKERY, source="bread")
    memory.offload(survey("tern"), source="count")
    saved = memory.stats().tokens_saved
    memory.recall("Rye dough", source="bread")
    assert memory.stats().tokens_saved == saved > 0
    context = memory.recall("cliff number 7", budget=100)
    assert memory.stats().tokens_saved == saved - context.tokens
    assert open_memory(namespace="other").stats().tokens_kept_out == 0
