import json

import pytest

from semmem import Researcher
from semmem.research.report import stored_report
from tests.provider import Provider
from tests.support import LIGHTHOUSE

pytestmark = pytest.mark.extras

QUESTION = "When was the Varde lighthouse first lit?"


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "ingrid"
    (home / "coast" / "2024").mkdir(parents=True)
    (home / "notes.md").write_text(LIGHTHOUSE)
    (home / "coast" / "notes.md").write_text("# Lamps\n\nThe Varde lighthouse was lit with oil.")
    (home / "coast" / "2024" / "log.txt").write_text("A keeper first lit the Varde lighthouse.")
    (home / "coast" / "broken.pdf").write_bytes(b"%PDF-1.4 cut short")
    (home / "coast" / "broken.json").write_text("{")
    (home / "coast" / "gone.md").symlink_to(home / "nowhere.md")
    return home


def forms(report):
    return [report.to_markdown(), report.to_html(), report.to_json()]


@pytest.mark.parametrize("depth", ["answer", "report"])
def test_files_are_named_within_the_folder_that_was_read(open_memory, home, depth):
    provider, said = Provider(synthesis=["It was lit in 1871 [S1, S2, S3]."] * 4), []
    model = provider.model("openai:gpt-6-luna")
    memory = open_memory(extractor=model)
    researcher = Researcher(memory, sources=home, model=model, cheap_model=model, depth=depth)
    report = researcher.run(QUESTION, status=said.append)
    names = {"notes.md", "coast/notes.md", "coast/2024/log.txt"}
    assert {each.source for each in report.citations} == names
    assert [each.split()[0] for each in report.skipped][:2] == [
        "coast/broken.json",
        "coast/broken.pdf",
    ]
    for text in (*forms(report), json.dumps(provider.requests), str(said)):
        assert "ingrid" not in text
        assert "coast/2024/log.txt" in text


def test_a_file_given_alone_or_stored_earlier_goes_by_its_own_name(memory, home):
    memory.ingest(home / "notes.md")
    report = Researcher(memory, sources=home / "coast" / "notes.md").run(QUESTION)
    assert [each.source for each in report.citations] == ["notes.md"] * 2
    assert not any("ingrid" in text or "coast/" in text for text in forms(report))


def test_longer_names_keep_within_the_budget(memory, home):
    deep = home.joinpath(*["some folder"] * 6)
    deep.mkdir(parents=True)
    (deep / "varde.md").write_text(LIGHTHOUSE)
    for budget in (10, 45, 60):
        report = Researcher(memory, sources=home / "some folder", budget=budget).run(QUESTION)
        assert memory.count_tokens(report.evidence) <= budget
    assert "some folder/varde.md" in report.evidence


def test_a_report_that_was_saved_with_whole_paths_shows_none(memory, home):
    saved = Researcher(memory, sources=home / "notes.md").run(QUESTION).to_json()
    saved = saved.replace('"source": "notes.md"', '"source": "/home/ingrid/notes.md"')
    assert "ingrid" in saved
    assert not any("ingrid" in text for text in forms(stored_report(json.loads(saved))))
