from benchmarks import claims
from semmem import Researcher


def test_the_check_flags_spoiled_sentences_and_passes_sound_ones(data):
    flagged = claims.flagged(claims.cases(claims.samples(data)))
    assert len(flagged["paraphrased"]) == 280
    assert sum(flagged["spoiled"]) >= 0.9 * len(flagged["spoiled"])
    assert sum(flagged["sound"]) < 0.05 * len(flagged["sound"])


def test_a_comparison_of_three_papers_cites_pages_of_each(data, memory):
    papers = sorted((data / "documents").glob("18*.pdf"))
    report = Researcher(memory, sources=papers).run("Which data sets do the three papers use?")
    cited = [{(e.source, bool(e.page)) for e in section.excerpts} for section in report.sections]
    assert cited == [{(paper.name, True)} for paper in papers]
