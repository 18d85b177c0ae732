"""Whatever a tool, a history or a model gives, the only error is a `SemmemError`."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import fuzz
from semmem import AgentMemory, SemmemError
from semmem.checks import storable
from semmem.ingest.distil import extract as distilling
from semmem.ingest.distil.verify import Passage, grounded
from semmem.models.chat import Reply
from semmem.research import prompts as asking
from semmem.research.citations import checked_claims
from semmem.research.excerpts import excerpts_of
from semmem.store.tables import occurrences
from semmem.upkeep import consolidation
from tests.support import LIGHTHOUSE, ROOT, ConstantEmbedder, pdf_of, survey, word_file

KEYS = """role type content text id call_id tool_call_id tool_use_id tool_calls function name input
arguments output source data url title date snippet results status citations cache_control speaker
function_call facts quote kind importance names queries summary password query offset"""
WORDS = """user assistant tool system text tool_result tool_use function_call function_call_output
reasoning thinking document search_result web_search_tool_result image running https://a.example
[S1] [R1] S1 R1 topic: \n \n\n " ' , ; { } [ ] <p> <table><tr><td> </p> # | --- ``` \\ \x00 \ud800
password: 1871 -5% 1e999 § > █ \x1b[2J sep=; \t"""
PIECES = [*WORDS.replace("\n[", " [").split(" "), " ", "lit in 1871", "[semmem: ", LIGHTHOUSE]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)
KEY = st.sampled_from(KEYS.split())
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(PIECES) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEY | TEXT, inner, max_size=4),
    max_leaves=12,
)
TYPED = st.builds(
    lambda known, more: more | known,
    st.dictionaries(st.sampled_from(["role", "type"]), st.sampled_from(PIECES[:15]), min_size=1),
    st.dictionaries(KEY, DATA, max_size=3),
)
MESSAGE = TYPED | st.builds(
    lambda m, parts: m | {"content": parts}, TYPED, st.lists(TYPED, max_size=3)
)
OPENINGS = st.sampled_from([b"", b"%PDF-", b"PK\x03\x04", b"\x1f\x8b\x08", b"\xff\xfe", b"<html>"])
BYTES = st.builds(bytes.__add__, OPENINGS, st.binary(max_size=60))

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
many = settings(max_examples=200)


@pytest.fixture(scope="module")
def memory():
    with AgentMemory(":memory:", embedder=ConstantEmbedder()) as opened:
        opened.ingest(LIGHTHOUSE)
        yield opened


@many
@given(st.lists(MESSAGE, max_size=5) | DATA, st.none() | st.integers(0, 300))
def test_message_lists(memory, messages, budget):
    with suppress(SemmemError):
        purged = memory.purge(messages, keep=0, budget=budget)
        assert len(purged) == len(messages) or budget is not None or "thinking" in str(messages)
    with suppress(SemmemError):
        for source in memory.ingest(messages).sources:
            assert memory.read(source, raw=True).text.strip()


@many
@given(DATA | TEXT | BYTES, st.sampled_from([None, "a.csv", "https://a.example"]))
def test_tool_results(memory, result, source):
    with suppress(SemmemError):
        digest = memory.offload(result, source=source, query="lit", budget=150)
        assert memory.count_tokens(digest) <= 150


@many
@given(st.sampled_from(["remember", "search", "read", "query", "forget"]) | TEXT, DATA)
def test_tool_calls_raise_nothing_at_all(memory, name, arguments):
    assert memory.tools().call(name, arguments).startswith("[")


@many
@given(TEXT, st.lists(st.dictionaries(KEY, DATA) | DATA, max_size=3), st.integers(1, 400))
def test_models_replies(memory, prose, items, length):
    with memory._scope.read() as sql:
        passage = Passage(LIGHTHOUSE, 0, occurrences.of_capture(sql, 1), "")
    items += [{"quote": "lit in 1871", "text": prose} | i for i in items if isinstance(i, dict)]
    prose = storable(prose)  # as `ChatModel` hands it on
    reply = Reply(prose + json.dumps({"facts": items, "queries": items, "name": prose})[:length])
    for parse in (distilling._facts, asking.parse_queries, consolidation._name_and_summary):
        with suppress(SemmemError):
            parse(reply)
    for fact in filter(None, (grounded(item, passage) for item in items)):
        assert fact.quote in LIGHTHOUSE
        assert 0 <= fact.importance <= 1
    excerpts = excerpts_of(memory.search("lit"), 1)
    claims = checked_claims(f"{prose}\nIt had 4321 lamps [S99999].", excerpts, "When?")
    flags = [flag for claim in claims for flag in claim.flags]
    assert {"S99999", "4321"} <= {flag.detail for flag in flags}
    assert not any("[S99999]" in str(flag) for flag in flags)


def test_shuffled_and_cut_documents_are_stored_or_refused():
    pages = sorted((ROOT / "docs").glob("*.md"))
    samples = [fuzz.Sample(page.name, page.read_text(encoding="utf-8")) for page in pages]
    records = [{"id": n, "state": "failed", "notes": [{"text": LIGHTHOUSE}]} for n in range(9)]
    samples += [
        fuzz.Sample("fuzz.py", Path(fuzz.__file__).read_text(encoding="utf-8")),
        fuzz.Sample("records.json", json.dumps({"total": 9, "items": records})),
        fuzz.Sample(
            "tides.md",
            "# Tides\n\n| Port | Metres |\n|---|---|\n| Varde | 3 |\n\n" + survey("terns"),
        ),
        fuzz.Sample("a.pdf", pdf_of(f"# Varde\n{LIGHTHOUSE}")),
        fuzz.Sample("a.docx", word_file(lambda document: document.add_paragraph(LIGHTHOUSE))),
    ]
    outcomes = Counter(outcome for _, outcome in fuzz.outcomes(samples, 0, range(60)))
    assert outcomes.keys() <= {"stored", "refused"}
    assert outcomes["stored"] > 30
