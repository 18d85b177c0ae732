"""A question about a source as a whole gets its abstract, opening and conclusion."""

import pytest

from semmem import Researcher
from tests.support import ConstantEmbedder, survey

ABSTRACT = "We count terns from the air, and find that drones miss fewer nests than walkers do."
OPENING = "Seabird colonies are hard to reach, so their numbers are poorly known."
CONCLUSION = "Drones should replace ground counts wherever the wind allows it."
DATA = "Our dataset has 4,100 photographs of the Varde colony."
FRONT_MATTER = """© 2031 The Seabird Society. This paper may be copied for study, but not for sale.

Ines Berg, Department of Marine Biology, Coastal University, Varde, Norway.

Write about this paper to the first author, at ines@example.org.

1 Introduction . . . . . . . . 2 Methods . . . . . . . . 3 Conclusions . . . . . . . .
"""
PAPER = f"""# TernNet: Counting Colonies with Drones

{FRONT_MATTER}
Abstract—{ABSTRACT}

## 1 Introduction

{OPENING}

## 2 Methods

{survey("tern", 40)}

{DATA}

## 3 Conclusions and Future Work

{CONCLUSION}

## References

Berg wrote an earlier paper about the summary of such counts in 2029.
"""
LETTER = "Dear members, the harbour had its busiest year since the new quay was built."
REPORT = f"{LETTER}\n\n" + " ".join(f"Sulaport served {n} boats in week {n}." for n in range(9, 30))


@pytest.fixture
def memory(open_memory):
    """The embedder has no part in it."""
    memory = open_memory(embedder=ConstantEmbedder())
    memory.ingest(PAPER, source="2031.00417.md")
    return memory


def is_synopsis(context):
    return all(each in context.text for each in (ABSTRACT, OPENING, CONCLUSION))


def test_it_may_be_asked_in_many_ways_and_never_gets_the_front_matter(memory):
    memory.remember("This paper is about to be printed.")
    for question in (
        "What is this paper about?",
        "Could you briefly sum up the article in 3 sentences?",
        "main findings of TernNet?",
        "What's 2031.00417 about?",
        "Whittle this paper down for a child",
        "I am new to birds. What did the researchers set out to do?",
        "Worum geht es in diesem Artikel?",
        "¿De qué trata el informe?",
        "这篇论文的主要内容是什么？",
    ):
        context = memory.recall(question)
        assert is_synopsis(context), question
        assert not context.weak
        assert not any(each in context.text for each in ("Society", "sale", "Berg", "@", ". . ."))
    assert [hit.text for hit in memory.recall("Summarize it", k=1).hits] == [f"Abstract—{ABSTRACT}"]


def test_a_specific_question_is_not_taken_over(memory):
    assert DATA in memory.recall("What dataset does this paper use?").text
    for question in (
        "Summarize the methods",
        "Who wrote this paper?",
        "What does the paper say about photographs?",
        "Summarize the OwlScan paper",
        "Summarize the colonies",
        "Search this paper for a postal address",
        "What did I say about the paper?",
        "What did TernNet find?",
    ):
        assert not is_synopsis(memory.recall(question, budget=150)), question


def test_the_source_is_the_one_that_is_given_or_named(memory):
    memory.ingest(REPORT, source="harbour.txt", title="Our Year")
    for context in (
        memory.recall("What is it about?", source="harbour.txt"),
        memory.recall("Summarize S2"),
        memory.recall("Boil the Sulaport report down"),
        memory.recall("Give me an overview of the Sulaport annual report"),
    ):
        assert {hit.source for hit in context.hits} == {"harbour.txt"}
        assert LETTER in context.text
    both = memory.recall("What are these documents about?").text
    assert LETTER in both
    assert ABSTRACT in both


def test_among_many_documents_an_unnamed_one_is_a_guess(memory):
    for number in range(6):
        memory.ingest(f"This is the story of the lighthouse on reef {number}.", source=f"{number}")
    assert memory.recall("What is this paper about?").weak
    assert is_synopsis(memory.recall("What is the TernNet paper about?"))


def test_a_digest_and_a_report_give_the_same(memory):
    report = Researcher(memory).run("What is this paper about?")
    assert report.warnings == []
    digests = [memory.offload(PAPER, query=query, budget=200) for query in (None, "paper summary")]
    plain = PAPER.replace("## 3", "III.").replace("## ", "")
    for text in (report.evidence, *digests, memory.offload(plain, budget=200)):
        assert ABSTRACT in text
        assert CONCLUSION in text
        assert "Society" not in text
