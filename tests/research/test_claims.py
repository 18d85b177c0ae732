from dataclasses import replace

import pytest

from semmem.research.citations import checked_claims
from semmem.research.excerpts import Excerpt

SAID = [
    ("S1", "The tower was built by Ingrid Holm in March 1871, and is 32 metres tall."),
    ("S1", "In 1903 Peter Lund replaced its lamp."),
    ("S1", "The keepers were not paid in winter."),
    ("S1", "The northern reef is larger than the harbour."),
    ("S1", "Visits increased after the road opened."),
    ("S2", "Rye dough ferments quickly and stays sticky."),
]
EXCERPTS = [
    Excerpt(number=number, label=label, source=label, title="Varde", text=text, page=number)
    for number, (label, text) in enumerate(SAID, 1)
]


@pytest.mark.parametrize(
    ("sentence", "problem"),
    [
        ("Ingrid Berg built the tower in 1871 [S1].", "unsupported name"),
        ("The tower was built by Peter Lund in March 1871 [S1].", "unsupported name"),
        ("The tower was built in April 1871 [S1].", "unsupported date"),
        ("The tower was built by Ingrid Holm in 1903 [S1].", "unsupported number"),
        ("The tower is 32 feet tall [S1].", "unsupported unit"),
        ("The keepers were paid in winter [S1].", "reversed negation"),
        ("Peter Lund didn't replace its lamp [S1].", "reversed negation"),
        ("The northern reef is smaller than the harbour [S1].", "reversed comparison"),
        ("The harbour is larger than the northern reef [S1].", "reversed comparison"),
        ("Visits fell after the road opened [S1].", "reversed comparison"),
        ("Rye dough stays sticky [S1].", "wrong label"),
        ("Seals often sleep beneath floating ice [S1].", "unsupported claim"),
    ],
)
def test_a_spoiled_sentence_is_flagged(sentence, problem):
    (claim,) = checked_claims(sentence, EXCERPTS, "")
    assert {flag.problem for flag in claim.flags} == {problem}


@pytest.mark.parametrize(
    ("sentence", "quotes"),
    [
        ("Holm put up Varde's 32 m tower in 1871 [S1].", [1]),
        ("In winter the keepers went unpaid. [S1]", [3]),
        ("- The harbour is smaller than the northern reef [S1].", [4]),
        ("Visits rose once the road opened, and rye dough stays sticky [S1, S2].", [5, 6]),
        ("The evidence does not say who owns the Varde tower.", []),
    ],
)
def test_a_model_written_paraphrase_passes_and_leads_to_its_quotes(sentence, quotes):
    (claim,) = checked_claims(sentence, EXCERPTS, "")
    assert (sorted(claim.excerpts), claim.flags) == (quotes, [])


def test_each_sentence_keeps_the_citations_that_follow_it():
    answer = "## Keepers\n\n1. They were not paid. [S1] Rye is sticky.[S2][S1]\n> Visits rose [S1]."
    assert [answer[claim.start : claim.end] for claim in checked_claims(answer, EXCERPTS, "")] == [
        *("Keepers", "They were not paid. [S1]", "Rye is sticky.[S2][S1]", "Visits rose [S1].")
    ]


@pytest.mark.parametrize(
    ("citation", "quotes"),
    [
        ("[S1, p. 2]", [2]),
        ("[S1 p.2]", [2]),
        ("[S1: pages 2–3]", [2]),
        ("[see S1, pp. 1, 2 and 5]", [2]),
        ("[S1 (page 2)]", [2]),
        ("【S1】", [2]),
        ("[S1, p. 2; S2, p. 6]", [2, 6]),
        ("[S1 and S2]", [2, 6]),
        ("[S1-S2]", [2, 6]),
    ],
)
def test_a_citation_with_a_place_or_in_other_words_is_linked_and_checked(citation, quotes):
    (claim,) = checked_claims(f"Peter Lund replaced its lamp in 1903. {citation}", EXCERPTS, "")
    assert (claim.excerpts, claim.flags) == (quotes, [])
    (claim,) = checked_claims(f"Peter Lund replaced its lamp in 1930 {citation}.", EXCERPTS, "")
    assert [(flag.problem, flag.detail) for flag in claim.flags] == [("unsupported number", "1930")]


@pytest.mark.parametrize(
    ("citation", "problem", "detail"),
    [
        ("[S1, p. 4]", "wrong place", "p. 4 (it is on p. 2)"),
        ("[S1, pp. 40-41]", "wrong place", "pp. 40-41 (it is on p. 2)"),
        ("[S1, line 2]", "wrong place", "line 2 (it is on p. 2)"),
        ("[S1, p. 2; S9, p. 1]", "unknown label", "S9"),
        ("[S1, or in 1950]", "unsupported number", "1950"),
    ],
)
def test_what_a_citation_says_is_checked_too(citation, problem, detail):
    (claim,) = checked_claims(f"Peter Lund replaced its lamp in 1903 {citation}.", EXCERPTS, "")
    assert [(flag.problem, flag.detail) for flag in claim.flags] == [(problem, detail)]
    assert claim.excerpts == [2]


def test_no_page_is_said_to_hold_a_figure_that_no_quote_has():
    (claim,) = checked_claims("Peter Lund replaced its lamp in 1930 [S1, p. 4].", EXCERPTS, "")
    assert [flag.detail for flag in claim.flags] == ["p. 4 (the nearest quote is on p. 2)", "1930"]


def test_the_cited_page_picks_among_quotes_that_say_the_same():
    twice = [replace(EXCERPTS[2], number=n, page=page) for n, page in ((1, 3), (2, 8))]
    (claim,) = checked_claims("The keepers were not paid [S1, p. 8].", twice, "")
    assert (claim.excerpts, claim.flags) == ([2], [])


def test_a_line_is_found_within_a_quote_of_several():
    code = replace(EXCERPTS[0], text="def moor(buoy):\n    return buoy.chain", page=None, line=7)
    for place, problems in (("line 8", []), ("L5-7", []), ("line 9", ["wrong place"])):
        (claim,) = checked_claims(f"It returns the buoy's chain [S1, {place}].", [code], "")
        assert [flag.problem for flag in claim.flags] == problems


def test_words_in_brackets_that_open_like_a_label_are_no_citation():
    (claim,) = checked_claims("The keepers were not paid [S3 bucket].", EXCERPTS, "")
    assert claim.flags == []
