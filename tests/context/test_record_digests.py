"""Digests of JSON, tables and aligned columns."""

import json
import re

import pytest

from tests.support import ConstantEmbedder, survey


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


def flights(count):
    return [
        {"remark": f"Meals are served on request {n}", "seats": n, "from": "JFK", "id": f"HA{n:03}"}
        for n in range(count)
    ]


def loans(count=200):
    return [
        {
            "id": f"L{1000 + n}",
            "state": "lost" if n == 117 else ("out", "back")[n % 2],
            "fine": 900 if n == 50 else n % 20 / 2,
            "reader": {"branch": ("North", "South", "Quay", "Quay")[n % 4]},
            "books": [{"isbn": f"B{n}-{k}"} for k in range(2)],
        }
        for n in range(count)
    ]


def test_records_that_fit_as_a_table_are_shown_whole(memory):
    assert memory.count_tokens(json.dumps(flights(6))) > 170
    digest = memory.offload(flights(6), source="flights", budget=170)
    assert all(str(value) in digest for each in flights(6) for value in each.values())
    assert digest.count("remark") == 1


def test_a_long_list_gets_a_profile_and_its_odd_rows(memory):
    digest = memory.offload(loans(), budget=2_000)
    assert "§ R1, 200 rows\n" in digest
    assert "| state | text | out (100), back (99), lost (1) |" in digest
    assert "| fine | real | 0.0 to 900 |" in digest
    assert "| reader_branch | text | Quay (100), North (50), South (50) |" in digest
    assert "§ R1_books, 400 rows, _parent is R1._row" in digest
    assert "| L1117 | lost | 8.5 | South |" in digest
    assert "| L1050 | out | 900 | Quay |" in digest
    assert "profile of 200 records, with 4 shown" in digest
    assert memory.count_tokens(digest) < 400


def test_the_count_and_the_cursor_come_first(memory):
    cursor = "c9Z" * 80
    reply = {"items": flights(40), "meta": {"next_cursor": cursor, "total": 977}}
    digest = memory.offload(reply, budget=330)
    assert f"§ R1_envelope\n> meta_next_cursor: {cursor}; meta_total: 977" in digest
    assert "of 40 records" in digest


@pytest.mark.parametrize(("count", "budget"), [(20, 150), (60, 500)])
def test_a_short_list_shows_every_identifier(memory, count, budget):
    digest = memory.offload(flights(count), source="flights", budget=budget)
    assert len(set(re.findall(r"HA\d{3}", digest))) == count


def test_a_query_picks_a_record_and_a_column(memory):
    assert "request 33" in memory.offload(flights(40), query="HA033", budget=200)
    assert "request 8 |" in memory.offload(flights(12), query="Any remark?", budget=260)


def test_a_long_list_names_the_columns_that_it_has_no_room_for(memory):
    orders = [{"id": f"A{1000 + n}", "state": f"step {n % 3}", "total": n} for n in range(60)]
    digest = memory.offload(orders, source="orders", budget=70)
    assert "other columns: state, total\n" in digest


@pytest.mark.parametrize(
    ("result", "sign"),
    [
        ({"data": flights(40), "errors": [{"message": "Quota is spent"}]}, "Quota is spent"),
        ({"data": flights(40), "errors": ["Quota is spent"]}, "Quota is spent"),
        ({"data": flights(40), "error": {"code": 429, "text": "Slow down"}}, "Slow down"),
        ({"data": flights(40), "ok": False}, "ok: false"),
        ([*flights(40), {"id": "HA999", "status": "failed"}], "id: HA999; status: failed"),
        ({"stdout": survey("auk"), "exit_code": 3}, "exit_code: 3"),
        ({"content": [{"type": "text", "text": survey("auk")}], "isError": True}, "isError: true"),
        (
            {"log": survey("auk"), "error": "It broke. " + "Very long words follow. " * 9},
            "It broke",
        ),
    ],
    ids=range(8),
)
def test_a_failure_never_looks_like_a_success(memory, result, sign):
    digest = memory.offload(result, query="HA007 cliff number 7", budget=150)
    assert sign in digest
    assert "it reports errors" in digest
    assert "it reports errors" in memory.offload(result, budget=20)


@pytest.mark.parametrize(
    "fields",
    [
        {"error": None, "errors": [], "exit_code": 0},
        {"error_rate": 0.02, "errorBudget": "12h", "std_error": 0.4, "errors": {"p99": 3}},
        {"error": "none", "stderr": "Fetching", "exit_code": 0},
    ],
)
def test_a_field_that_only_speaks_of_errors_is_no_failure(memory, fields):
    for result in ({"data": flights(40), **fields}, [each | fields for each in flights(40)]):
        assert "reports errors" not in memory.offload(result, budget=150)


@pytest.mark.parametrize("budget", [150, 500])
def test_the_odd_row_of_aligned_columns_is_shown_with_its_status(memory, budget):
    rows = [("NODE", "PHASE", "SINCE")]
    rows += [(f"rack-{n}", f"Ready for {n % 17 + 2} days", f"{n}m") for n in range(90)]
    rows[61] = ("rack-60", "Cordoned by ada", "60m")
    digest = memory.offload("\n".join(f"{a:12}{b:22}{c}" for a, b, c in rows), budget=budget)
    assert re.search(r"rack-60.*Cordoned by ada", digest)
    assert "profile of 90 rows" in digest


def test_a_row_of_totals_is_shown_and_not_counted(memory):
    rows = "".join(f"shelf {n};{n},50\n" for n in range(100))
    digest = memory.offload(f"place;cost\n{rows}Total;5.000,00\n", source="a.csv", budget=200)
    assert "| cost | real | 0.5 to 99.5 |" in digest
    assert "row of totals, not counted\n> place: Total; cost: 5.000,00" in digest
    assert "profile of 100 rows" in digest


def test_a_secret_in_a_column_stays_out_of_the_profile(memory):
    users = [{"id": n, "password": f"hunter{n % 2}-Zq8!x"} for n in range(80)]
    assert "hunter" not in memory.offload(users, budget=300)


def test_paragraphs_of_named_fields_are_records(memory):
    entries = [
        f"Commit: {n:034}c0ffee\nAuthor: Ada\nMessage: Paint buoy {n}\n"
        + "\nIt had rusted.\n" * (n == 7)
        for n in range(60)
    ]
    digest = memory.offload("Commit history:\n" + "\n".join(entries), query="buoy 41", budget=500)
    assert re.search(r"041c0ffee.*Paint buoy 41", digest)
    assert "| Author | text | all Ada |" in digest
    assert "007c0ffee" in memory.search("rusted", exact=True)[0].text


def test_many_records_that_each_have_a_url_get_a_profile_too(memory):
    issues = [
        {"url": f"https://x.example/{n}", "body": f"Pump {n} leaks.", "state": state}
        for n, state in enumerate(["open", "closed", "closed"] * 20)
    ]
    digest = memory.offload(issues)
    assert "closed (40), open (20)" in digest
    assert memory.query("SELECT count(*) FROM R1 WHERE state = 'open'").rows == [(20,)]
    assert memory.ingest(digest).stored == 0


def test_many_nearly_empty_columns_do_not_crowd_out_the_filled_ones(memory):
    packages = [
        {"name": f"lib{n}", "needs": {f"lib{n // 2}": "^1.0"}, "licence": ("MIT", "ISC")[n % 2]}
        for n in range(120)
    ]
    digest = memory.offload(packages)
    assert "MIT (60), ISC (60)" in digest
    assert "60 more" in digest and "needs_lib" not in digest
