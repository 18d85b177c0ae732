import numpy as np
import pytest

from semmem import ConfigurationError
from semmem.models.embedders import resolve_embedder
from tests.support import BAKERY, LIGHTHOUSE, survey


def test_it_needs_no_word_in_common_and_takes_any_text():
    texts = ["The cat sat on the mat", "A kitten rests on a rug", "Bonds yield interest"]
    cat, kitten, bonds, *odd = resolve_embedder("fast").embed([*texts, "", "灯塔", "word " * 9_000])
    assert cat @ kitten > 0.3 > 0.1 > cat @ bonds
    assert np.isfinite(odd).all()


def test_it_gives_the_vectors_that_stores_already_hold():
    vector = resolve_embedder("fast").embed_query("The lighthouse was first lit in 1871.")
    assert vector[:4] == pytest.approx([0.0118, 0.0189, 0.0103, 0.049], abs=1e-3)


def test_reindex_moves_a_store_to_it_and_back(open_memory):
    with open_memory(embedder=None) as memory:
        memory.ingest(LIGHTHOUSE, source="varde")
        memory.ingest(BAKERY, source="bread")
        before = memory.search("baking")[0]
        memory.reindex(embedder="fast")
    with pytest.raises(ConfigurationError, match="static:"):
        open_memory(embedder="default")
    memory = open_memory(embedder=None)
    assert memory.search("baking")[0].source == "bread"
    memory.reindex(embedder="default")
    assert memory.search("baking")[0].similarity == pytest.approx(before.similarity, abs=1e-3)


def test_a_folder_of_small_files_is_embedded_in_full_batches(semmem, tmp_path, monkeypatch):
    (folder := tmp_path / "notes").mkdir()
    for number in range(150):
        (folder / f"{number}.txt").write_text(survey(number, 2))
    (folder / "75.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(99))
    fast, sizes = type(resolve_embedder("fast")), []
    embed = fast.embed
    monkeypatch.setattr(fast, "embed", lambda self, t: sizes.append(len(t)) or embed(self, t))
    result = semmem("ingest", folder, "--embedder", "fast")
    assert (result.status, "300 stored" in result.out, "75.png" in result.err) == (1, True, True)
    assert sum(sizes) == 300 and len(sizes) <= 5
