"""Reports with no model."""

import bisect
from pathlib import Path

import pytest

from semmem import InputError, Researcher
from tests.support import BAKERY, LIGHTHOUSE, pdf_of, survey

PAPERS = {
    "1901.00001": ("Counting Terns from Kayaks", "TernNet", "We recorded 400 photographs as data."),
    "1902.00002": ("Acoustic Monitoring of Puffins", "EarBird", "Our data are 90 hours of sound."),
    "1903.00003": ("Gannet Colonies by Satellite", "SkyCount", "The data are 12 orbital images."),
}


@pytest.fixture
def papers(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    for name, (title, system, data) in PAPERS.items():
        first = f"# {title}\nWe propose {system}.\n{survey(system, 32)}".replace("\n\n", "\n")
        (folder / f"{name}.pdf").write_bytes(pdf_of(first, data))
    return folder


@pytest.mark.parametrize(
    "question",
    [
        "Compare the three papers: what data do they use?",
        "What data does each study use?",
        "Compare 1901.00001, 1902.00002 and 1903.00003 on their data",
        "How do TernNet, EarBird and SkyCount differ in their data?",
        "What data is used for counting terns, acoustic monitoring and gannet colonies?",
    ],
)
def test_a_comparison_has_evidence_from_each_paper_with_its_page(memory, papers, question):
    report = Researcher(memory, sources=papers, budget=120).run(question)
    for section, (_, _, data) in zip(report.sections, PAPERS.values(), strict=True):
        assert len({excerpt.source for excerpt in section.excerpts}) == 1
        assert (data, 2) in [(excerpt.text, excerpt.page) for excerpt in section.excerpts]
        assert memory.count_tokens(section.evidence) <= 120
    assert report.to_markdown().count(", p. 2") == report.to_html().count(", p. 2") == 3


def test_what_was_asked_and_not_found_is_said(memory, papers):
    report = Researcher(memory, sources=papers).run("Compare TernNet, EarBird and OwlScan")
    assert report.not_found == ["OwlScan"]
    assert "## Not found\n\n- OwlScan" in report.to_markdown()


def test_each_clause_has_a_section_and_a_disagreement_is_shown(memory):
    memory.ingest(BAKERY, source="bread")
    for year in (1871, 1874):
        memory.ingest(f"The Varde lighthouse was first lit in {year}.", source=f"{year}.org")
    question = "When was the Varde lighthouse lit, why does sourdough rise, and who rules Peru?"
    report = Researcher(memory).run(question)
    lit, bread, _ = report.sections
    assert (lit.disagreements, report.not_found) == ([[1, 2]], ["Who rules Peru?"])
    assert "wild yeast" in bread.evidence
    assert "## Sources disagree" in report.to_markdown()


@pytest.mark.parametrize(
    ("question", "depth"),
    [("Who wrote Romeo and Juliet?", None), ("Who wrote it, and when was it lit?", "answer")],
)
def test_one_question_has_one_recall(memory, question, depth):
    memory.ingest(f"Shakespeare wrote Romeo and Juliet.\n\n{LIGHTHOUSE}", source="notes")
    assert Researcher(memory, depth=depth).run(question).evidence == memory.recall(question).text


def test_an_unknown_depth_is_refused(memory):
    with pytest.raises(InputError, match="answer, report, deep"):
        Researcher(memory, depth=2)


def test_the_command_saves_html_and_checks_its_place_first(semmem, papers, tmp_path, store):
    flags = ("research", "Compare the papers", "--docs", papers, "--html")
    assert "cannot be written" in semmem(*flags, tmp_path / "absent" / "report.html").err
    assert not store.exists()
    assert semmem(*flags, tmp_path / "report.html").status == 0
    assert "We propose SkyCount." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_each_named_function_has_a_section_that_shows_it(memory):
    memory.ingest(Path(bisect.__file__))
    report = Researcher(memory).run("How do bisect_left and bisect_right differ?")
    assert [f"def {each.heading}(" in each.evidence for each in report.sections] == [True, True]


def test_evidence_that_lacks_what_the_question_names_comes_with_a_warning(memory):
    memory.ingest(LIGHTHOUSE, source="varde")
    (warning,) = Researcher(memory).run("When was the Skagen lighthouse first lit?").warnings
    assert "does not mention Skagen" in warning


def test_reading_the_same_documents_again_saves_nothing_more(memory, papers):
    Researcher(memory, sources=papers).run("Compare the papers")
    saved = memory.stats().tokens_saved
    Researcher(memory, sources=papers).run("Compare the papers")
    assert memory.stats().tokens_saved == saved > 0
