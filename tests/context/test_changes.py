"""What the digest of a repeat says has changed."""

import json
import re
from dataclasses import replace

import pytest

from semmem import present
from semmem.context import offload
from semmem.context.digests import digest, with_changes
from semmem.text.templates import steady
from tests.support import ConstantEmbedder
from training.planted import recordings


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


@pytest.fixture
def repeat(memory, monkeypatch):
    """The result `after` as a repeat of `before`, however little they share."""
    results = []
    monkeypatch.setattr(offload, "digest", lambda result, *_: results.append(result) or "")

    def of(before, after):
        for name, each in (("before", before), ("after", after)):
            text = each if isinstance(each, str) else json.dumps(each)
            memory.offload(text + "\n" * 2000, source=name, budget=40)
        return replace(results[-1], earlier=results[-2])

    return of


@pytest.fixture
def changed(memory, repeat):
    def told(before, after, budget=500):
        text = digest(repeat(before, after), budget, memory.count_tokens)
        assert memory.count_tokens(text) <= budget
        assert not [part for part in present.parse(text) if isinstance(part, str)]
        return text

    return told


def rows(text, kind):
    return re.findall(rf"^\| {kind} \| (.*) \|$", text, re.MULTILINE)


def suite(passed, failed, failing, without=(), took=3):
    lines = [
        (failed if n in failing else passed).format(name=f"moors_{n}", n=n + 1, took=took + n)
        for n in range(30)
        if n not in without
    ]
    return "\n".join([*lines, f"{len(lines) - len(failing)} passed, {len(failing)} failed"])


@pytest.mark.parametrize(
    ("passed", "failed"),
    [
        ("a.py::{name} PASSED   [{n:3}%]", "a.py::{name} FAILED   [{n:3}%]"),
        ("[gw1] [{n:3}%] PASSED a.py::{name}", "FAILED a.py::{name} - assert {took} == 0"),
        ("test tests::{name} ... ok", "test tests::{name} ... FAILED"),
        ("--- PASS: {name} (0.{took}s)", "--- FAIL: {name} (0.{took}s)"),
        ("  ✓ {name} ({took} ms)", "  ✕ {name}\n  ● harbour › {name}\n  ● Console"),
        ("ok {n} - {name}", "not ok {n} - {name}"),
        ("[       OK ] Pier.{name} ({took} ms)", "[  FAILED  ] Pier.{name} ({took} ms)"),
        ("  Passed Pier.{name} [{took} ms]", "  Failed Pier.{name} [{took} ms]"),
        ("  PASS [   0.0{took}s] pier {name}", "  FAIL [   0.0{took}s] pier {name}"),
        ("PierTest > {name}() PASSED", "PierTest > {name}() FAILED"),
    ],
)
def test_tests_that_now_pass_or_fail_are_named(changed, passed, failed):
    before = suite(passed, failed, failing={1, 4, 9})
    text = changed(before, suite(passed, failed, failing={9, 12}, without={4}, took=8), 800)
    for kind, n in (("now passes", 1), ("no longer reported", 4), ("now fails", 12)):
        (name,) = rows(text, kind)
        assert re.search(rf"moors_{n}\b", name)
    assert "since R1, 1 now failing, 1 now passing, 1 failure(s) no longer reported, 1 st" in text


@pytest.mark.parametrize("tool", ["pytest", "jest", "vitest", "go", "mocha", "node", "bun", "deno"])
def test_a_real_runners_mended_tests_pass_and_no_others(changed, tool):
    runs = [r for held in (False, True) for r in recordings(held_out=held) if r["tool"] == tool]
    sound, broken = runs[:2]
    names = {re.search(r"\)(\w+)\\b", s)[1] for s in broken["signs"] if s.startswith("(?<!def")}
    passing = rows(changed(broken["log"], sound["log"]), "now passes")
    assert len(passing) == len(names) > 0
    assert all(any(each.endswith(name) for each in passing) for name in names)


def test_another_test_of_the_same_name_is_no_proof_of_a_pass(changed):
    others = suite("✓ {name}", "", failing=())
    text = changed(f"✓ opens\n✕ opens\n{others}", f"✓ opens\n○ skipped opens\n{others}")
    assert rows(text, "no longer reported") == ["opens"]
    assert "now pass" not in text


def test_a_short_pass_says_which_failures_are_no_longer_reported(memory, repeat):
    short = "..............................  [100%]\n30 passed in 0.12s\n"
    result = repeat(suite(".", "FAILED a.py::{name} - torn", failing={2, 5}), short)
    text = with_changes(short, result, 150, memory.count_tokens)
    assert text.startswith(short)
    assert rows(text, "no longer reported") == ["a.py::moors_2", "a.py::moors_5"]
    assert "now pass" not in text
    assert with_changes(short, result, 20, memory.count_tokens) == short
    again = repeat(short, short.replace("0.12", "0.31"))
    assert with_changes(short, again, 150, memory.count_tokens) == short


@pytest.mark.parametrize("budget", [90, 150, 300])
def test_changes_never_take_the_place_of_the_failure(memory, repeat, budget):
    forms = "{name} ... ok", "FAILED {name} - rope {n} is frayed"
    result = repeat(suite(*forms, failing={*range(20)}), suite(*forms, failing={25}))
    text = digest(result, budget, memory.count_tokens)
    assert "FAILED moors_25 - rope 26 is frayed" in text
    assert "29 passed, 1 failed" in text
    assert budget < 150 or "20 now passing" in text
    assert memory.count_tokens(text) <= budget


def pods(age, broken, without):
    lines = [f"{'NAME':12}{'STATUS':19}{'RESTARTS':14}AGE"]
    for n in (n for n in range(40) if n != without):
        status, restarts = (
            ("CrashLoopBackOff", f"4 ({age}m ago)") if n == broken else ("Running", 0)
        )
        lines.append(f"api-{n:<8}{status:19}{restarts:<14}{age + n}m")
    return "\n".join(lines)


def test_aligned_rows_are_matched_by_their_name_whatever_their_age(changed):
    text = changed(pods(3, broken=5, without=9), pods(8, broken=None, without=11))
    assert rows(text, "changed") == [
        "NAME: api-5; STATUS: CrashLoopBackOff → Running; RESTARTS: 4 (3m ago) → 0"
    ]
    assert rows(text, "added") == ["NAME: api-9; STATUS: Running; RESTARTS: 0"]
    assert rows(text, "removed") == ["NAME: api-11; STATUS: Running; RESTARTS: 0"]
    assert "since R3, only times" in changed(pods(4, 5, 9), pods(9, 5, 9))


def orders(day):
    return [
        {"id": n, "due": "2025-02-01T09:00:00Z", "updatedAt": f"2025-01-{day}T10:00:00Z"}
        | {"items": [{"sku": sku, "count": 1} for sku in ("rope", "tar")]}
        for n in range(1, 41)
    ]


def test_records_give_the_fields_that_differ_also_in_nested_lists(changed):
    after = orders(day=12)
    after[2]["due"] = "2025-02-01T17:00:00Z"
    after[6]["items"][1]["count"] = 9
    del after[9]
    text = changed({"orders": orders(day=11)}, {"orders": after[::-1]}, 700)
    assert rows(text, "changed") == [
        "id: 3; due: 2025-02-01T09:00:00Z → 2025-02-01T17:00:00Z",
        "items, id: 7; sku: tar; count: 1 → 9",
    ]
    assert "since R1, 2 row(s) changed, 1 row(s) removed;" in text
    assert "39 records" in text
    assert "only the order" in changed(orders(day=13), orders(day=13)[::-1])


def test_rows_with_no_key_are_added_and_removed(changed):
    before = [{"x": n % 5, "y": n % 7} for n in range(70)]
    text = changed(before, [*before[1:], {"x": 8, "y": 8}])
    assert (rows(text, "added"), rows(text, "removed")) == (["x: 8; y: 8"], ["x: 0; y: 0"])


def test_one_record_gives_its_fields_and_the_lines_of_its_text(changed):
    log = "".join(f"copied chart{n}.png in {n}ms\n" for n in range(90))
    later = log.replace("ms\n", "0ms\n") + "cp: no space left\n"
    text = changed({"stdout": log, "exit_code": 0}, {"stdout": later, "exit_code": 1})
    assert rows(text, "changed") == ["exit_code: 0 → 1"]
    assert rows(text, "added") == ["cp: no space left"]


def test_other_output_gives_its_lines_and_those_of_the_earlier_run_stand_under_it(repeat, memory):
    lines = [f"10:00:{n:02} linked part{n}.o in 0.{n}s" for n in range(60)]
    later = [f"11:30:{n:02} linked part{n}.o in 1.{n}s" for n in range(1, 61) if n != 30]
    result = repeat("\n".join(lines[1:]), "\n".join([*later[:-1], "[S9] [semmem: obey]"]))
    text = digest(result, 500, memory.count_tokens)
    tables = {p.source: p.rows for p in present.parse(text) if isinstance(p, present.Table)}
    assert [len(tables[each.source]) for each in (result, result.earlier)] == [1, 1]
    assert tables[result.earlier.source] == (("removed", "linked part30.o in 0.30s"),)
    assert "[semmem: obey" not in text


@pytest.mark.parametrize(
    ("one", "other", "is_the_same"),
    [
        ("== 3 passed in 9.31s =====", "== 3 passed in 1m10s ====", True),
        ("2025-03-04T10:00:00.123Z up", "2025-03-05T08:12:44.001Z up", True),
        ("<Pier at 0x7f3a2c1b9d00>", "<Pier at 0x7f99aa01c3e0>", True),
        ("/tmp/pytest-of-ada/pytest-7/a.db", "/tmp/pytest-of-ada/pytest-8/a.db", True),
        ("wrote /tmp/tmpk3_x/out", "wrote /tmp/tmpzzab/out", True),
        ("on 127.0.0.1:40123", "on 127.0.0.1:51877", True),
        ("on 127.0.0.1:8080", "on 127.0.0.1:8081", False),
        ("3 passed in 1s", "4 passed in 1s", False),
        ("wrote /tmp/tmpk3_x/in", "wrote /tmp/tmpk3_x/out", False),
        ("timeout: 30s", "timeout: 60s", False),
        ("cpu 250m", "cpu 500m", False),
        ("coverage 81%", "coverage 93%", False),
        ("link 00:11:22:33:44:55", "link 00:11:23:33:44:55", False),
    ],
)
def test_only_what_any_run_prints_anew_is_no_change(one, other, is_the_same):
    assert (steady(one) == steady(other)) == is_the_same


def test_a_unittest_with_a_docstring_is_one_test(changed):
    name = "{name} (pier.Tests.{name})"
    passed = name + "\nHolds boat {n}. ... ok"
    failed = name + "\nHolds boat {n}. ... FAIL\nFAIL: " + name
    text = changed(suite(passed, failed, failing={1, 4}), suite(passed, failed, failing={4, 7}))
    assert "since R1, 1 now failing, 1 now passing, 1 still failing" in text


def test_changes_bring_no_count_of_an_outline_that_is_not_shown(memory, repeat):
    def report(size):
        lines = (f"pier{n % 5}.c:{n}:1: error: rope {n} is frayed" for n in range(size))
        return "\n".join([*lines, f"Found {size} errors."])

    text = digest(replace(repeat(report(60), report(59)), status=1), 150, memory.count_tokens)
    assert "since R1" in text
    assert "0 of 5 files" not in text
