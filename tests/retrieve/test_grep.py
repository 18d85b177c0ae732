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
    [("(a+)+$", "was stopped"), ("(", "not valid"), ("(?a)(?u)", "not valid")],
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
