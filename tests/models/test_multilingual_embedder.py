import json
import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

from semmem import AgentMemory, ConfigurationError, ModelError
from semmem.models.embedders import multilingual, resolve_embedder
from semmem.models.embedders.multilingual import MODEL

pytestmark = pytest.mark.extras

SENTENCES = [
    "The Varde lighthouse was first lit in 1871.",
    "Der Roggenteig muss über Nacht im Kühlschrank ruhen.",
    "这座桥在一九三二年的洪水中被冲毁了。",
    "Пчёлы зимуют в улье, сбившись в плотный клуб.",
    "يغادر القطار المحطة في الساعة السابعة صباحاً.",
    "इस गाँव में हर साल आम की अच्छी फ़सल होती है।",
    "図書館は月曜日が休館日です。",
    "ร้านนี้ขายก๋วยเตี๋ยวมาสามสิบปีแล้ว",
    "def area(radius):\n    return 3.14 * radius ** 2",
]
PAGE = " ".join(f"{number}. {text}" for number, text in enumerate(SENTENCES * 4))


@pytest.fixture
def model():
    return resolve_embedder("multilingual")


@pytest.fixture
def cache(tmp_path, monkeypatch, model):
    """The model's folder in a cache that has its files, and nothing made from them."""
    model.embed_query("A reef.")
    snapshot = tmp_path / MODEL.folder.name / "snapshots" / MODEL.revision
    snapshot.mkdir(parents=True)
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        (snapshot / name).symlink_to(MODEL.file(name))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    return MODEL.folder


def test_its_vectors_are_those_of_the_reference_implementation(model):
    from sentence_transformers import SentenceTransformer  # too slow for every worker to import

    reference = SentenceTransformer(
        MODEL.repository, revision=MODEL.revision, model_kwargs={"dtype": "float32"}
    )
    texts = [*SENTENCES, "", "7", "<|endoftext|> 🐝", " ".join(SENTENCES), PAGE]
    assert len(reference.tokenizer(PAGE).input_ids) > 4 * 128  # the local attention's window
    expected = reference.encode(texts, batch_size=1)
    assert (model.embed(texts) * expected).sum(axis=1).min() >= 0.99


def test_a_vector_does_not_depend_on_the_texts_beside_it(model):
    together = model.embed(SENTENCES[:4])
    assert (together == [model.embed_query(text) for text in SENTENCES[:4]]).all()


def test_an_overlong_text_is_embedded_to_its_end(model, monkeypatch):
    monkeypatch.setattr(multilingual._encoder, "_longest", 40)
    first, last = SENTENCES[1:3]
    whole, of_first, of_last = model.embed([f"{first} " * 4 + f"{last} " * 8, first, last])
    assert whole @ of_last > of_first @ of_last + 0.05


def test_the_command_moves_a_store_to_it_and_the_store_remembers(semmem, store):
    for sentence in SENTENCES[:4]:
        semmem("remember", sentence)
    assert "multilingual" in semmem("reindex", "--embedder", "multilingual").out
    with AgentMemory(store) as memory:
        memory.remember(SENTENCES[4])
        memory.flush()
        asked = ["What destroyed the bridge?", "How do bees spend the winter?", "Train departure"]
        assert [memory.recall(each).hits[0].text for each in asked] == SENTENCES[2:5]


def test_two_processes_that_start_at_once_leave_one_whole_graph(cache, model):
    program = "from semmem.models.embedders import resolve_embedder; import sys\n"
    program += "print(resolve_embedder('multilingual').embed_query('A reef.').tolist())\n"
    program += "assert 'torch' not in sys.modules"
    environment = os.environ | {"HF_HUB_CACHE": str(cache.parent)}
    command = [sys.executable, "-c", program]
    both = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    printed = [json.loads(process.communicate()[0]) for process in both]
    assert [process.returncode for process in both] == [0, 0]
    assert np.allclose(printed, model.embed_query("A reef."), atol=1e-5)
    assert sorted(path.name[:6] for path in cache.iterdir()) == ["semmem", "snapsh"]


def test_weights_that_are_damaged_or_cannot_be_downloaded_are_named(cache, monkeypatch):
    weights = MODEL.file("model.safetensors")
    weights.unlink()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"granite.* could not be downloaded"):
        multilingual._graph()
    weights.write_bytes(b"cut short")
    with pytest.raises(ModelError, match=f"delete {cache}"):
        multilingual._graph()


def test_without_its_extra_no_store_is_made(store, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ConfigurationError, match="'multilingual' extra"):
        AgentMemory(store, embedder="multilingual")
    assert not store.exists()


def test_its_high_cosines_do_not_make_an_unrelated_question_look_answered(store):
    with AgentMemory(store, embedder="multilingual") as memory:
        for number, sentence in enumerate(SENTENCES):
            memory.ingest(sentence, source=f"page {number}")
        memory.flush()
        assert not memory.recall("How do bees spend the winter?").weak
        assert memory.recall("Who composed the opera Tosca?").weak
