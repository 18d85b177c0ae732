"""`regex=` and `context=` agree with grep, and `exact` sees JSON as it came."""

import json
import random
import re
import subprocess

import pytest

from semmem import InputError, limits, present
from tests.support import LIGHTHOUSE, ConstantEmbedder


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


def numbered_lines(text):
    runs = (run for part in present.parse(text)[:-1] for run in part.runs)
    return [f"{run.line + n}:{line}" for run in runs for n, line in enumerate(run.text.split("\n"))]


@pytest.mark.parametrize("context", [0, 2])
@pytest.mark.parametrize("pattern", ["ERROR|WARN", " [[:digit:]]{3} ms$", r"\<job 1[0-9]\>", "^$"])
def test_the_lines_and_their_count_are_those_of_grep(memory, pattern, context):
    rng = random.Random(0)
    levels = ["INFO"] * 9 + ["WARN", "ERROR", "error"]
    lines = [
        f"10:00:00 {rng.choice(levels)} job {n} in {rng.randint(1, 110)} ms" for n in range(150)
    ]
    log = "\n".join([*lines[:70], "", *lines[70:]]) + "\n"
    memory.offload(log, source="app.log")

    def grep(*flags):
        command = ["grep", "-E", *flags, pattern]
        return subprocess.run(command, input=log, capture_output=True, text=True, check=True).stdout

    found = memory.recall(pattern, regex=True, context=context, budget=9000)
    expected = re.findall(r"^(\d+)[:-](.*)", grep("-n", f"-C{context}"), re.MULTILINE)
    assert numbered_lines(found.text) == [":".join(each) for each in expected]
    count = int(grep("-c"))
    assert found.text.endswith(f"[semmem: {count} of {count} matches]")
    assert f" of {count} matches" in memory.recall(regex=pattern, budget=60).text
    assert memory.ingest(found.text).stored == 0


@pytest.mark.parametrize("layout", [{"indent": 2}, {}, {"separators": (",", ":")}])
def test_exact_finds_every_match_in_json_as_it_came(memory, layout):
    orders = [{"id": f"A{n}", "status": "sent" if n % 5 else "pending"} for n in range(60)]
    memory.offload(json.dumps(orders, **layout))
    found = memory.recall('"status": "pending"', exact=True, budget=120)
    shown = int(re.search(r"(\d+) of 12 matches", found.text)[1])
    pending = [f"id: A{n}; status: pending" for n in range(0, 60, 5)]
    assert [hit.text for hit in found.hits] == pending[:shown]
    assert [hit.text for hit in memory.search('"status": "pending"', 99, exact=True)] == pending
    assert memory.ingest(found.text).stored == 0


def test_a_pattern_in_a_document_matches_its_clean_text(memory):
    memory.ingest(f"<html><p>{LIGHTHOUSE.replace('first', '<b>first</b>')}</p></html>")
    assert [hit.text for hit in memory.search(r"first lit in \d+", regex=True)] == [
        "It was first lit in 1871."
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("(a+)+$", "was stopped"), *((each, "not valid") for each in ("(", "(?a)(?u)", "[:digit:]"))],
)
def test_a_bad_pattern_is_an_error_that_says_so(memory, monkeypatch, pattern, message):
    monkeypatch.setattr(limits, "QUERY_SECONDS", 2)
    memory.offload("a" * 60 + "!", source="a.log")
    with pytest.raises(InputError, match=message):
        memory.recall(pattern, regex=True)


def test_exact_sees_through_jsons_escapes_but_takes_csv_as_it_is(memory):
    memory.offload(json.dumps([{"who": "Zoë", "n": n} for n in range(7)], indent=1))
    assert "7 of 7 matches" in memory.recall('"who": "Zoë"', exact=True).text
    memory.ingest('a,b,c\nx,1,y\n"x, 1",2,x\n1,3,z\n', source="a.csv")
    assert "1 of 1 matches" in memory.recall("x,1", exact=True).text


def count(memory, query, **how):
    return int(re.search(r"\d+ of (\d+) matches", memory.recall(query, **how).text)[1])


@pytest.mark.parametrize("context", [0, 1])
@pytest.mark.parametrize("query", [" 500 ", "500 ", " 500", "ms 10:00:01", "get  /a"])
def test_exact_minds_spaces_at_its_ends_and_stays_in_a_logs_line(memory, query, context):
    lines = [f"10:00:01 GET /a {code} 1500 ms" for code in (200, 500, 5001, 404)] * 3
    memory.offload("\n".join(lines), source="access.log")
    expected = sum(query.replace("  ", " ") in line.lower() for line in lines)
    assert count(memory, query, exact=True, context=context) == expected


def test_exact_finds_what_only_the_raw_text_has(memory):
    boats = [{"name": f"B{n}", "skipper": None if n else "nullius"} for n in range(9)]
    memory.offload(json.dumps({"moorings": boats}, indent=1))
    memory.ingest("boat,remarks,tons\nAuk,,4\nTern,,9\n", source="a.csv")
    assert [count(memory, q, exact=True) for q in ("null", "moorings", "remarks")] == [9, 1, 1]
    memory.forget(memory.search("Tern", exact=True)[0])
    assert count(memory, "Tern", exact=True) == 0


def test_output_inside_json_is_matched_by_its_own_lines(memory):
    out = "".join(f"{'PASSED' if n % 10 else 'FAILED'} test_{n}\n" for n in range(50))
    memory.offload({"stdout": out, "code": 1})
    patterns = ("^FAILED", r"\bFAILED", '"code": 1')
    assert [count(memory, each, regex=True) for each in patterns] == [5, 5, 1]
    assert memory.query("SELECT count(*) FROM R1_lines WHERE text LIKE 'FAILED%'").rows == [(5,)]


def test_a_pattern_sees_through_jsons_escapes(memory):
    memory.offload(json.dumps([{"who": who} for who in ("Zoë", "Bob", r"Zo\u00eb")], indent=1))
    found = memory.recall('"who": "(Zoë|Bob)"', regex=True).text
    assert found.endswith("2 of 2 matches]")
    assert memory.ingest(found).stored == 0


def test_a_line_that_two_pages_share_counts_twice(memory):
    for page in "ab":
        lines = "".join(f"10:00:00 {page}{n} ok\n" for n in range(9))
        memory.offload(f"10:00:00 ERROR disk\n{lines}", source="logs")
    assert count(memory, "ERROR disk", exact=True) == 2
    assert memory.query("SELECT count(*) FROM S1_lines").rows == [(20,)]


def test_search_lists_every_record_that_a_pattern_matches(memory):
    memory.offload([{"id": f"A{n:03}"} for n in range(250)])
    assert len(memory.search(r"A\d+", 999, regex=True)) == 250


def test_a_line_too_long_for_the_budget_is_cut_so_that_paging_goes_on(memory):
    memory.offload(
        "\n".join(" ".join(f"w{n}q" for n in range(70)) + end for end in (" hit", "hit"))
    )
    text = memory.recall("hit", regex=True, budget=70).text
    assert re.search(r"\n….* hit\n```\n.semmem: 1 of 2 matches; search with offset=1", text)
