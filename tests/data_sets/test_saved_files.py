import re

import pytest

from benchmarks.reading import main_text, papers
from semmem import AgentMemory
from tests.support import ConstantEmbedder


def test_the_main_text_of_saved_pages_is_stored_and_little_else(data):
    recall, precision = main_text(data)
    assert recall >= 0.98
    assert precision >= 0.93


def test_columns_ligatures_and_hyphens_in_real_pdfs(data):
    with AgentMemory(":memory:", embedder=ConstantEmbedder()) as memory:
        for path in sorted((data / "pdf").glob("*.pdf")):
            memory.ingest(path)
        notes, columns = memory.read("S1").text, memory.read("S2").text
    assert "Definition" in notes
    assert "ﬁ" not in notes
    assert "consectetuer adipiscing elit. Ut purus elit, vestibulum ut, placerat ac" in columns


@pytest.mark.parametrize("suffix", ["xlsx", "pptx", "epub", "ipynb", "rst"])
def test_real_files_of_each_format_give_facts_and_no_markup(data, suffix):
    paths = sorted((data / "documents").glob(f"*.{suffix}"))
    assert paths
    with AgentMemory(":memory:", embedder=ConstantEmbedder()) as memory:
        for path in paths:
            assert memory.ingest(path).stored >= 5
            assert not re.search(r'</\w+:\w+>|"cell_type"|\.\. \w+::', memory.read(path).text)


def test_papers_give_whole_sentences_and_their_headings(data):
    sentences, headings = papers(data)
    assert sentences >= 0.92
    assert headings >= 0.85
