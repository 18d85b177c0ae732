import json

import pytest

from semmem import InputError, StoreError
from tests.support import LIGHTHOUSE, survey

pytestmark = pytest.mark.both_record_stores


def test_the_functions_remember_search_and_read(memory):
    remember, search, read, query, forget = memory.tools().functions
    memory.ingest(LIGHTHOUSE, source="varde")
    assert remember("The reef is dangerous.", "S1") == "[semmem: remembered as N1 under S1]"
    assert "note N1: The reef is dangerous." in search("reef")
    assert read("varde").startswith("[S1] varde\n> The Varde lighthouse")
    assert "| 3 |" in query("SELECT count(*) FROM S1_lines")
    assert "closed N1" in forget("N1")


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
def test_schemas_are_strict(memory, api):
    schemas = [each.get("function", each) for each in memory.tools(prefix="memory_").schemas(api)]
    assert [each["name"] for each in schemas] == [
        f"memory_{name}" for name in ("remember", "search", "read", "query", "forget")
    ]
    for schema in schemas:
        parameters = schema["input_schema" if api == "anthropic" else "parameters"]
        assert schema["strict"] is True
        assert parameters["additionalProperties"] is False
        assert parameters["required"] == list(parameters["properties"])


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("find", {}, "use one of remember, search, read"),
        ("search", "{broken", "not valid JSON; call search with"),
        ("search", "[1]", "not an object"),
        ("search", {}, "query is required"),
        ("search", {"query": 4}, "query must be a JSON string"),
        ("search", {"query": "x", "namespace": "other"}, "Unknown argument 'namespace'"),
        ("read", {"source": "R9"}, "do not try it again"),
        ("read", {"source": "S1", "offset": -1}, "0 or more"),
        ("remember", {"text": " "}, "give some text"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(memory, name, arguments, advice):
    assert advice in memory.tools().call(name, arguments)


@pytest.mark.parametrize("budget", [40, 100, 300])
def test_every_reply_is_budgeted(memory, budget):
    memory.ingest(survey("eider"), source="eiders")
    tools = memory.tools(budget=budget)
    for name, arguments in [
        ("search", {"query": "nesting", "include_outdated": None}),
        ("read", {"source": "eiders", "offset": None}),
        ("read", {"source": "missing " * 200}),
    ]:
        assert 0 < memory.count_tokens(tools.call(name, json.dumps(arguments))) <= budget


def test_a_page_says_where_to_continue(memory):
    memory.ingest(survey("eider"), source="eiders")
    tools = memory.tools(budget=100)
    offset = int(tools.call("read", {"source": "S1"}).rpartition("offset ")[2].rstrip("]"))
    assert "cliff number 0 " not in tools.call("read", {"source": "S1", "offset": offset})


def test_the_callers_mistakes_and_store_failures_are_raised(memory):
    with pytest.raises(InputError):
        memory.tools().schemas("gemini")
    tools = memory.tools()
    memory.close()
    with pytest.raises(StoreError):
        tools.call("search", {"query": "x"})


@pytest.mark.parametrize("nothing", ["null", "None", "", " undefined "])
def test_a_null_written_as_text_is_no_key(memory, nothing):
    for text in ("Gulls nest here.", "Terns nest there."):
        memory.tools().call("remember", {"text": text, "key": nothing, "source": nothing})
    assert [(hit.key, hit.source) for hit in memory.search("nest")] == [(None, "notes")] * 2


@pytest.mark.parametrize("word", ["undefined", "null", "None"])
def test_a_word_for_null_can_be_searched_for(memory, word):
    memory.offload(f"width is 3\nheight is {word}\n", source="log")
    memory.remember("Gulls nest here.", date="2020-05-04")
    call = memory.tools().call
    for how in ({}, {"exact": True}, {"exact": True, "since": "2020-01-01"}):
        assert f"height is {word}" in call("search", {"query": word, **how})
    assert "Gulls" in call("search", {"query": word, "until": "2020-12-31"})
    assert "query is required" in call("search", {"query": " "})


@pytest.mark.parametrize("cited", ["S1", "R1"])
def test_a_note_cites_a_result_by_its_label_or_handle_without_reading_it_back(memory, cited):
    memory.offload(LIGHTHOUSE, source="guide")
    reply = memory.tools().call("remember", {"text": "The reef is basalt.", "source": cited})
    assert reply == "[semmem: remembered as N1 under S1]"
    assert memory.stats().tokens_read_back == 0


def test_a_note_cannot_cite_a_result_with_several_sources(memory):
    hits = [{"url": f"https://{name}.example", "content": LIGHTHOUSE} for name in "ab"]
    memory.offload(hits)
    reply = memory.tools().call("remember", {"text": "The reef is basalt.", "source": "R1"})
    assert "R1 has 2 sources" in reply


def test_numbers_and_booleans_written_as_text_are_understood(memory):
    memory.ingest("Gulls nest on Sula. Terns do not.", source="birds")
    tools = memory.tools()
    for offset in ("19", 19.0):
        assert tools.call("read", {"source": "S1", "offset": offset}).endswith(" Terns do not.")
    assert "Gulls" in tools.call("search", {"query": "gulls", "include_outdated": "false"})
