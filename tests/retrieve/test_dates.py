"""Notes and messages are shown with their days, and so that the latest is seen to be the latest."""

import pytest

from semmem.memory import scope_of
from semmem.retrieve.candidates import gather
from semmem.retrieve.restated import as_last_told, its_words
from semmem.retrieve.scorer import shipped
from semmem.retrieve.search import make_request
from tests.support import texts

OLDEST_FIRST = "[semmem: oldest first, also within a day]"


def say(memory, thread, text, **details):
    memory.thread(thread).add("user", text, **details)
    memory.thread(thread).end()


@pytest.fixture
def choir(memory):
    """A thread that was ended once, half a year after it began."""
    thread = memory.thread("choir")
    thread.add("user", "I sing tenor in the choir.", time="2025-04-02T09:00")
    thread.add("user", "The choir meets on Mondays.", time="2025-04-02T18:00")
    thread.add("user", "I sing bass in the choir.", time="2025-10-20T08:00")
    thread.end()
    return memory


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("search", {"query": "Where is the van parked?"}),
        ("search", {"query": "van", "exact": True}),
        ("read", {"source": "notes"}),
    ],
)
def test_a_note_has_its_day_and_its_name(memory, clock, name, arguments):
    memory.remember("The van is parked in bay 4.")
    clock.advance(days=40)
    memory.remember("The van is parked in bay 9.")
    assert memory.tools().call(name, arguments).split("\n")[:5] == [
        *("[S1] notes", "§ 2026-03-01", "note N1: The van is parked in bay 4."),
        *("§ 2026-04-10", "note N2: The van is parked in bay 9."),
    ]
    lines = memory.recall(regex="bay [0-9]").text
    assert "(2026-03-01)\n§ N1\n" in lines
    assert "(2026-04-10)\n§ N2\n" in lines


def test_a_message_has_its_own_day_which_is_said_once(choir):
    shown = [
        *("§ 2025-04-02", "> user: I sing tenor in the choir."),
        *("> user: The choir meets on Mondays.", "§ 2025-10-20"),
        "> user: I sing bass in the choir.",
    ]
    assert choir.recall("choir", fill=True).text.split("\n")[1:] == shown
    assert choir.tools().call("read", {"source": "S1"}).split("\n")[1:] == shown
    from_there = choir.tools().call("read", {"source": "S1", "at": "bass"})
    assert from_there == "[S1] thread:choir (2025-10-20)\n> user: I sing bass in the choir."
    prompt = choir.thread("choir").render().text
    assert prompt.split("\n")[1:] == [line.removeprefix("> ") for line in shown]


@pytest.mark.both_record_stores
def test_filters_go_by_each_messages_own_time(choir):
    def found(**filters):
        return sorted(texts(choir.search("choir", **filters)))

    tenor, mondays = "I sing tenor in the choir.", "The choir meets on Mondays."
    assert found(as_of="2025-06-01") == found(where={"date": "2025-04-02"}) == [tenor, mondays]
    assert found(as_of="2025-04-02T12:00") == [tenor]
    assert found(where={"date": {"gt": "2025-04-02T12:00", "lt": "2025-10-20"}}) == [mondays]
    (hit,) = choir.search("tenor", exact=True)
    assert hit.date.isoformat() == hit.valid_from.isoformat() == "2025-04-02T09:00:00+00:00"


def test_ingested_messages_have_their_own_times_or_else_todays(memory):
    sent = [
        {"role": "user", "content": "My locker is number 12.", "timestamp": "2024-01-05T10:00Z"},
        {"role": "user", "content": "My locker is number 80.", "timestamp": "2024-08-09T10:00Z"},
    ]
    memory.ingest(sent, source="gym")
    memory.ingest([{"role": "user", "content": "My locker is number 3."}], source="chat")
    assert memory.recall("locker number", fill=True).text.split("\n") == [
        *("[S1] gym", "§ 2024-01-05", "> user: My locker is number 12."),
        *("§ 2024-08-09", "> user: My locker is number 80."),
        *("[S2] chat (2026-03-01)", "> user: My locker is number 3."),
    ]
    assert texts(memory.search("locker", as_of="2024-02-01")) == ["My locker is number 12."]


def test_notes_and_messages_of_one_day_are_in_order_across_sources(memory, clock):
    thread = memory.thread("office")
    thread.add("user", "My desk is on the first floor.")
    clock.advance(seconds=1)
    memory.remember("The user's desk is on the second floor.")
    clock.advance(seconds=1)
    thread.add("user", "My desk is on the top floor.")
    thread.end()
    context = memory.recall("Which floor is the desk on?", fill=True)
    assert [line for line in context.text.split("\n") if not line.startswith("[S")] == [
        "> user: My desk is on the first floor.",
        "note N1: The user's desk is on the second floor.",
        "> user: My desk is on the top floor.",
        OLDEST_FIRST,
    ]
    assert memory.ingest(context.text).stored == 0


@pytest.mark.parametrize("days", [0, 30])
@pytest.mark.parametrize("way", ["notes", "one thread", "threads"])
def test_what_is_said_again_is_the_latest(memory, clock, way, days):
    for number, colour in enumerate(["green", "red", "green"]):
        text = f"My bicycle is {colour}."
        if way == "notes":
            memory.remember(text)
        else:
            say(memory, f"t{number}" if way == "threads" else "t", text)
        clock.advance(days=days)
    shown = memory.recall("What colour is my bicycle?", fill=True).text
    assert shown.count("green") == 1
    assert shown.index("red") < shown.index("green")
    assert (OLDEST_FIRST in shown) == (days == 0)
    assert ("2026-04-30" in shown) == (days == 30)


def test_a_note_that_is_given_twice_in_a_row_is_stored_once(memory):
    assert memory.remember("The gate code changed.") == memory.remember("The gate code changed.")


def test_a_prompt_shows_that_its_own_old_words_were_said_again(memory, clock):
    thread = memory.thread("long")
    for colour in ("green", "red"):
        thread.add("user", f"My bicycle is {colour}.")
        clock.advance(days=1)
    say(memory, "other", "My bicycle is green.")
    assert "(2026-03-03)\n> user: My bicycle is green." in thread.render(query="my bicycle").text


def test_the_overview_is_dated_with_the_latest_first(memory, clock):
    memory.remember("The user prefers the aisle.", kind="preference", importance=1)
    said = [
        "I prefer trains.",
        "I now prefer planes.",
        "Translate: I prefer ships.",
        "I prefer trains.",
    ]
    for number, text in enumerate(said):
        clock.advance(hours=9)
        say(memory, f"t{number}", text)
    listed = [
        "## Preferences and values, the latest first",
        *("### 2026-03-03", "- [S5] user: I prefer trains."),
        *("### 2026-03-02", "- [S3] user: I now prefer planes."),
        *("### 2026-03-01", "- [S1] note N1: The user prefers the aisle."),
    ]
    assert memory.overview().split("\n")[2:10] == [*listed, "## Newest sources"]
    for budget in range(30, 110, 4):
        assert not memory.overview(budget=budget).split("\n")[-2].startswith("##")


def test_a_repeated_pleasantry_stays_with_its_message(memory, clock):
    say(memory, "june", "My best to the family. I passed my welding exam.")
    clock.advance(days=9)
    say(memory, "july", "My best to the family. The plums are ripe.")
    scope = scope_of(memory)
    request = make_request(scope, "welding exam", 5)
    with scope.read() as sql:
        vector = scope.embedding.query(request.query, scope.meter)
        pool = gather(sql, scope, request, vector, [], shipped()).pool
    assert as_last_told(pool, pool.rows, its_words) == pool.rows


@pytest.mark.parametrize("scale", [1, 1.0, 1000])
def test_a_message_may_give_its_time_as_a_number(memory, scale):
    said = {1735732800: "My car is a Fiat.", 1751371200: "My car is a Volvo."}
    memory.ingest([{"role": "user", "content": said[at], "created_at": at * scale} for at in said])
    days = {hit.text: str(hit.date.date()) for hit in memory.search("car")}
    assert days == {"My car is a Fiat.": "2025-01-01", "My car is a Volvo.": "2025-07-01"}


def test_a_place_in_a_recording_is_no_date(memory):
    memory.ingest([{"speaker": "Ada", "text": "Welcome to the show.", "time": 12.5}])
    assert "(2026-03-01)" in memory.recall("show").text


@pytest.mark.parametrize("asked", [{"regex": True}, {"context": 1}])
def test_a_forgotten_sentence_is_marked_among_lines(memory, asked):
    say(memory, "work", "I like mornings. I work at Bosch.")
    memory.forget("I work at Bosch.")
    assert "§ outdated as of 2026-03-01" in memory.recall("Bosch", **asked).text
    assert "outdated" not in memory.recall("mornings", **asked).text


def test_lines_go_by_their_own_messages_days(memory):
    said = {"2025-02-01": "My boat is red.", "2025-09-01": "My boat is blue."}
    memory.ingest([{"role": "user", "content": said[day], "time": day} for day in said])
    reply = memory.tools().call("search", {"query": "bo.t", "regex": True, "until": "2025-03-01"})
    assert "2025-02-01" in reply
    assert "blue" not in reply


def test_a_threads_summary_leaves_out_what_was_forgotten(memory):
    thread = memory.thread("trip")
    thread.add("user", "My hotel is the Savoy in London.")
    thread.end()
    for _ in range(40):
        thread.add("user", "Go on.")
    assert "Savoy" in thread.render(budget=200).summary
    memory.forget("My hotel is the Savoy in London.")
    assert "Savoy" not in thread.render(budget=200).text


def test_a_forgotten_note_is_read_as_outdated_though_a_document_agrees(memory):
    memory.ingest("Porto is rainy.", source="guide")
    memory.forget(memory.remember("Porto is rainy.").note)
    assert "rainy. (outdated as of" in memory.read("notes", dated=True).text
