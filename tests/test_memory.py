import io
import json
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from semmem import (
    AgentMemory,
    ConfigurationError,
    InputError,
    ModelError,
    NotFoundError,
    SemmemError,
    StoreError,
)
from tests.support import (
    BAKERY,
    LIGHTHOUSE,
    all_facts,
    is_untouched,
    records,
    run_python,
    survey,
    texts,
)

pytestmark = pytest.mark.both_record_stores


def test_a_fact_is_found_by_meaning_after_a_restart(open_memory):
    with open_memory() as memory:
        fact = memory.remember("Quantum computers use qubits.", "wikipedia.org")
        memory.ingest(BAKERY, source="bread")
    (hit,) = open_memory().search("exotic computing hardware", k=1)
    assert (hit.id, hit.text, hit.source) == (fact.id, fact.text, "wikipedia.org")


def test_no_arguments_use_the_path_in_the_environment(monkeypatch, store):
    monkeypatch.setenv("SEMMEM_PATH", str(store))
    with AgentMemory() as memory:
        memory.remember("Otters hold hands.")
    with AgentMemory(store) as memory:
        assert texts(memory.search("otters")) == ["Otters hold hands."]


def test_memories_in_memory_are_separate(open_memory):
    one, other = open_memory(":memory:"), open_memory(":memory:")
    one.ingest(BAKERY)
    assert one.search("yeast")
    assert other.search("yeast") == []


def test_a_namespace_sees_nothing_of_another(open_memory):
    ours, theirs = open_memory(namespace="ours"), open_memory(namespace="theirs")
    theirs.offload(survey("gannet"), source="secret")
    theirs.flush()
    (hit,) = theirs.search("gannet", k=1)
    assert ours.search("gannet") == []
    assert ours.search("gannet", where={"source": "secret"}, include_closed=True) == []
    for name in ("secret", "S1", "R1", hit.quote.capture):
        with pytest.raises(NotFoundError):
            ours.read(name)
    with pytest.raises(NotFoundError):
        ours.remember("Gannets dive.", replaces=hit.id)
    assert ours.remember("Gannets dive.").label == "S1"


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"source": "a"}, "a"),
        ({"source": ["a", "c"]}, "ac"),
        ({"source": []}, ""),
        ({"date": "2024-02-01"}, "b"),
        ({"date": {"gte": date(2024, 2, 1)}}, "bc"),
        ({"date": {"gt": "2024-02-01"}}, "c"),
        ({"date": {"lte": "2024-02-01"}}, "ab"),
        ({"date": {"gte": "2024-01-02", "lt": datetime(2024, 3, 1, tzinfo=UTC)}}, "b"),
        ({"stars": 1}, "a"),
        ({"stars": {"gte": 2}}, "b"),
        ({"stars": "3"}, "c"),
        ({"draft": True}, "b"),
        ({"draft": 1}, ""),
        ({"tags": "red"}, "ab"),
        ({"tags": ["blue", "green"], "stars": 1}, "a"),
        ({"owner.name": "Ada"}, "c"),
        ({"metadata": {"source": "wire"}}, "c"),
        ({"missing": 1}, ""),
    ],
)
def test_where_filters(memory, where, expected):
    details = {
        "a": ("2024-01-01", {"stars": 1, "tags": ["red", "blue"]}),
        "b": ("2024-02-01T15:00", {"stars": 2.5, "tags": ["red"], "draft": True}),
        "c": ("2024-03-01", {"stars": "3", "owner": {"name": "Ada"}, "source": "wire"}),
    }
    for name, (day, metadata) in details.items():
        memory.remember(f"Ferry {name} sails at noon.", name, date=day, metadata=metadata)
    assert sorted(hit.source for hit in memory.search("ferry", where=where)) == list(expected)
    assert sorted(hit.source for hit in memory.recall("ferry", where=where).hits) == list(expected)


def test_a_filter_finds_a_poor_match_among_many_good_ones(memory):
    memory.ingest(survey("puffin", 150), source="birds")
    memory.remember("Rye dough is sticky.", "bread")
    assert texts(memory.search("nesting pairs", where={"source": "bread"})) == [
        "Rye dough is sticky."
    ]


def test_the_same_content_is_embedded_once(memory, embedder):
    first = memory.ingest(LIGHTHOUSE, source="a")
    embedded = len(embedder.embedded)
    again = memory.ingest(LIGHTHOUSE, source="a")
    memory.ingest(LIGHTHOUSE, source="mirror")
    assert (first.stored, again.stored, again.merged) == (6, 0, 6)
    assert len(embedder.embedded) == embedded == 6
    memory.ingest(LIGHTHOUSE + " A radio was fitted in 1960.", source="a")
    assert embedder.embedded[embedded:] == ["A radio was fitted in 1960."]


def test_the_end_of_a_very_long_fact_counts(memory):
    padding = "The committee met again and took note of the minutes, " * 30
    ending = "and a volcano erupted, burying the village in lava and ash, " * 20
    plain, explosive = memory.remember(padding + "and left."), memory.remember(padding + ending)
    similarity = {hit.id: hit.similarity for hit in memory.search("volcanic eruption")}
    assert similarity[explosive.id] > similarity[plain.id] + 0.15


def test_a_string_is_never_taken_for_a_path(memory, tmp_path):
    (tmp_path / "private.txt").write_text("Hidden words.")
    memory.ingest(str(tmp_path / "private.txt"))
    assert "Hidden" not in " ".join(texts(all_facts(memory)))


def test_pages_add_up_to_the_source(memory):
    text = survey("tern")
    memory.ingest(text, source="terns")
    pages = [memory.read("terns", budget=90)]
    while pages[-1].next_offset is not None:
        pages.append(memory.read("terns", offset=pages[-1].next_offset, budget=90))
    assert "".join(page.text for page in pages) == text == memory.read("S1").text
    assert len(pages) > 5
    assert all(memory.count_tokens(page.text) <= 90 for page in pages)


def test_read_gives_the_newest_whole_capture_or_else_the_partial_ones(memory):
    memory.ingest("First snippet.", source="page", whole=False)
    memory.ingest("Second snippet.", source="page", whole=False)
    memory.remember("My own remark.", "page")
    assert memory.read("page").text == "First snippet.\n\nSecond snippet."
    memory.ingest("<p>The <b>whole</b> page.</p>", source="page")
    assert memory.read("page").text == "The whole page."
    assert memory.read("page", raw=True).text == "<p>The <b>whole</b> page.</p>"


BAD_CALLS = {
    "empty fact": lambda m, _: m.remember("  "),
    "fact that is not text": lambda m, _: m.remember(7),
    "huge fact": lambda m, _: m.remember("word " * 3000),
    "unknown kind": lambda m, _: m.remember("A.", kind="rumour"),
    "importance": lambda m, _: m.remember("A.", importance=7),
    "ambiguous date": lambda m, _: m.remember("A.", date="01/02/2024"),
    "partial date": lambda m, _: m.remember("A.", date="May"),
    "metadata": lambda m, _: m.remember("A.", metadata={"x": object()}),
    "unknown fact": lambda m, _: m.remember("A.", replaces="0" * 16),
    "empty content": lambda m, _: m.ingest(""),
    "no content": lambda m, _: m.ingest(None),
    "empty list": lambda m, _: m.ingest([]),
    "page without text": lambda m, _: m.ingest("<html><script>go()</script></html>"),
    "missing file": lambda m, folder: m.ingest(folder / "missing.txt"),
    "folder": lambda m, folder: m.ingest(folder),
    "binary": lambda m, _: m.ingest(bytes(range(256)) * 20),
    "damaged PDF": lambda m, _: m.ingest(b"%PDF-1.4 nothing more"),
    "empty query": lambda m, _: m.search(""),
    "k": lambda m, _: m.search("a", k=0),
    "negative budget": lambda m, _: m.recall("a", budget=-1),
    "where": lambda m, _: m.search("a", where={"date": {"after": "2024-01-01"}}),
    "offset": lambda m, _: m.read("S1", offset=10**6),
    "offload budget": lambda m, _: m.offload("text", budget=-5),
    "history": lambda m, _: m.purge("not a list"),
}


@pytest.mark.parametrize("call", BAD_CALLS.values(), ids=BAD_CALLS)
def test_bad_input_gets_one_sentence_and_changes_nothing(memory, store, tmp_path, call):
    memory.ingest(BAKERY)
    before = records(store)
    with pytest.raises(InputError) as refusal:
        call(memory, tmp_path)
    assert "\n" not in str(refusal.value)
    assert records(store) == before


@pytest.mark.parametrize(
    "options",
    [
        {"backend": "pinecone"},
        {"quantization": "3bit"},
        {"tokenizer": "x"},
        {"weights": {"luck": 1}},
        {"extractor": "gpt"},
        {"embedder": 3},
        {"namespace": ""},
    ],
)
def test_a_bad_setting_makes_no_store(store, options):
    with pytest.raises(SemmemError):
        AgentMemory(store, **options)
    assert is_untouched(store)


@pytest.mark.parametrize(
    ("module", "argument", "extra"),
    [
        ("chromadb", "backend='chroma'", "chroma"),
        ("sentence_transformers", "embedder='intfloat/e5-small-v2'", "sentence-transformers"),
        ("openai", "extractor='openai:gpt-6-luna'", "openai"),
    ],
)
def test_a_missing_extra_is_named(store, module, argument, extra):
    program = f"import sys, semmem; sys.modules[{module!r}] = None; "
    program += f"semmem.AgentMemory(sys.argv[1], {argument})"
    assert f"needs the '{extra}' extra" in run_python("-c", program, store).stderr
    assert is_untouched(store)


def test_settings_come_from_the_store_and_a_conflict_is_refused(open_memory, embedder):
    with open_memory(quantization="int8") as memory:
        memory.ingest(BAKERY)
    assert open_memory().stats().quantization == "int8"
    with pytest.raises(ConfigurationError, match="semmem reindex --quantization 1bit"):
        open_memory(quantization="1bit")
    other = type(embedder)()
    other.name = "same-size-model"
    with pytest.raises(ConfigurationError, match=r"MiniLM.*same-size-model.*semmem reindex"):
        open_memory(embedder=other)


def test_a_failed_embedding_loses_nothing(memory, embedder):
    embedder.failure = RuntimeError("out of memory")
    with pytest.raises(ModelError, match=r"out of memory.*is stored"):
        memory.ingest(BAKERY, source="bread")
    assert memory.recall("rye dough").pending == 1
    assert memory.search("rye")[0].text.startswith("Rye dough")
    with pytest.raises(ModelError):
        memory.flush()
    embedder.failure = None
    memory.flush()
    assert memory.stats().pending == 0
    assert memory.search("rye")[0].similarity > 0.3


def test_a_closed_memory_says_so_and_leaves_others_open(open_memory):
    one, other = open_memory(), open_memory()
    one.close()
    one.close()
    with pytest.raises(StoreError, match="closed"):
        one.search("anything")
    assert other.remember("Still here.").text == "Still here."


def test_importing_loads_no_engine_and_writes_nothing(tmp_path):
    heavy = ["qdrant_edge", "chromadb", "onnxruntime", "torch", "openai", "splintr", "trafilatura"]
    program = f"import sys, semmem; print([m for m in {heavy} if m in sys.modules])"
    result = run_python("-c", program, cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert result.stdout.strip() == "[]"
    assert list(Path(tmp_path).iterdir()) == []


def test_a_path_or_flag_that_cannot_be_used_is_an_input_error(memory, tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    for attempt in (
        lambda: memory.ingest(tmp_path / "a\0b"),
        lambda: memory.ingest(loop),
        lambda: memory.read(loop),
        lambda: memory.ingest("Gulls nest here.", whole="no"),
        lambda: memory.export(io.BytesIO()),
        lambda: memory.import_from(None),
        lambda: memory.backup("a\0b"),
    ):
        with pytest.raises(InputError):
            attempt()


def test_a_path_may_start_at_the_home_folder(memory, tmp_path, monkeypatch):
    (tmp_path / "gulls.txt").write_text("Gulls nest here.")
    monkeypatch.setenv("HOME", str(tmp_path))
    memory.ingest(Path("~/gulls.txt"))
    assert memory.read(tmp_path / "gulls.txt").text == "Gulls nest here."


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"kind": "rule"}, ["Always take the ferry."]),
        ({"kind": ["rule", "event"]}, ["Always take the ferry.", "I took the ferry."]),
        ({"speaker": "Ines", "kind": "fact"}, ["The ferry is late."]),
        ({"importance": {"gt": 0.5}}, ["I took the ferry."]),
        ({"origin": "note", "source": "chat"}, []),
        ({"title": "Crossing", "label": "S1", "kind": "rule"}, ["Always take the ferry."]),
    ],
)
def test_where_filters_by_a_facts_own_fields(memory, where, expected):
    said = {"role": "user", "name": "Ines", "content": "The ferry is late. Always take the ferry."}
    memory.ingest([said], source="chat", title="Crossing")
    memory.remember("I took the ferry.", kind="event", importance=0.9)
    assert sorted(texts(memory.search("ferry", where=where))) == expected


def test_metadata_keeps_a_name_that_is_also_a_field(memory):
    memory.remember("The ferry is late.", metadata={"kind": "rule"})
    memory.remember("Always take the ferry.", kind="rule")
    assert texts(memory.search("ferry", where={"kind": "rule"})) == ["The ferry is late."]


def test_nameless_results_never_share_a_source(memory):
    # The hashes of these two agree in their first 31 bits.
    for text in ("Result number 40845 was found.", "Result number 69018 was found."):
        memory.ingest(text)
    assert (memory.stats().sources, memory.stats().closed) == (2, 0)


@pytest.mark.parametrize("argument", [lambda n: {"filter": n}, lambda n: "x" * 200 + str(n)])
def test_different_calls_of_a_tool_never_share_a_source(memory, argument):
    answers = iter([LIGHTHOUSE, BAKERY])
    look_up = memory.offloaded(whole=True)(lambda what: next(answers))
    for number in range(2):
        look_up(argument(number))
    assert (memory.stats().sources, memory.stats().closed) == (2, 0)


def nested(depth):
    return json.loads('{"a": ' * depth + "1" + "}" * depth)


def test_deep_metadata_and_arguments_are_no_crash(memory):
    with pytest.raises(InputError, match="deep"):
        memory.remember("A.", metadata=nested(900))
    call = {"id": "1", "function": {"name": "web", "arguments": json.dumps(nested(900))}}
    history = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": survey("auk", 9)},
    ]
    assert "stored as R1" in memory.purge(history, keep=0)[1]["content"]


TOO_LARGE = """
import io, resource, sys, zipfile, docx, semmem
def bomb():
    docx.Document().save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(out := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            with new.open(name, "w") as part:
                head, body, tail = old.read(name).partition(b"<w:body>")
                part.write(head + body)
                for _ in range(190 * bool(body)):
                    part.write(b"<w:p><w:r><w:t>Gulls nest.</w:t></w:r></w:p>" * 22_700)
                part.write(tail)
    return out.getvalue()
content = eval(sys.argv[1])
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    semmem.AgentMemory(":memory:").ingest(content)
except semmem.InputError as error:
    # Not ru_maxrss, which a process inherits from its parent.
    peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
    print(error, int(peak) < 600_000)
"""


@pytest.mark.parametrize(
    "content",
    ["'Gulls nest. ' * 2_000_001", "'<p>Gulls</p>' * 2_000_001", "bomb()"],
    ids=["sentences", "paragraphs", "docx"],
)
def test_what_is_too_large_is_refused_before_it_is_read(content):
    assert run_python("-c", TOO_LARGE, content).stdout.endswith("split it. True\n")


def test_a_search_imports_no_reader_and_no_upkeep(memory, store):
    memory.remember("Terns nest on the skerry.")
    memory.close()
    program = "import sys, semmem; semmem.AgentMemory(sys.argv[1]).search('terns'); "
    loaded = run_python("-c", f"{program}print(*sys.modules)", store, check=True).stdout.split()
    unneeded = ("semmem.ingest.readers", "semmem.context", "semmem.upkeep", "semmem.admin")
    unneeded += ("semmem.tables", "splintr")
    assert "semmem.retrieve.search" in loaded
    assert [name for name in loaded if name.startswith(unneeded)] == []
