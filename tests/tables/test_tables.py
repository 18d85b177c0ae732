"""Tables are made from what the real readers give, as a digest and a query make them."""

import json
import random
import sqlite3

import pytest

from semmem.ingest.readers.content import read_content
from semmem.ingest.split import split
from semmem.tables import tables_of
from semmem.tables.aligned import aligned_grid
from semmem.text.cells import Extent, cells_in


class Fact:
    def __init__(self, statement):
        self.type, self.text, self.block = statement.type, statement.text, statement.block
        self.heading, self.line, self.layout = statement.heading, statement.line, statement.layout

    def cells(self):
        return cells_in(self.text, self.layout) if self.layout else []

    def table(self):
        return Extent.of(self.layout or "")


def read(content, name="result", *, keeps_raw=True):
    found = read_content(content, name, str)
    facts = [Fact(each) for document in found.documents for each in split(document, name)]
    return {each.name: each for each in tables_of("R1", found.raw if keeps_raw else None, facts)}


def values(table):
    return {column.name: [*column.values] for column in table.columns}


def database(tables):
    sql = sqlite3.connect(":memory:")
    for table in tables.values():
        sql.execute(f"CREATE TABLE {table.name} ({', '.join(table.header)})")
        marks = ", ".join("?" * len(table.header))
        sql.executemany(f"INSERT INTO {table.name} VALUES ({marks})", table.rows())
    return sql


def column_of(cells, delimiter=","):
    lines = [f'item {n}{delimiter}"{cell}"' for n, cell in enumerate(cells)]
    return read("\n".join([f"name{delimiter}x", *lines]), "a.csv")["R1"].columns[1]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["7", "+5", "(3,086)", "−2"], "integer", [7, 5, -3086, -2]),
        (["9,50", "1.250,50", "1 250,50", "1.300"], "real", [9.5, 1250.5, 1250.5, 1300]),
        (["¥500", "¥1,200", "n/a", "#N/A", ""], "integer", [500, 1200, None, None, None]),
        (["1'250.5", "2e3", "-"], "real", [1250.5, 2000, None]),
        (["３．２５", "3.25-"], "real", [3.25, -3.25]),
        (["TRUE", "false"], "boolean", [True, False]),
        (["12/30/2025", "01/02/2026"], "date", ["2025-12-30", "2026-01-02"]),
        (["30/12/2025", "01/02/2026"], "date", ["2025-12-30", "2026-02-01"]),
        (["2026/1/15", "15 Jan 2026", "Jan 15, 2026"], "date", ["2026-01-15"] * 3),
        (["1/15/2026 2:30 PM"] * 2, "date", ["2026-01-15T14:30:00"] * 2),
        (["2026-01-15T01:00+02:00", "2026-01-14T23:00Z"], "date", ["2026-01-14T23:00:00"] * 2),
    ],
)
def test_a_column_is_typed_from_all_its_values(cells, kind, expected):
    column = column_of(cells)
    assert (column.type, column.values) == (kind, expected)


@pytest.mark.parametrize(
    ("cells", "obstacle"),
    [
        (["1234", "01234"], "01234"),
        (["3.1", "3.10", "3.11.2"], "3.11.2"),
        (["9.5", "9,5"], "9,5"),
        (["$5", "€5"], "€5"),
        (["5", "9" * 20], "9" * 20),
        (["192.168.100.200", "10.100.100.101"], "192.168.100.200"),
        (["+41791234567", "+41791234568"], "+41791234567"),
        (["01/02/2026", "03/04/2026"], "01/02/2026"),
        (["13/02/2026", "02/13/2026"], "02/13/2026"),
        (["2026-02-01", "2026-02-30"], "2026-02-30"),
        (["NA", "CH"], "CH"),
    ],
)
def test_a_column_that_is_not_settled_is_text_and_says_why(cells, obstacle):
    column = column_of(cells)
    assert (column.type, column.values, column.obstacle) == ("text", cells, obstacle)


def test_a_number_with_two_readings_follows_its_table_or_stays_text():
    assert column_of(["1,250", "2,500"]).values == [1250, 2500]
    assert column_of(["1,250", "2,500"], ";").obstacle == "1,250"
    table = read("name;fee;price\na;1.250;9,50\nb;2.500;48,00\n", "a.csv")["R1"]
    assert values(table)["fee"] == [1250, 2500]


@pytest.mark.parametrize(
    ("last", "size"),
    [("Total,,30", 2), ("Grand total,both,30", 2), (",,30", 2), ("Total,France,7", 3)],
)
def test_a_last_row_of_totals_is_set_aside(last, size):
    table = read(f"firm,land,sales\nBP,UK,10\nEni,Italy,20\n{last}\n", "a.csv")["R1"]
    assert (table.size, bool(table.totals)) == (size, size == 2)


@pytest.mark.parametrize(
    "form",
    ["```csv\n{}\n{}\n```\n", "{}\n,,kg,-\n{}\n", "Bird,,Measured,\n{}\n{}\n"],
    ids=["fence", "units", "groups"],
)
def test_what_stands_around_a_header_is_no_row(form):
    table = read(form.format("ring,kind,mass,eggs", "a,auk,1.5,2\nb,tern,0.5,3"), "a.csv")["R1"]
    assert [*table.rows()] == [("a", "auk", 1.5, 2, 1), ("b", "tern", 0.5, 3, 2)]


def test_every_key_has_a_name_that_sql_takes_without_quotes():
    keys = ["RAM", "ram", "a.b", "a_b", "from", "2009", "", "_row", "%CPU", "größe", 'x"; --']
    tables = read([{key: n for n, key in enumerate(keys)} | {"lines": [{"n": 1}]}] * 2)
    names = tables["R1"].header[:-1]
    assert names[:5] == ["RAM", "ram_2", "a_b_2", "a_b", "from_"]
    assert database(tables).execute(f"SELECT {', '.join(names)} FROM R1").fetchone() == (
        *range(len(keys)),
    )
    assert [*tables] == ["R1", "R1_lines_2"]


def random_orders(seed):
    rng = random.Random(seed)
    return [
        {
            "id": f"A{n}",
            "paid": rng.choice([True, False, None]),
            "address": {"city": rng.choice(["Bern", "Oslo"]), "zip": f"0{rng.randrange(999)}"},
            "items": [
                {"sku": f"K{k}", "price": rng.randrange(400) / 4} for k in range(rng.randint(1, 3))
            ],
        }
        for n in range(rng.randint(5, 30))
    ]


@pytest.mark.parametrize("seed", range(4))
def test_json_gives_the_same_tables_from_its_text_and_from_its_cells(seed):
    orders = random_orders(seed)
    reply = {"next": "c9", "orders": orders}
    tables, again = read(reply), read(reply, keeps_raw=False)
    assert [*tables] == [*again] == ["R1", "R1_envelope", "R1_items"]
    assert all(values(tables[name]) == values(again[name]) for name in tables)
    in_bern = sum(i["price"] for o in orders if o["address"]["city"] == "Bern" for i in o["items"])
    join = "FROM R1_items i JOIN R1 o ON i._parent = o._row WHERE address_city = 'Bern'"
    for each in (tables, again):
        assert database(each).execute(f"SELECT total(price) {join}").fetchone() == (in_bern,)


def test_json_is_found_however_it_is_wrapped():
    orders = random_orders(0)
    text, expected = json.dumps(orders), values(read(orders)["R1"])
    for wrapped in (
        "\n".join(map(json.dumps, orders)),
        {"result": text},
        {"content": [{"type": "text", "text": text}]},
        {"data": {"shop": {"orders": {"nodes": orders}}}},
        {order["id"]: order for order in orders},
    ):
        assert values(read(wrapped)["R1"]) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [("\x1b[31mred\x1b[0m", "red"), ("a\ud83d", "a\ufffd"), ("\U0001f426", "\U0001f426")],
    ids=["colour", "surrogate", "pair"],
)
def test_strings_in_json_are_clean(written, expected):
    assert values(read(json.dumps([{"x": written}] * 2))["R1"]) == {"x": [expected] * 2}


def test_a_record_keeps_its_name_and_its_lists_get_theirs():
    user = {"id": "u1", **dict.fromkeys("abcde", 1), "tags": ["x", "y"], "cars": [{"n": 1}] * 9}
    tables = read(user)
    assert values(tables["R1"])["tags"] == ["x, y"]
    assert values(tables["R1_tags"]) == {"value": ["x", "y"]}
    assert tables["R1_cars"].size == 9


def test_keys_that_are_data_do_not_become_columns():
    tables = read([{"id": n, "hits": {f"day{n}": n}} for n in range(500)])
    assert tables["R1"].header == ["id", "_row"]
    assert [*tables["R1_hits"].rows()][7] == ("day7", 7, 8, 8)


def test_a_documents_tables_are_numbered_and_wide_rows_are_whole():
    long = "word " * 400
    text = f"| a | b | c |\n|---|---|---|\n| 1 | {long}| 2 |\n| 3 | short | 4 |\n\nAnd then.\n\n"
    tables = read(text + "| x | y |\n|---|---|\n| 5 | 6 |\n", "a.md")
    assert values(tables["R1"]) == {"a": [1, 3], "b": [long.strip(), "short"], "c": [2, 4]}
    assert values(tables["R1_2"]) == {"x": [5], "y": [6]}


ALIGNED = {
    "left": """
JOB ID   STATE         LAST RUN
a1       Done          3 days ago
b2                     1 hour ago
error: the rest timed out""",
    "right": """
USER       PID    VSZ COMMAND
ada          1   2048 sleep 5
postgres 31999 12345678901 a  b""",
    "psql": """
 id | note
----+-------
  1 | a | b
  2 | c    +
    | d
(2 rows)""",
    "mysql": """
+----+------+
| id | note |
+----+------+
|  1 | 東京 |
|  2 | NULL |
+----+------+
2 rows in set (0.00 sec)""",
}


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("left", "STATE", ("Done", "")),
        ("left", "LAST RUN", ("3 days ago", "1 hour ago")),
        ("right", "COMMAND", ("sleep 5", "a  b")),
        ("psql", "note", ("a | b", "c\nd")),
        ("mysql", "note", ("東京", "")),
    ],
)
def test_aligned_columns_are_a_table(name, column, expected):
    assert dict(aligned_grid(ALIGNED[name].split("\n")).columns)[column] == expected


@pytest.mark.parametrize(
    "text",
    [
        "INFO   Starting\nINFO   Listening\nWARN   Slow\nINFO   Done",
        ALIGNED["psql"].replace("(2 rows)", "(9 rows)"),
        "NAME   AGE\na      1\nb      2\nsomething else  entirely\nc      3\nd      4",
        "PID   SIZE NODE NAME\n  1     10  100 a b\n  2         101 c d\n  3     12  102 e f",
    ],
)
def test_lines_that_do_not_all_fit_are_no_table(text):
    assert aligned_grid(text.split("\n")) is None


@pytest.mark.parametrize(
    ("label", "cells", "expected"),
    [
        ("certifi", ["2025.4.26", "2025.11.12"], ["2025.4.26", "2025.11.12"]),
        ("release", ["2025.04.26", "2025.11.12"], ["2025.04.26", "2025.11.12"]),
        ("release date", ["2025.4.26", "2025.11.12"], ["2025-04-26", "2025-11-12"]),
        ("x", ["2025.04.26", "2025.11.12"], ["2025-04-26", "2025-11-12"]),
    ],
)
def test_a_calendar_version_is_no_date(label, cells, expected):
    table = read([{label: cell} for cell in cells])["R1"]
    assert [*table.columns[0].values] == expected
