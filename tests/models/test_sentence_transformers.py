import numpy as np
import pytest

from benchmarks.float_minilm import FloatMiniLM
from semmem import AgentMemory, ModelError, SentenceTransformerEmbedder
from semmem.models.embedders import resolve_embedder
from semmem.models.embedders.minilm import MiniLM
from tests.support import BAKERY, LIGHTHOUSE

pytestmark = pytest.mark.extras

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"


def plain_model(name, **options):
    from sentence_transformers import SentenceTransformer  # too slow for every worker to import

    return SentenceTransformer(name, **options)


def test_the_onnx_embedder_matches_the_reference_model():
    sentences = ["Short.", LIGHTHOUSE, "Größe und 大小", BAKERY * 4]
    reference = plain_model(MINILM).encode(sentences, normalize_embeddings=True)
    np.testing.assert_allclose(FloatMiniLM().embed(sentences), reference, atol=1e-4)
    assert (MiniLM().embed(sentences) * reference).sum(axis=1).min() > 0.98


def test_e5_gets_its_prefixes():
    embedder = SentenceTransformerEmbedder(E5)
    reference = plain_model(E5).encode(
        ["query: tides", "passage: tides"], normalize_embeddings=True
    )
    np.testing.assert_allclose(
        [embedder.embed_query("tides"), *embedder.embed(["tides"])], reference, atol=1e-4
    )


def test_a_model_in_a_folder_is_used_with_its_own_prompts_and_remembered(tmp_path, store):
    model = plain_model(MINILM, prompts={"query": "ask: ", "document": "tell: "})
    model.save(str(tmp_path / "model"))
    with AgentMemory(store, embedder=str(tmp_path / "model")) as memory:
        memory.remember("Tides follow the moon.")
    with AgentMemory(store) as memory:
        (hit,) = memory.search("lunar pull")
    query, fact = model.encode(
        ["ask: lunar pull", "tell: Tides follow the moon."], normalize_embeddings=True
    )
    assert hit.similarity == pytest.approx(query @ fact, abs=2e-3)


def test_given_prefixes_are_part_of_the_recorded_name():
    given = SentenceTransformerEmbedder(MINILM, query_prefix="q: ", document_prefix="")
    again = resolve_embedder(given.name)
    assert again.name == given.name != SentenceTransformerEmbedder(MINILM).name
    np.testing.assert_allclose(again.embed_query("tides"), given.embed(["q: tides"])[0], atol=1e-4)


def test_text_past_the_models_limit_still_counts():
    start = "The committee took note of the minutes. " * 40
    one, other = SentenceTransformerEmbedder(MINILM).embed(
        [start * 2, start + "Lava buried the town. " * 60]
    )
    assert one @ other < 0.95


def test_a_folder_that_is_no_model_is_a_clear_error(tmp_path):
    with pytest.raises(ModelError, match="could not be loaded"):
        SentenceTransformerEmbedder(tmp_path).embed(["tides"])


def test_a_cross_encoder_adds_its_part_to_the_score(open_memory):
    memory = open_memory(reranker="cross-encoder/ms-marco-MiniLM-L6-v2")
    memory.ingest(f"{BAKERY}\n\n{LIGHTHOUSE}")
    best, *rest = memory.search("How were provisions delivered?", k=9)
    assert best.text.startswith("Supplies came")
    assert best.parts["reranker"] > max(hit.parts["reranker"] for hit in rest)
