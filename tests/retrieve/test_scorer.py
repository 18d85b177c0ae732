"""The trained scorer: following leads, stopping, and covering what a question names."""

from datetime import UTC, datetime

import numpy as np
import pytest

from semmem.retrieve import trees
from semmem.text.periods import period_in
from semmem.text.things import things_in
from semmem.text.times import iso_day, to_ticks
from tests.support import BAKERY, LIGHTHOUSE, CountingEmbedder, survey


def test_the_scorer_that_ships_is_small():
    assert trees.SHIPPED.stat().st_size < 1_000_000


def test_a_tiny_memory_does_not_pad_an_answer_with_an_unrelated_source(memory):
    memory.ingest(LIGHTHOUSE, source="lighthouse")
    memory.ingest(BAKERY, source="bakery")
    memory.ingest("Surface codes correct qubit errors. They need many qubits.", source="codes")
    hits = memory.recall("How are qubit errors corrected?").hits
    assert {hit.source for hit in hits} == {"codes"}


def test_a_lead_is_followed_over_three_sources(memory, open_memory):
    memory.ingest("The Varde lighthouse was designed by Ingrid Solheim.", title="Varde lighthouse")
    memory.ingest("Ingrid Solheim grew up in Kvalvik.", title="Ingrid Solheim")
    memory.ingest("Kvalvik is a town on the river Storelva.", title="Kvalvik")
    for n in range(110):
        memory.ingest(
            f"The designer of pier {n} left town. A river flows by a lighthouse. It is old.",
            title=f"Pier {n}",
        )
    question = "Which river flows through the home town of the Varde lighthouse's designer?"
    led, unled = (
        each.search(question, k=8) for each in (memory, open_memory(weights={"names": 0}))
    )
    assert {"Varde lighthouse", "Ingrid Solheim", "Kvalvik"} <= {hit.title for hit in led}
    assert not {"Ingrid Solheim", "Kvalvik"} & {hit.title for hit in unled}


def test_a_clear_answer_leaves_its_budget_unspent_unless_asked_to_fill_it(memory):
    memory.ingest(LIGHTHOUSE, source="varde")
    memory.ingest(f"{BAKERY}\n\n{survey('auk', 40)}", source="other")
    question = "Until when did the lamp burn whale oil?"
    stopped, filled = memory.recall(question), memory.recall(question, fill=True)
    assert "until 1903" in stopped.text
    assert (stopped.tokens < 150, stopped.omitted, filled.tokens > 450) == (True, 0, True)
    assert filled.hits[0].probability > 0.5 > 0.02 > filled.hits[-1].probability


@pytest.mark.parametrize(
    ("query", "is_weak"), [("lamp oil", False), ("Varde keepers", False), ("Tosca composer", True)]
)
def test_an_article_does_not_change_whether_matches_are_weak(memory, query, is_weak):
    memory.ingest(f"{BAKERY}\n\n{LIGHTHOUSE}\n\n{survey('auk', 11)}")
    assert [memory.recall(each).weak for each in (query, f"the {query}")] == [is_weak, is_weak]


def test_a_question_about_a_paper_is_answered_from_the_kind_of_section_that_it_wants(memory):
    sections = {
        "Introduction": "Counting birds by hand is slow. Drones have made pictures cheap.",
        "Related work": "Lind counted gulls with templates. Others have used thermal cameras.",
        "Method": "We cut each picture into tiles. A small network marks each nest.",
        "Experiments": "We compare our model with a linear SVM and with an LSTM. Both are tuned.",
        "Conclusion": "Nests can be counted from the air. We hope to try seals next.",
    }
    text = "\n\n".join(f"## {heading}\n\n{body}" for heading, body in sections.items())
    memory.ingest(f"# Counting nests\n\n{text}", source="paper.md")
    assert "linear SVM" in memory.search("What are the baselines?")[0].text


def test_a_function_is_found_before_its_callers(memory):
    callers = (f"def step_{n}(rows):\n    return merge_rows(rows[{n}:])\n" for n in range(5))
    own = "def merge_rows(found):\n    ordered = sorted(found)\n    return dict(ordered)\n"
    memory.ingest("\n\n".join([*callers, own]), source="steps.py")
    assert "def merge_rows" in memory.search("merge_rows")[0].text


class Anisotropic(CountingEmbedder):
    """The default's vectors, pushed together so that any two have a cosine of about 0.75."""

    name = "anisotropic"

    def _real(self, texts):
        return np.hstack([super()._real(texts), np.full((len(texts), 1), 1.7, np.float32)])


def test_an_embedder_whose_cosines_all_lie_high_still_tells_weak_matches(open_memory):
    memory = open_memory(embedder=Anisotropic())
    memory.ingest(f"{BAKERY}\n\n{LIGHTHOUSE}\n\n{survey('auk', 11)}")
    assert "Supplies came" in memory.recall("How did food reach the keepers?", budget=90).text
    assert memory.search("Who composed the opera Tosca?")[0].similarity > 0.7
    assert memory.recall("Who composed the opera Tosca?").weak


def test_copies_do_not_crowd_out_the_answer(memory):
    for n in range(120):
        memory.ingest("Acme has a fair refund policy.", source=f"page {n}")
    memory.ingest(survey("auk", 200))
    memory.ingest("Acme gives the money back for any return within 30 days.", source="terms")
    text = memory.recall("What is Acme's refund policy?").text
    assert ("within 30 days" in text, text.count("fair refund")) == (True, 1)


def test_each_named_thing_gets_evidence_or_is_named_as_lacking_it(memory):
    loud = (f"Aurora handles long inputs of kind {n} by sliding a window." for n in range(40))
    memory.ingest("\n\n".join(loud), title="Aurora")
    memory.ingest("We present a model. Lengthy documents are cut into pieces.", title="Borealis")
    memory.ingest(f"{BAKERY} Cygnus truncates what exceeds its limit.", title="A third paper")
    context = memory.recall(
        "How do Aurora, Borealis, Cygnus and Draco each handle long inputs?", budget=160
    )
    assert {hit.title for hit in context.hits} == {"Aurora", "Borealis", "A third paper"}
    assert context.text.endswith("[semmem: nothing shown mentions Draco]")
    assert memory.ingest(context.text).stored == 0
    assert "no room for" in memory.recall("Compare Aurora and Borealis on inputs", budget=45).text


@pytest.mark.parametrize(
    ("question", "things"),
    [
        ("How do BERT, GPT-2 and the Mamba Model each tokenize?", ["BERT", "GPT-2", "Mamba Model"]),
        ("Are Oslo and Bergen both ports?", ["Oslo", "Bergen"]),
        ('Is "rye, dark" or "wheat" wetter?', ["rye, dark", "wheat"]),
        ("Compare rye dough with wheat dough on water.", ["rye dough", "wheat dough"]),
        ("Who lit the lamp and why?", []),
    ],
)
def test_the_things_that_a_question_names(question, things):
    assert things_in(question) == things


@pytest.mark.parametrize(
    ("when", "day"),
    [("last week", "2026-02-18"), ("in June 2023", "2023-06-20"), ("yesterday", "2026-02-28")],
)
def test_a_date_in_the_question_prefers_its_facts(memory, when, day):
    for n, date in enumerate(
        ["2023-06-20", "2024-06-20", "2026-02-18", "2026-02-28", "2026-03-01"]
    ):
        memory.remember(f"The ferry was late at pier {n}.", f"log {n}", date=date)
    assert memory.search(f"Where was the ferry late {when}?")[0].date.date().isoformat() == day


@pytest.mark.parametrize(
    ("words", "days"),
    [
        ("on 31 May 2024", ("2024-05-31", "2024-06-01")),
        ("Dec 2023", ("2023-12-01", "2024-01-01")),
        ("in 2021", ("2021-01-01", "2022-01-01")),
        ("last month", ("2025-12-01", "2026-01-01")),
        ("two weeks ago", ("2025-12-29", "2026-01-05")),
        ("the past 3 days", ("2026-01-11", "2026-01-14")),
        ("31 June 2024", None),
        ("CVE-2024-3094", None),
    ],
)
def test_the_period_that_a_question_names(words, days):
    period = period_in(f"What happened {words}?", to_ticks(datetime(2026, 1, 14, 9, tzinfo=UTC)))
    assert (period and tuple(map(iso_day, period))) == days


def test_a_thing_that_an_earlier_run_shows_is_not_called_unmentioned(memory):
    runs = iter(["Aurora started\nDraco crashed\n", "Aurora started\nall is well\n"])
    status = memory.offloaded(lambda: next(runs))
    status()
    status()
    memory.flush()
    text = memory.recall("What happened to Aurora and Draco?").text
    assert "Draco crashed" in text
    assert "nothing shown mentions" not in text
