import numpy as np
import pytest

from semmem import InputError, NotFoundError, Researcher
from tests.support import BAKERY, LIGHTHOUSE, all_facts, holds, survey, texts

pytestmark = pytest.mark.both_record_stores

MARKED = "The keeper Zyxquor hid brandy under the stairs."


def test_an_erased_fact_is_blanked_in_its_sources_and_offsets_hold(memory, store):
    page = f"<html><p>{BAKERY} {MARKED.replace('hid', '<i>hid</i>')} {LIGHTHOUSE}</p></html>"
    memory.ingest(page, source="page")
    memory.ingest(f"{MARKED} Gulls nest there.", source="copy")
    assert memory.erase(fact=memory.search("Zyxquor")[0]) == 1
    assert memory.read("copy").text == "█" * len(MARKED) + " Gulls nest there."
    assert not holds(store, "zyxqu")
    assert len(all_facts(memory, include_closed=True)) == 10
    for fact in all_facts(memory):
        assert memory.read(fact.quote.capture).text[fact.quote.start : fact.quote.end] == fact.text


def test_an_erased_source_leaves_nothing_in_anything_made_from_it(memory, store, clock):
    url = "https://zyxquor.example/diary"
    memory.ingest(f"{MARKED} {survey('auk', 300)}", source=url, metadata={"by": "Zyxquor"})
    clock.advance(days=1)
    memory.ingest(f"# Zyxquor's diary\n\n{MARKED} Zyxquor left.", source=url)
    memory.ingest(BAKERY, source="bread")
    found = [{"url": url, "snippet": MARKED}, {"url": "https://b.example", "snippet": LIGHTHOUSE}]
    digest = memory.offload(found, source="search", query="brandy", budget=80)
    call = {"id": "1", "function": {"name": "fetch", "arguments": f'{{"url": "{url}"}}'}}
    history = [
        {"role": "assistant", "content": f"I recall: {MARKED}", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": digest},
    ]
    memory.purge(history, keep=0, budget=80)
    memory.thread("t").add("tool", digest)
    memory.thread("t").add("assistant", MARKED.replace("brandy", "**brandy**"))
    Researcher(memory).run("Who hid brandy?")
    assert memory.consolidate(force=True).status == "done"
    assert holds(store, "zyxqu")

    memory.erase(source=url)
    assert not holds(store, "zyxqu")
    assert "whale oil" in memory.read("R1").text
    assert "Sourdough" in memory.recall("Why does sourdough rise?").text
    memory.ingest(digest)
    assert not holds(store, "zyxqu")
    with pytest.raises(NotFoundError, match="do not try it again"):
        memory.read(url)


def test_erasing_a_source_spares_a_fact_that_has_another(memory):
    memory.ingest(f"{MARKED} Gulls nest on Varde.", source="a")
    memory.ingest(MARKED, source="b")
    assert memory.erase(source="S1") == 1
    assert [(fact.text, fact.sources) for fact in all_facts(memory)] == [(MARKED, ("b",))]
    assert memory.remember("Labels are never given out twice.").label == "S3"


def test_a_stub_outlives_a_restart_but_not_an_erasure(open_memory):
    with open_memory() as memory:
        memory.offload(survey("auk"), source="birds")
    memory = open_memory()
    assert memory.read("R1", raw=True).text == survey("auk")
    memory.erase(source="R1")
    assert "do not try it again" in memory.tools().call("read", {"source": "R1"})


def test_a_namespace_goes_with_its_name_and_others_stay(open_memory, store):
    theirs, ours = open_memory(namespace="Zyxquor"), open_memory()
    for memory, text in ((theirs, MARKED), (ours, BAKERY)):
        memory.ingest(text)
        memory.thread("t").add("user", text)
        memory.consolidate(force=True)
    assert theirs.erase(everything=True) == 1
    assert not holds(store, "zyxqu")
    assert (theirs.threads(), all_facts(theirs), theirs.stats().topics) == ([], [], 0)
    assert (len(all_facts(ours)), len(ours.threads())) == (3, 1)


def test_a_thread_is_erased_as_a_source(memory, store):
    memory.thread("t").add("user", MARKED)
    memory.thread("t").end()
    memory.thread("unended").add("user", "Zyxquor again.")
    assert [memory.erase(source=f"thread:{name}") for name in ("t", "unended")] == [1, 0]
    assert not holds(store, "zyxqu")


def test_an_erased_vector_leaves_the_index_files(open_memory, embedder, tmp_path):
    memory = open_memory(tmp_path / "own", quantization="none")
    memory.ingest(BAKERY)
    fact = memory.remember(MARKED)
    memory.flush()
    stored = embedder.embed([MARKED])[0].astype(np.float16)
    forms = stored[:16].tobytes(), stored.astype(np.float32)[:16].tobytes()
    assert all(holds(tmp_path / "own", form) for form in forms)
    memory.erase(fact=fact)
    assert not any(holds(tmp_path / "own", form) for form in forms)


def test_scrubbing_that_was_interrupted_is_done_on_opening(open_memory, tmp_path, monkeypatch):
    memory = open_memory(tmp_path / "own")
    memory.ingest(f"{BAKERY} {MARKED}", source="a")
    with monkeypatch.context() as patch:
        patch.setattr(type(memory._scope.store), "tidy", lambda *_: None)
        memory.erase(source="a")
        memory.close()
    assert holds(tmp_path / "own", "zyxqu")
    open_memory(tmp_path / "own")
    assert not holds(tmp_path / "own", "zyxqu")


def test_erase_takes_exactly_one_target_in_its_own_namespace(memory, open_memory):
    fact = memory.remember(MARKED, "a")
    for arguments in ({}, {"fact": fact, "source": "a"}, {"everything": "no"}):
        with pytest.raises(InputError, match="exactly one"):
            memory.erase(**arguments)
    for arguments in ({"fact": fact}, {"source": "a"}, {"source": fact.quote.capture}):
        with pytest.raises(NotFoundError):
            open_memory(namespace="other").erase(**arguments)
    assert texts(all_facts(memory)) == [MARKED]
