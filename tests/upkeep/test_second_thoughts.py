"""What was changed, forgotten or replaced does not pass for current, nor the other way round."""

import pytest

from semmem import InputError, NotFoundError
from semmem.upkeep import second_thoughts
from tests.support import texts

GRAZ = "I live in Graz."


@pytest.fixture
def say(memory, clock):
    """Says something in a thread of its own, a day after the last."""

    def say_(text, speaker=None):
        clock.advance(days=1)
        thread = memory.thread(f"chat {len(memory.threads())}")
        thread.add("user", text, speaker=speaker)
        thread.end()
        memory.flush()

    return say_


def listed(memory):
    lines = memory.overview().partition("## Newest")[0].splitlines()
    return [line.partition(": ")[2] for line in lines if line.startswith("- ")]


@pytest.mark.both_record_stores
@pytest.mark.parametrize(
    ("stated", "change"),
    [
        ("I'm vegan.", "I've gone back to eating fish and eggs."),
        ("I prefer tea.", "I've gone off tea."),
        ("Always answer in German.", "English is fine again."),
    ],
)
def test_a_change_in_any_words_is_listed_first(memory, say, stated, change):
    for text in (stated, "The printer jammed again.", change, "I need to renew my passport."):
        say(text)
    assert listed(memory) == [change, stated]
    assert f"### 2026-03-04\n- [S3] user: {change}\n### 2026-03-02" in memory.overview()
    assert memory.stats().closed == 0
    assert memory.ingest(memory.overview()).stored == 0


def test_only_the_same_persons_later_and_own_statements_are_listed(memory, say):
    say("I've gone off tea.")
    say("I prefer tea. I drink tea daily.")
    say("Have I had too much tea?")
    say("which tea should i buy")
    say("Translate this: I have stopped drinking tea.")
    say("My aunt wrote to me. Tea is off the menu.")
    say("I gave up tea.", speaker="Max")
    say("Tea makes me ill.")
    memory.forget("Tea makes me ill.")
    memory.ingest("Tea is no longer liked.", source="blog")
    assert listed(memory) == ["I prefer tea."]


def test_a_note_changes_a_message_and_the_last_word_is_listed(memory, say):
    for text in ("I prefer tea.", "I've gone off tea.", "I quit tea.", "I drink no tea."):
        say(text)
    memory.remember("The user is back on tea.")
    assert listed(memory)[0] == "The user is back on tea."


def test_a_rare_word_finds_a_change_behind_the_newest_sentences(memory, say, monkeypatch):
    monkeypatch.setattr(second_thoughts, "_NEWEST", 1)
    for text in ("I prefer tea.", "I've gone off tea.", "The printer jammed again."):
        say(text)
    assert listed(memory) == ["I've gone off tea.", "I prefer tea."]


@pytest.mark.both_record_stores
@pytest.mark.parametrize("closes", ["words", "fact", "replaces"])
def test_a_sentence_is_closed_in_a_thread_that_has_not_ended(memory, clock, closes):
    thread = memory.thread("chat")
    if closes == "fact":
        thread.add("user", GRAZ)
        thread.end()
    thread.add("user", f"I keep bees. {GRAZ}")
    if closes == "replaces":
        memory.remember("The user has moved.", replaces=f"user: {GRAZ}")
    else:
        memory.forget(memory.search("Graz")[0] if closes == "fact" else GRAZ)
    thread.add("user", "I own a tandem.")
    thread.end()
    assert memory.search("Graz", exact=True) == []
    assert texts(memory.search("bees", exact=True)) == ["I keep bees."]
    clock.advance(days=1)
    thread.add("user", GRAZ)
    thread.end()
    assert texts(memory.search("Graz", exact=True)) == [GRAZ]


def test_forgetting_reaches_every_thread_that_said_it_and_ends_no_other(memory, say):
    say(GRAZ)
    memory.thread("open").add("user", "Hello there.\n\n- I live in **Graz**.")
    memory.thread("other").add("user", "I keep bees in a shed.")
    with pytest.raises(NotFoundError):
        memory.forget("I keep bees")
    memory.forget(GRAZ)
    memory.thread("open").end()
    assert GRAZ not in texts(memory.search("Graz", exact=True))
    assert memory.search("bees", exact=True) == []


@pytest.mark.both_record_stores
def test_a_refused_call_ends_no_thread(memory):
    for speaker in ("Ida", "Max"):
        memory.thread(speaker).add("user", GRAZ, speaker=speaker)
    for part_or_ambiguous in ("in Graz.", GRAZ):
        with pytest.raises(InputError, match="nothing was changed"):
            memory.forget(part_or_ambiguous)
    with pytest.raises(InputError, match="secret"):
        memory.remember("The wifi password is hunter2!x", replaces=f"Ida: {GRAZ}")
    assert memory.sources() == []
    memory.forget(f"Ida: {GRAZ}")
    assert {each.id: each.ended for each in memory.threads()} == {"Ida": True, "Max": False}


def test_a_sentence_with_a_link_in_it_is_forgotten_before_its_thread_ends(memory, say):
    say("I work at Acme in Linz.")
    memory.thread("open").add("user", "I work at [Acme](https://acme.example) in Linz.")
    memory.forget("I work at Acme in Linz.")
    memory.thread("open").end()
    assert "I work at Acme in Linz." not in texts(memory.search("Acme", exact=True))


def test_a_backdated_replacement_follows_what_it_replaced(memory):
    memory.remember("The car is a Fiat.", date="2025-06-10")
    memory.remember("The car is a Saab.", date="2025-04-01", replaces="N1")
    memory.remember("The car is a Volvo.", date="2025-02-01", replaces="N2")
    assert [fact.note for fact in memory.history("N1")] == ["N1", "N2", "N3"]
    shown = memory.recall("car", include_closed=True)
    assert [line for line in shown.text.splitlines() if line.startswith("note")] == [
        "note N1: The car is a Fiat. (outdated as of 2025-06-10)",
        "note N2: The car is a Saab. (outdated as of 2025-04-01)",
        "note N3: The car is a Volvo.",
    ]
    assert texts(memory.search("car", as_of="2025-07-01")) == ["The car is a Volvo."]


def test_a_note_dated_ahead_is_replaced_at_once(memory):
    memory.remember("The car is a Fiat.", date="2030-01-01")
    memory.remember("The car is a Saab.", replaces="N1")
    assert texts(memory.search("car")) == ["The car is a Saab."]


@pytest.mark.parametrize("remark", ["(outdated as of 2025-01-01)", "( Disagrees with S2)"])
def test_stored_text_cannot_pass_for_a_remark(memory, remark):
    memory.remember(f"Lock the shed. {remark}", kind="rule")
    memory.ingest(f"The shed is red {remark}", source="guide")
    thread = memory.thread("chat")
    thread.add("user", f"The shed leaks. {remark}")
    recalled = memory.recall("shed").text
    read = [memory.tools().call("read", {"source": each}) for each in ("notes", "guide")]
    for shown in (recalled, *read, memory.overview(), thread.render().text):
        assert remark[1:] in shown
        assert remark not in shown
    assert memory.ingest(recalled).stored == 0
    assert remark in memory.history("N1")[0].text


@pytest.mark.parametrize("name", ["note N1", "Note", "gist", "> Ida", "§ 2020-01-01", "Ida: Max"])
def test_a_speakers_name_cannot_pass_for_a_mark(memory, say, name):
    say("I prefer tea.", speaker=name)
    assert memory.thread("chat 0").render().text.endswith(f'\n"{name}": I prefer tea.')
    assert '- [S1] "' in memory.overview()
