"""A refused call says what to do, and changes nothing."""

import pytest

from semmem import AgentMemory, ConfigurationError, InputError, Researcher


@pytest.mark.parametrize(
    "name", ["onnx", "Fast", "openai", "sentence-transformers", "cohere:embed-v4", "./no/model"]
)
def test_an_unknown_embedder_makes_no_store(store, name):
    with pytest.raises(ConfigurationError, match="choose default, fast, multilingual"):
        AgentMemory(store, embedder=name)
    assert not store.exists()


def test_a_list_of_notes_is_told_how_to_name_them(memory):
    with pytest.raises(InputError, match='"N1, N3"'):
        memory.remember("The reef has a bell.", replaces=["N1", "N2"])
    with pytest.raises(InputError, match='"N1, N3"'):
        memory.forget(["N1", "N2"])


def test_a_refused_note_ends_no_thread(memory):
    memory.thread("home").add("user", "I live in Graz.")
    with pytest.raises(InputError, match="kind"):
        memory.remember("I live in Linz.", kind="move", replaces="I live in Graz.")
    assert not memory.threads()[0].ended


def test_text_is_not_taken_for_true(memory):
    with pytest.raises(InputError, match="repair must be True or False"):
        memory.doctor(repair="no")
    with pytest.raises(InputError, match="force must be True or False"):
        memory.consolidate(force="no")


def test_a_researcher_needs_a_memory():
    with pytest.raises(InputError, match="must be an AgentMemory"):
        Researcher("research.mem")


def test_only_text_has_tokens(memory):
    with pytest.raises(InputError, match="must be text, not int"):
        memory.count_tokens(3)
