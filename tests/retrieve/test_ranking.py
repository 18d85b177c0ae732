import math

import numpy as np
import pytest

from semmem import ModelError
from semmem.retrieve import keywords
from tests.support import BAKERY, LIGHTHOUSE, ConstantEmbedder, survey, texts

pytestmark = pytest.mark.both_record_stores


@pytest.fixture
def by_keyword(open_memory):
    """All its vectors are alike, so only keywords can tell one fact from another."""
    return open_memory(embedder=ConstantEmbedder())


@pytest.mark.parametrize(
    ("wanted", "look_alikes"),
    [
        ("CVE-2024-3094", ["CVE-2024-3095", "CVE-2023-3094", "CVE-3094-2024"]),
        ("GPT-4o", ["GPT-4", "GPT-4.1", "GPT-40"]),
        (
            "10.1038/s41586-021-03819-2",
            ["10.1038/s41586-021-03828-1", "10.1038/s41586-020-03819-2"],
        ),
        ("C++", ["C#", "C"]),
    ],
)
def test_an_exact_identifier_comes_first(by_keyword, wanted, look_alikes):
    for name in (*look_alikes, wanted):
        by_keyword.remember(f"The report discusses {name} at length.", name)
    first, second = by_keyword.search(wanted, k=2)
    assert (first.source, first.score > second.score) == (wanted, True)


@pytest.mark.parametrize(
    ("text", "query", "answer"),
    [
        ("长江是亚洲最长的河流。黄河流经九个省区。珠江位于南方。", "黄河经过多少省", "九个"),
        ("富士山は日本一高い山です。琵琶湖は最大の湖です。", "琵琶湖の大きさ", "最大"),
        ("แมวชอบกินปลา\nช้างอาศัยอยู่ในป่า", "ช้างอยู่ที่ไหน", "ป่า"),
        (
            "Волга впадает в море. Библиотека закрыта по понедельникам.",
            "часы библиотеки",
            "закрыта",
        ),
    ],
)
def test_other_scripts_are_found_by_keyword(by_keyword, text, query, answer):
    by_keyword.ingest(text)
    first, second = by_keyword.search(query, k=2)
    assert (answer in first.text, first.score > second.score) == (True, True)


def test_a_hit_explains_its_score(memory):
    memory.ingest(LIGHTHOUSE)
    hits = memory.search("whale oil", k=6)
    assert {"meaning", "keywords", "neighbours", "source", "names"} < set(hits[0].parts)
    # The probability comes from the trees' leaves, and the parts from the paths to them. So they
    # agree only if 1 / probability is a straight line in the odds that the parts add up to.
    odds = np.array([math.exp(-4 * sum(hit.parts.values())) for hit in hits])
    inverse = np.array([1 / hit.probability for hit in hits])
    slopes = (inverse[1:] - inverse[0]) / (odds[1:] - odds[0])
    assert slopes == pytest.approx(slopes[0], rel=0.01)


def test_a_name_in_the_best_hit_leads_to_its_own_source(open_memory):
    memory = open_memory()
    memory.ingest("The Varde lighthouse was designed by Ingrid Solheim.", title="Varde lighthouse")
    memory.ingest("She grew up in Tromsø.", title="Ingrid Solheim")
    for n in range(45):
        memory.ingest(f"The designer of pier {n} was born near a lighthouse.", title=f"Pier {n}")
    question = "Where was the designer of the Varde lighthouse born?"
    assert "Tromsø" in memory.recall(question, budget=150).text
    assert "Tromsø" not in open_memory(weights={"names": 0}).recall(question, budget=150).text


def test_a_named_speaker_is_preferred_and_a_reply_comes_with_its_question(memory):
    turns = [
        ("Ola", "I adopted a dog."),
        ("Ines", "I adopted a dog too."),
        ("Ola", "What breed is it?"),
        ("Ines", "A whippet."),
    ]
    memory.ingest([{"role": "user", "name": name, "content": text} for name, text in turns])
    assert memory.search("Did Ola adopt a dog?")[0].speaker == "Ola"
    assert memory.search("Did Ines adopt a dog?")[0].speaker == "Ines"
    assert "whippet" in memory.recall("Which breed did Ines get?", k=2).text


def test_recency_and_importance_break_ties_and_can_be_set(open_memory):
    memory = open_memory()
    memory.remember("The ferry leaves from pier A.", "old", date="2020-01-01", importance=1)
    memory.remember("The ferry leaves from pier B.", "new", importance=0)
    assert open_memory(weights={"importance": 2}).search("ferry")[0].source == "old"
    assert open_memory(weights={"recency": 2}).search("ferry")[0].source == "new"


def test_a_sentence_that_starts_with_it_comes_with_its_subject(memory):
    memory.ingest(
        f"{survey('auk', 9)}\n\nThe Sula bridge is grey. It is long. It opened in 1987 to trams."
    )
    for budget in range(20, 120, 5):
        text = memory.recall("opened to trams in 1987", budget=budget).text
        assert "It opened" not in text or "Sula bridge" in text or budget < 45
    assert "It opened" in text


def test_a_sentence_that_a_source_repeats_is_shown_once(memory):
    memory.ingest("Gulls nest here. It rains a lot.", source="page", whole=False)
    memory.ingest("Terns nest here. It rains a lot. Gulls nest here.", source="page", whole=False)
    text = memory.recall("gulls and rain").text
    assert (text.count("Gulls nest"), text.count("It rains"), text.count("[S1]")) == (1, 1, 1)


def test_a_question_that_names_a_speaker_needs_less_else_to_be_relevant(memory):
    said = ["I can barely pay the rent.", *(f"Bus {n} was late." for n in range(90))]
    memory.ingest([{"role": "user", "name": "Ines", "content": text} for text in said])
    question = "Would an economist class {} among the wealthy upper classes of society?"
    assert not memory.recall(question.format("Ines")).weak
    assert memory.recall(question.format("Bartholomew")).weak


class Prefers:
    def __init__(self, word):
        self.word = word

    def score(self, query, texts):
        return [float(self.word in text) for text in texts]


def test_a_reranker_is_fused_with_the_first_ranking(open_memory):
    open_memory().ingest(f"{BAKERY}\n\n{LIGHTHOUSE}")
    assert "core" in open_memory(reranker=Prefers("core")).search("bread")[0].text
    best = open_memory(reranker=Prefers("storm")).search("rye dough and water", k=1)
    assert texts(best) == ["Rye dough needs more water than wheat."]
    with pytest.raises(ModelError):
        open_memory(reranker=Prefers(None)).search("bread")


def test_what_a_reranker_prefers_lifts_its_paragraph(open_memory):
    open_memory().ingest(LIGHTHOUSE)

    def lent_to_the_keepers(word):
        hits = open_memory(reranker=Prefers(word)).search("life at Varde", k=6)
        return next(hit.parts["neighbours"] for hit in hits if "keepers" in hit.text)

    # One word is in the keepers' paragraph, and the other is not.
    assert lent_to_the_keepers("Supplies") > lent_to_the_keepers("basalt") + 0.1


@pytest.mark.parametrize(
    ("query", "wanted", "look_alike"),
    [("2.4.1", "v2.4.1", "v1.2.4"), ("retry budget", "fetchRetryBudget", "fetchRetryDelay")],
)
def test_an_identifier_is_found_by_its_parts(by_keyword, query, wanted, look_alike):
    for name in (look_alike, wanted):
        by_keyword.remember(f"The fault is in {name} alone.", name)
    first, second = by_keyword.search(query, k=2)
    assert (first.source, first.score > second.score) == (wanted, True)


def test_an_old_fact_still_counts_for_words_that_have_become_common(open_memory, monkeypatch):
    monkeypatch.setattr(keywords, "_MOST_POSTINGS", 20)
    memory = open_memory(embedder=ConstantEmbedder())
    memory.ingest("Skarv counted nesting pairs there.", source="old")
    memory.ingest(survey("A", 40), source="survey")
    memory.ingest("Skarv painted a wooden boat.", source="new")
    assert memory.search("Skarv counted nesting pairs", k=1)[0].source == "old"


@pytest.mark.parametrize("query", ["harbour crane night repair", "ferry crane night repair"])
def test_an_old_fact_is_found_by_common_words_that_only_it_has_together(
    by_keyword, monkeypatch, query
):
    monkeypatch.setattr(keywords, "_MOST_POSTINGS", 50)
    by_keyword.ingest("The harbour crane needs a repair at night.", source="old")
    words = ("harbour", "crane", "night", "repair", "ferry")
    newer = (f"Entry {n} is about the {word}." for n in range(70) for word in words)
    by_keyword.ingest("\n\n".join(newer), source="newer")
    assert by_keyword.search(query, k=1)[0].source == "old"


def test_a_larger_store_has_more_of_a_querys_postings_read(by_keyword, monkeypatch):
    monkeypatch.setattr(keywords, "_MOST_POSTINGS", 5)
    words = ("harbour", "crane", "night", "repair", "ferry")
    by_keyword.ingest(survey("A", 200), source="before")
    by_keyword.ingest("The crane left the harbour at night.", source="old")
    by_keyword.ingest(survey("B", 200), source="after")
    for word in words:
        entries = (f"Entry {n} is about the {word}." for n in range(8))
        by_keyword.ingest("\n\n".join(entries), source=f"newer {word}")
    assert by_keyword.search(" ".join(words), k=1)[0].source == "old"


@pytest.mark.parametrize("embedder", [None, ConstantEmbedder()])
@pytest.mark.parametrize(
    ("query", "versions"),
    [("2.4.1", ["v2.1.4", "v1.2.4", "v2.4.1"]), ("v3.10.7", ["7.10.3", "v3.7.10", "3.10.7"])],
)
def test_a_version_comes_before_others_with_its_figures(open_memory, embedder, query, versions):
    memory = open_memory(**({"embedder": embedder} if embedder else {}))
    for version in versions:
        memory.remember(f"The leak was fixed in {version} of the driver.", version)
    assert memory.search(query)[0].source == versions[-1]


@pytest.mark.parametrize("order", [("varde", "bakery"), ("bakery", "varde")])
def test_a_fact_in_two_sources_is_cited_from_the_first_if_nothing_tells_them_apart(memory, order):
    for name in order:
        memory.ingest("The Varde lighthouse was lit in 1871.", source=name)
    (hit,) = memory.search("When was the lighthouse lit?")
    assert (hit.source, sorted(hit.sources)) == (order[0], ["bakery", "varde"])


def test_a_very_short_note_is_found_by_its_meaning(memory):
    memory.ingest(LIGHTHOUSE, source="varde")
    memory.ingest(BAKERY, source="bread")
    memory.remember("Ola is vegan")
    assert memory.search("Who avoids meat and dairy?")[0].text == "Ola is vegan"
