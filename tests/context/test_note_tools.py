"""A model mends its notes by their names, and asks about a period."""

import io
from datetime import date

import pytest

from semmem import InputError, NotFoundError
from tests.support import texts

KNOWN = (
    "The user rents a flat in Graz.",
    "The user takes 5 mg of ramipril each morning.",
    "The user keeps bees.",
)


@pytest.fixture
def call(memory, clock):
    """Calls a tool, a day after the notes N1 to N3 were made."""
    tools = memory.tools()
    for number, text in enumerate(KNOWN, 1):
        reply = tools.call("remember", {"text": text})
        assert reply == f"[semmem: remembered as N{number} under S1]"
    clock.advance(days=1)
    return lambda name, **arguments: tools.call(name, arguments)


def test_a_new_note_brings_up_the_one_that_it_may_replace_and_closes_none(call, memory):
    reply = call("remember", text="The user's ramipril was doubled to 10 mg.")
    first, *rest = reply.split("\n")
    assert first.startswith("[semmem: remembered as N4 under S1; if that makes one")
    assert rest == ["[S1] notes (2026-03-01)", f"note N2: {KNOWN[1]}"]
    assert memory.stats().closed == 0
    assert memory.ingest(reply).stored == 0


def test_a_reply_keeps_to_a_small_budget_and_still_names_the_note(call, memory):
    reply = memory.tools(budget=40).call("remember", {"text": "The user takes 10 mg of ramipril."})
    assert reply == "[semmem: remembered as N4 under S1]"


@pytest.mark.both_record_stores
def test_replaces_closes_a_note_and_history_keeps_it(call, memory):
    reply = call("remember", text="The user bought a house in Linz.", replaces="N1")
    assert reply == "[semmem: remembered as N4 under S1; closed N1]"
    assert "Graz" not in call("search", query="flat in Graz")
    assert [(each.note, each.closed) for each in memory.history("N1")] == [
        ("N1", True),
        ("N4", False),
    ]
    assert memory.search("flat", as_of="2026-03-01")[0].note == "N1"
    assert "N4 replaced it, so name that note" in call("forget", note="N1")


@pytest.mark.parametrize("names", ["N1, N3", ["n1", "note N3:"], "N1 and N3"])
def test_forget_closes_notes_and_destroys_nothing(call, memory, names):
    assert call("forget", note=names).startswith("[semmem: closed N1, N3;")
    assert call("read", source="notes") == f"[S1] notes (2026-03-01)\nnote N2: {KNOWN[1]}"
    found = call("search", query="bees", include_outdated=True)
    assert "note N3: The user keeps bees. (outdated as of 2026-03-02)" in found
    assert memory.history("N3")[0].closed_because == "forgotten"


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("N9", "no note N9 here"),
        ("N2, N9", "no note N9 here"),
        ("N3", "N3 was already closed on 2026-03-02"),
        ("S1", "give a note's name, such as N12"),
        ("the flat", "give a note's name, such as N12"),
    ],
)
def test_a_wrong_name_changes_nothing_and_says_how_to_mend_the_call(call, memory, name, advice):
    memory.forget("N3")
    assert advice in call("forget", note=name)
    assert advice in call("remember", text="The user has moved.", replaces=name)
    assert (memory.stats().facts, memory.stats().closed) == (2, 1)


def test_a_name_means_nothing_in_another_namespace(call, open_memory):
    other = open_memory(namespace="other")
    with pytest.raises(NotFoundError):
        other.forget("N1")
    assert other.remember("Nothing is known yet.").note == "N1"


def test_a_name_is_kept_by_an_export_and_never_given_to_another_note(call, open_memory, memory):
    assert memory.erase(fact="N3").facts == (KNOWN[2],)
    memory.export(exported := io.StringIO())
    copy = open_memory(":memory:")
    copy.import_from(io.StringIO(exported.getvalue()))
    assert copy.remember("The user sold the hives.").note == "N4"
    assert copy.remember(KNOWN[0]).note == "N1"
    assert texts(copy.forget("N2")) == [KNOWN[1]]


def test_forgetting_a_note_leaves_a_document_that_says_the_same(memory):
    memory.ingest("Graz lies on the Mur.", source="atlas")
    note = memory.remember("Graz lies on the Mur.")
    memory.forget(note.note)
    assert [hit.source for hit in memory.search("Graz")] == ["atlas"]
    memory.forget(note)
    assert memory.search("Graz") == []
    with pytest.raises(InputError, match="already closed"):
        memory.forget(note.id)


@pytest.mark.both_record_stores
def test_a_message_is_closed_by_its_words_but_a_document_is_not(call, memory):
    memory.ingest("Trams run all night.", source="guide")
    thread = memory.thread("chat")
    for speaker in ("Ida", "Max"):
        thread.add("user", "I cycle to work. I own a tandem.", speaker=speaker)
    thread.end()
    assert "no current note or message" in call("forget", note="Trams run all night.")
    assert "Several speakers" in call("forget", note="I own a tandem.")
    assert "closed 1 statement(s)" in call("forget", note="Ida: i own a tandem")
    assert [hit.speaker for hit in memory.search("tandem", exact=True)] == ["Max"]
    assert "I own a tandem. (outdated as of 2026-03-02)" in call("read", source="thread:chat")


def test_the_command_forgets_a_note(semmem):
    assert " as N1 under [S1]" in semmem("remember", "The shed is unlocked.").out
    assert semmem("read", "notes").out.endswith(")\nnote N1: The shed is unlocked.\n")
    assert semmem("forget", "N1").out.startswith("Closed: note N1: The shed is unlocked. (outdated")
    assert semmem("forget", "N1").status != 0


@pytest.fixture
def spring(memory):
    thread = memory.thread("diary")
    thread.add("user", "I ran a race in Ghent.", time="2025-03-31T23:59")
    thread.add("user", "I adopted a cat named Olive.", time="2025-04-01T00:00")
    thread.add("assistant", "What a fine name for a cat.", time="2025-04-01T00:01")
    thread.add("user", "I ran a race in Bruges.", time="2025-04-30T23:59")
    thread.add("user", "I ran a race in Ypres.", time="2025-05-01T00:00")
    thread.end()
    memory.remember("The user's car is a Fiat.", date="2025-04-10")
    memory.remember("The user's car is a Saab.", date="2025-06-10", replaces="N1")
    return memory


APRIL = {"since": "2025-04-01", "until": "2025-04-30"}


@pytest.mark.parametrize("query", [None, "What happened last month?"])
def test_a_period_is_listed_with_both_of_its_ends(spring, query):
    reply = spring.tools().call("search", APRIL | {"query": query})
    assert reply.index("Olive") < reply.index("Fiat. (outdated as of") < reply.index("Bruges")
    assert not any(word in reply for word in ("Ghent", "Ypres", "Saab"))


def test_a_period_narrows_a_search(spring):
    call = spring.tools().call
    for asked in (
        {"query": "race"},
        {"query": "race", "exact": True},
        {"query": "r.ce", "regex": True},
    ):
        reply = call("search", APRIL | asked)
        assert [town in reply for town in ("Ghent", "Bruges", "Ypres")] == [False, True, False]
    assert "Fiat" not in call("search", APRIL | {"include_outdated": False})
    assert "swap them" in call("search", {"since": "2025-05-02", "until": "2025-05-01"})
    assert "since 'April' is not a full date" in call("search", {"since": "April"})


def test_a_long_period_is_paged_with_the_assistants_words_last(spring):
    call = spring.tools(budget=100).call
    first = call("search", APRIL)
    assert "fine name" not in first
    offset = int(first.rpartition("offset=")[2].split()[0])
    assert "fine name" in call("search", APRIL | {"offset": offset})


@pytest.mark.both_record_stores
@pytest.mark.parametrize("day", ["2025-04-30", date(2025, 4, 30)])
def test_a_day_covers_all_its_times_in_metadata(memory, day):
    times = [
        "2025-04-29T23:59",
        "2025-04-30",
        "2025-04-30 08:00",
        "2025-04-30T23:59:59Z",
        "2025-05-01",
    ]
    for number, time in enumerate(times):
        memory.remember(f"Parcel {number} was sent.", metadata={"sent": time})

    def sent(test):
        hits = memory.search("Parcel", exact=True, where={"sent": test})
        return [hit.metadata["sent"] for hit in hits]

    assert (sent({"lte": day}), sent({"gt": day})) == (times[:4], times[4:])
    assert (sent({"lt": day}), sent({"gte": day})) == (times[:1], times[1:])
    assert sent(day) == sent([day, "never"]) == times[1:4]


@pytest.mark.parametrize(
    "names", ["N1 N3", "N1, and N3,", f"note N1: {KNOWN[0]}\nnote N3: {KNOWN[2]}"]
)
def test_notes_are_named_in_a_list_or_as_they_were_shown(call, names):
    assert call("forget", note=names).startswith("[semmem: closed N1, N3;")
    assert "nothing was changed" in call("forget", note=", ;")


def test_a_period_does_not_pass_a_documents_opening_for_all_of_it(memory):
    tools, period = memory.tools(), {"since": "2026-02-01"}
    memory.remember("The user rents a garage.")
    assert "openings" not in tools.call("search", period)
    memory.ingest("The lease runs a year. It renews itself. Notice is a month.", source="lease")
    assert "2 of 2 matches; documents are listed by their openings" in tools.call("search", period)
