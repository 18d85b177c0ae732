from benchmarks.reading import main_text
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
