"""What a person said later is shown with what it corrects, and messages are ranked as wholes."""

import math

import pytest

from tests.support import texts

TALK = [
    "The hedge needs cutting before the birds nest.",
    "My niece has started playing the oboe.",
    "We saw a heron by the canal.",
    "The boiler makes a knocking noise at night.",
    "I finally finished that thousand-piece puzzle.",
    "The market sells good tomatoes in August.",
    "My umbrella broke in the storm.",
    "We repainted the hallway last weekend.",
]
CHAIN = [
    "My physiotherapist is Annika.",
    "Annika has emigrated, so Bartosz took over.",
    "Bartosz was always late, and Chiara treats me instead.",
]
QUESTION = "Who is my physiotherapist?"


@pytest.fixture
def say(memory, clock):
    """Says each text in a thread of its own, a month after the one before."""

    def say(*said, role="user", speaker=None):
        for text in said:
            clock.advance(days=30)
            thread = memory.thread(f"{clock.now:%Y-%m}")
            thread.add(role, text, speaker=speaker)
            thread.end()

    thread = memory.thread("talk")
    for text in TALK:
        thread.add("user", text)
    thread.end()
    return say


def lifts(memory, query=QUESTION):
    return {hit.text: hit.parts["later"] for hit in memory.search(query, k=20)}


def test_the_end_of_a_chain_comes_along_and_nothing_is_closed(memory, say):
    say(*CHAIN)
    context = memory.recall(QUESTION, budget=130)
    assert [text for text in CHAIN if text in context.text] == CHAIN
    assert not any(hit.closed for hit in context.hits)
    assert CHAIN[-1] in memory.tools().call("search", {"query": QUESTION, "budget": 130})
    memory.thread("new").add("user", QUESTION)
    assert CHAIN[-1] in memory.thread("new").render(budget=160).text
    assert all(hit.score == pytest.approx(sum(hit.parts.values())) for hit in context.hits)


def test_with_room_for_one_statement_it_is_the_correction(memory, say):
    old, new = "I cannot eat gluten.", "The test says it is lactose that I can't have, not gluten."
    say(old, new)
    assert texts(memory.search("Which food can I not eat?", k=2)) == [new, old]
    assert texts(memory.recall("Which food can I not eat?", budget=50).hits) == [new]


def test_a_shared_name_is_enough_in_a_memory_too_small_to_compare_meanings(memory):
    for text in (CHAIN[0], TALK[0], "Annika sold up to the Novaks.", TALK[1]):
        memory.remember(text)
    assert memory.search(QUESTION)[1].text == "Annika sold up to the Novaks."


def test_extreme_weights_give_finite_scores(open_memory, say):
    say(*CHAIN)
    hits = open_memory(weights={"meaning": 1e4, "keywords": 1e4}).search(QUESTION)
    assert all(math.isfinite(hit.score) for hit in hits)


def test_a_message_corrects_a_note_and_a_note_a_message(memory, say, clock):
    memory.remember("The user's physiotherapist is Annika.")
    say(CHAIN[1])
    clock.advance(days=1)
    memory.remember("Bartosz was always late, and Chiara treats the user instead.")
    assert "Chiara" in memory.recall(QUESTION, budget=130).text


def test_a_correction_is_found_though_the_query_does_not_lead_to_it(memory, say):
    say(*CHAIN)
    clinics = [f"Clinic {n} treats sports injuries." for n in range(300)]
    memory.ingest("\n\n".join(clinics), source="directory")
    assert CHAIN[-1] in memory.recall(QUESTION, budget=200).text


def test_filters_hold_for_what_comes_along(memory, say, clock):
    say(*CHAIN[:2])
    then = clock.now
    say(CHAIN[2])
    until = {"query": QUESTION, "until": f"{then:%Y-%m-%d}"}
    for shown in (
        memory.recall(QUESTION, as_of=then).text,
        memory.recall(QUESTION, where={"date": {"lte": then}}).text,
        memory.tools().call("search", until),
    ):
        assert "Bartosz took over" in shown
        assert "Chiara" not in shown
    assert texts(memory.search(QUESTION, source="thread:2026-03")) == CHAIN[:1]


@pytest.mark.parametrize("who", [{"role": "assistant"}, {"speaker": "Ravi"}])
def test_only_the_same_person_corrects_a_statement(memory, say, who):
    say(CHAIN[0], speaker="Maya")
    say(CHAIN[1], **who)
    say("I no longer see Annika.", speaker="Maya")
    found = lifts(memory)
    assert found[CHAIN[1]] == 0 < found["I no longer see Annika."]


def test_later_means_by_date_and_not_by_the_order_of_storing(memory, say):
    memory.remember(CHAIN[1], date="2025-06-01")
    memory.remember(CHAIN[0], date="2025-01-01")
    memory.remember("Annika has opened a practice.", date="2024-01-01")
    found = lifts(memory)
    assert found["Annika has opened a practice."] == 0 < found[CHAIN[1]]


def test_a_look_alike_about_someone_else_does_not_get_ahead(memory, say):
    say("Greta teaches chemistry in Ghent.", "Hugo teaches chemistry in Ghent.")
    assert memory.search("Where does Greta teach?")[0].text.startswith("Greta")


def test_a_guess_does_not_get_ahead_of_a_note_with_a_key(memory, say, clock):
    memory.remember("Greta lives in Ghent.", key="greta.city")
    clock.advance(days=1)
    memory.remember("Greta once lived above a bakery in Ghent.")
    assert memory.search("Where does Greta live?")[0].key == "greta.city"


def test_documents_are_left_as_the_scorer_ranks_them(memory):
    for number, text in enumerate(CHAIN):
        memory.ingest(text, source=f"page-{number}")
    assert not {"conversation", "later"} & memory.search(QUESTION)[0].parts.keys()


def test_an_answer_in_several_short_messages_is_found_by_its_question(memory, say):
    thread = memory.thread("chat")
    thread.add("user", "where did you go for your birthday?", speaker="Ravi")
    for text in ("oh it was great", "a tiny georgian place near the docks"):
        thread.add("user", text, speaker="Maya")
    thread.end()
    assert "georgian" in memory.recall("Where did Maya go for her birthday?", budget=70).text


@pytest.mark.parametrize("as_notes", [False, True])
def test_later_talk_of_something_else_in_a_match_does_not_get_ahead(memory, say, as_notes):
    said = ("I drive a Kia. My passport number is X4471902.", "The Kia broke down again.")
    for text in said:
        memory.remember(text) if as_notes else say(text)
    for query in ("passport number", "What is my passport number?"):
        assert "X4471902" in memory.search(query)[0].text
        assert "X4471902" in memory.recall(query, budget=50).text


def test_a_guess_stays_behind_the_best_sentence_of_a_longer_message(memory, say):
    say("My sister Ilse is a vet. She lives in Ghent.", "Ilse got a puppy.")
    for query in ("Ghent", "Where does my sister live?"):
        assert "puppy" not in memory.search(query)[0].text


@pytest.mark.parametrize(("other", "is_linked"), [("user", True), ("Ravi", False)])
def test_among_several_people_meaning_alone_links_nothing(memory, say, other, is_linked):
    say("The tram was late again.", speaker=other)
    say(CHAIN[0], later := "Chiara does the rehab exercises for my knee now.")
    assert (lifts(memory)[later] > 0) == is_linked
