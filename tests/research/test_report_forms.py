"""What a report's HTML and Markdown show of its citations, flags, gaps and cost."""

from dataclasses import asdict

import pytest
from lxml import html
from markdown_it import MarkdownIt

from semmem import Bill, BillLine, Researcher
from semmem.research.citations import checked_claims
from semmem.research.excerpts import Excerpt
from semmem.research.report import Report, stored_report
from semmem.research.sections import Section

TEXT = "The mole is 310 metres long. Gulls nest on it. It cost 48 crowns. The port paid."


def quotes(*texts, of=TEXT, **fields):
    place = {"label": "S1", "source": "mole.pdf", "capture": "capture:1", "page": 2} | fields
    return [
        Excerpt(number=number, text=text, start=of.index(text), **place)
        for number, text in enumerate(texts, 1)
    ]


def report(answer, excerpts, *bill):
    section = Section("Mole", answer, "", excerpts, checked_claims(answer or "", excerpts, ""), [])
    lists = {name: [] for name in ("citations", "flags", "warnings", "skipped", "steps")}
    sizes = {"tokens_read": 0, "tokens_carried": 40, "bill": Bill(bill)}
    said = {"question": "Mole", "answer": answer, "evidence": "", "sections": [section]}
    return Report(run=1, **said, **lists, **sizes)


def pages(made):
    """The report's own HTML, and its Markdown as a viewer shows it."""
    viewed = MarkdownIt().enable("table").render(made.to_markdown())
    return [html.fromstring(each) for each in (made.to_html(), viewed)]


def test_a_citation_with_a_page_leads_to_its_quote_and_keeps_its_remark():
    for page in pages(
        report("It cost 48 crowns [S1, p. 2, appendix].", quotes(TEXT[:28], TEXT[47:65]))
    ):
        (link,) = page.xpath("//a[@href='#quote-2']")
        assert "S1, p. 2" in link.text_content()
        assert link.tail == " (appendix)."


@pytest.mark.parametrize(
    "table",
    [
        "| What | Size |\n|---|--:|\n| Mole | 310 metres [S1] |\n| Cost | 84 crowns [S1] |",
        "| What | Size |\n|---|---|\n| Mole | 310 metres | [S1]\n| Cost | 84 crowns | [S1] |",
        "What | Size\n:-- | ---\nMole | 310 metres [S1]\nCost | 84 crowns [S1]",
        "> | What | Size |\n> |-|-|\n> | Mole | 310 metres [S1] |\n> | Cost. Or so. | 84 [S1] |",
    ],
)
def test_a_table_row_keeps_its_citation_and_its_flag(table):
    for page in pages(
        report(f"See below.\n\n{table}\n\nThat is all.", quotes(TEXT[:28], TEXT[47:65]))
    ):
        right, wrong = page.xpath("(//table)[1]/tbody/tr")
        assert [len(row.xpath(".//a")) for row in (right, wrong)] == [1, 1]
        flagged = [
            bool(row.find_class("flag")) or "⚠" in row.text_content() for row in (right, wrong)
        ]
        assert flagged == [False, True]


def test_a_flagged_header_is_still_a_header():
    for page in pages(report("| Mole | 1999 |\n|-|-|\n| Long | 310 [S1] |", quotes(TEXT[:28]))):
        last = page.xpath("(//table)[1]/thead//th")[-1]
        assert last.find_class("flag") or "⚠" in last.text_content()


def test_a_gap_between_quotes_is_marked_and_neighbours_are_not():
    made = report(None, quotes(TEXT[:28], "It cost 48 crowns.", "The port paid."))
    for page in pages(made):
        said = "".join(page.text_content().split("\n"))
        assert "310 metres long.…It cost 48 crowns.The port paid." in said


def test_a_gap_between_lines_says_where_they_go_on():
    log = "step one\nstep two\nstep three\nstep four"
    lines = quotes("step one", "step two", "step four", of=log, type="line", page=None)
    lines = [
        Excerpt(**asdict(each) | {"line": n}) for each, n in zip(lines, (1, 2, 4), strict=True)
    ]
    for page in pages(report(None, lines)):
        assert "step onestep two… line 4:step four" in "".join(page.text_content().split("\n"))


def test_neighbouring_listings_stay_apart():
    made = report(None, quotes("make", "make test", of="make\n\nmake test", type="code"))
    assert [len(page.xpath("//pre")) for page in pages(made)] == [2, 2]
    assert len(pages(made)[0].xpath("//figure")) == 2


def test_the_worst_case_of_an_unconfirmed_call_is_not_shown_as_spent():
    made = report(None, [], BillLine("synthesis", "m", 0.0125, 2, 90, 9, 0, 0, 1, 0, 0.012))
    assert made.account() == (
        "Read nothing new; carried 40 stored tokens. "
        "Cost: $0.0005 plus up to $0.0120 for 1 unconfirmed call(s)."
    )
    saved = made.to_dict()
    assert stored_report(saved).bill == made.bill
    del saved["bill"]["lines"][0]["unconfirmed_cost"]
    assert "$0.0000 plus up to $0.0125" in stored_report(saved).account()


def test_a_tiny_cost_is_not_shown_as_nothing():
    assert Bill((BillLine("embedding", "m", 2e-6, 1, 90, 0, 0, 0, 0, 0),)).total() == "<$0.0001"


def test_a_note_is_quoted_with_its_name_and_day(memory):
    memory.remember("The harbour master is Ines.")
    made = Researcher(memory).run("Who is the harbour master?")
    for page in pages(made):
        assert "2026-03-01" in page.text_content()
        assert "Note N1: The harbour master is Ines." in page.text_content()
    sentence = "As of 1 March 2026 the harbour master is Ines [S1, N1]."
    assert checked_claims(sentence, made.sections[0].excerpts, "")[0].flags == []


@pytest.mark.parametrize("before", ["", "\\", "\\\\", "\\\\\\"])
@pytest.mark.parametrize("image", ["<img src=x.png>", "![mole](x.png)"])
def test_no_backslash_lets_a_model_show_an_image(before, image):
    for page in pages(report(f"It cost 48 crowns {before}{image} [S1].", quotes(TEXT[47:65]))):
        assert not page.xpath("//img")
