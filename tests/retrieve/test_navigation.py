"""Reaching anything in one call: within a source, literally, at a place, or by row and column."""

import json
import re

import pytest

from semmem import InputError, NotFoundError
from tests.support import BAKERY, LIGHTHOUSE, ConstantEmbedder, pdf_of, survey, texts

pytestmark = pytest.mark.both_record_stores

JOBS = [
    {"id": f"j{n}", "state": "failed" if n % 5 == 0 else "done", "cost": {"net": n * 25}}
    | {"day": f"2024-05-{n % 28 + 1:02}"}
    for n in range(100)
]
ERRORS = "\n\n".join(f"class Fault{n}(Exception):\n    code = {n}" for n in range(28))


@pytest.fixture
def quick(open_memory):
    return open_memory(embedder=ConstantEmbedder())


def test_a_search_can_be_held_to_a_source_a_label_or_a_handle(memory):
    memory.offload(f"{BAKERY} The harbour has a lamp.", source="bread")
    memory.ingest(LIGHTHOUSE, source="varde")
    for name in ("bread", "S1", "R1"):
        assert {hit.source for hit in memory.search("lamp", source=name)} == {"bread"}
    assert memory.search("lamp", source="S1", where={"source": "varde"}) == []
    with pytest.raises(NotFoundError):
        memory.recall("lamp", source="R9")


def test_a_handle_of_another_namespace_finds_nothing(open_memory):
    open_memory(namespace="a").offload(LIGHTHOUSE)
    other = open_memory(namespace="b")
    assert other.search("lamp", exact=True) == []
    for name in ("R1", "S1", "capture:1"):
        with pytest.raises(NotFoundError):
            other.search("lamp", source=name, exact=True)


def test_a_label_names_a_source_of_its_own_namespace(open_memory):
    memories = {name: open_memory(namespace=name) for name in ("a", "b")}
    for name, memory in memories.items():
        memory.ingest(f"The lamp of {name} is lit.", source=f"notes of {name}")
    for name, memory in memories.items():
        assert texts(memory.search("lamp", source="S1")) == [f"The lamp of {name} is lit."]
        assert f"The lamp of {name} is lit." in str(memory.read("S1"))


def test_exact_matches_are_literal_in_order_and_counted(quick):
    quick.ingest("A.b is one. Axb is not. So is a.B here. Ärzte agree.", source="a")
    assert texts(quick.search("a.b", exact=True)) == ["A.b is one.", "So is a.B here."]
    assert texts(quick.search("ärzte", exact=True)) == ["Ärzte agree."]
    assert quick.recall("zebra", exact=True).text == "[semmem: 0 of 0 matches]"
    quick.ingest("Nothing is left.", source="a")
    assert quick.search("a.b", exact=True) == []
    assert "outdated" in quick.recall("a.b", exact=True, include_closed=True).text
    with pytest.raises(InputError, match="exact"):
        quick.search("a.b", offset=1)


def test_following_the_footer_gives_every_match_once(quick):
    quick.ingest(ERRORS, source="faults.py")
    tools, seen, offset = quick.tools(budget=100), [], [0]
    while offset:
        reply = tools.call("search", {"query": "(exception)", "exact": True, "offset": offset[0]})
        found = re.findall(r"Fault(\d+)", reply)
        assert f"{len(found)} of 28 matches" in reply
        assert quick.ingest(reply).stored == 0
        seen, offset = seen + found, re.findall(r"offset=(\d+)", reply)
    assert seen == [*map(str, range(28))]


def test_a_match_in_a_line_too_long_for_the_budget_is_shown_cut(quick):
    quick.ingest("x=1; " * 100 + "needle; " + "y=2; " * 100, source="min.log")
    text = quick.recall("needle", exact=True, budget=70).text
    assert re.search(r"\n….*needle.*…\n```\n\[semmem: 1 of 1 matches]", text)


@pytest.mark.parametrize(
    ("name", "content", "query", "word", "total"),
    [
        ("jobs.json", json.dumps(JOBS), "failed", "failed", 20),
        ("faults.py", ERRORS, "list all exception classes", "class", 28),
    ],
    ids=["rows", "classes"],
)
def test_a_partial_list_gives_its_count_and_the_call_for_the_rest(
    memory, name, content, query, word, total
):
    memory.ingest(content, source=name)
    text = memory.recall(query, budget=150).text
    told = re.search(rf'(\d+) of {total} with "{word}" shown.*exact=true and source=S1', text)
    assert int(told[1]) == text.count(word) - 1
    assert f"of {total} matches" in memory.recall(word, exact=True, source="S1").text
    assert memory.ingest(text).stored == 0


@pytest.mark.parametrize(
    ("name", "content", "at", "start"),
    [
        ("a.md", "# T\n\nSee Costs below.\n\n## Costs\n\nFew.", "costs", "Costs\n\nFew."),
        ("a.md", f"# T\n\n{survey('auk')}", "CLIFF number 41", "Survey auk counted 141"),
        ("a.md", f"# T\n\n\n\n{survey('auk')}", "line 9", "Survey auk counted 102"),
        ("a.pdf", pdf_of("One is here.", "Two is here."), "p. 2", "Two is"),
        ("a.py", ERRORS, "line 5", "    code = 1\n"),
        ("a.py", f"x = Fault3()\n{ERRORS}", "Fault3", "class Fault3("),
        ("a.json", '{"a": [{"x": 1}], "parts": [{"y": 2}]}', "parts", "y: 2"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_reading_starts_at_a_place(quick, name, content, at, start):
    quick.ingest(content, source=name)
    assert quick.read(name, at=at).text.startswith(start)
    with pytest.raises(NotFoundError, match="was not found"):
        quick.read(name, at="zebra")


def test_raw_text_is_read_at_a_place_with_its_line_numbers(quick):
    quick.ingest("<html>\n<p>One.</p>\n<a href='x.pdf'>Two</a>\n</html>", source="page")
    reply = quick.tools().call("read", {"source": "S1", "raw": True, "at": "href"})
    assert reply == "[S1] page\n§ lines 3-4\n```\n<a href='x.pdf'>Two</a>\n</html>\n```"
    assert quick.ingest(reply).stored == 0


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("state=failed", 20),
        ("STATE = 'Failed' and net >= 1,000", 12),
        ("state != done; cost.net < 125.5", 2),
        ("day>=2024-05-27, day<2024-05-28", 3),
        ({"id": ["j1", "j2"], "cost": {"gt": 25}}, 1),
        ("state=lost", 0),
    ],
)
def test_rows_are_picked_and_counted(quick, rows, count):
    quick.ingest(JOBS, source="jobs")
    page = quick.read("jobs", rows=rows, columns=["id"])
    assert page.matches == count == len(re.findall(r"j\d+", page.text))
    assert "2024" not in page.text


def test_picked_rows_come_a_page_at_a_time(quick):
    quick.offload(JOBS)
    tools, seen, offset = quick.tools(budget=90), [], [0]
    while offset:
        asked = {"source": "R1", "rows": "state=failed", "columns": "id, net", "offset": offset[0]}
        reply = tools.call("read", asked)
        assert "20 row(s) match" in reply
        assert quick.ingest(reply).stored == 0
        seen += re.findall(r"\| j(\d+) \| (\d+) \|", reply)
        offset = re.findall(r"offset (\d+)", reply)
    assert seen == [(str(n), str(n * 25)) for n in range(0, 100, 5)]


@pytest.mark.parametrize(
    ("asked", "advice"),
    [
        ({"columns": "price"}, "no column 'price' there. Its columns: id, state, cost_net, day"),
        ({"rows": "failed"}, "rows takes tests such as"),
        ({"rows": "id=1", "raw": True}, "cannot be used with"),
        ({"rows": "id=1", "source": "bread"}, "holds no table"),
    ],
)
def test_a_bad_pick_says_how_to_mend_it(quick, asked, advice):
    quick.ingest(JOBS, source="jobs")
    quick.ingest(BAKERY, source="bread")
    assert advice in quick.tools().call("read", {"source": "jobs"} | asked)


def test_the_command_navigates_too(semmem, tmp_path):
    (path := tmp_path / "jobs.json").write_text(json.dumps(JOBS[:12]))
    semmem("ingest", path)
    assert "3 of 3 matches" in semmem("recall", "failed", "--exact", "--source", path).out
    assert semmem("read", "S1", "--rows", "state=failed", "--json").json["matches"] == 3
    assert semmem("read", "S1", "--at", "j11").out.startswith("id: j11")


@pytest.mark.parametrize("api", ["openai", "responses", "anthropic"])
def test_the_definitions_of_the_tools_stay_small(quick, api):
    assert quick.count_tokens(json.dumps(quick.tools(roots=["/"]).schemas(api))) < 1000


def test_amounts_with_a_unit_are_compared_as_numbers_but_never_across_units(memory):
    memory.ingest("berth,depth,load\nA,12 m,5 kg\nB,8 m,300 g\nC,100m,2 kg\n", source="berths.csv")
    assert memory.read("berths.csv", rows="depth<9").matches == 1
    assert memory.read("berths.csv", rows="depth>9 m").matches == 2
    for rows, cause in (("load>4", "'300 g' .* another unit"), ("depth>9 ft", "across units")):
        with pytest.raises(InputError, match=cause):
            memory.read("berths.csv", rows=rows)
