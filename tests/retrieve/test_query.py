"""SQL over stored results gives what plain Python gives, and can do nothing but read them."""

import json
import random
from collections import Counter

import pytest

from semmem import BudgetError, InputError, NotFoundError, limits
from tests.drawn import drawn_pdf
from tests.support import ConstantEmbedder, records

ORDERS = [
    {
        "id": f"A{1000 + n}",
        "status": ("sent", "held", "lost")[n % 7 % 3],
        "paid": n % 2 == 0,
        "address": {"city": ("Bern", "Oslo")[n % 2]},
        "items": [{"sku": f"K{k}", "count": n + k} for k in range(n % 3)],
    }
    for n in range(90)
]


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


@pytest.fixture
def orders(memory):
    memory.offload(json.dumps({"orders": ORDERS, "next": "c_7"}, indent=2), source="orders")
    return memory


def random_orders(rng):
    def maybe(fields):
        return {name: value for name, value in fields.items() if rng.random() < 0.85}

    def item():
        return {"sku": rng.choice("abc"), **maybe({"count": rng.randint(-5, 50)})}

    return [
        {"id": n, "items": [item() for _ in range(rng.randint(n == 0, 4))]}
        | maybe({"group": rng.choice(["x", "y'z", "é", None]), "total": rng.randint(0, 9999) / 4})
        | maybe({"owner": {"RAM": rng.randint(1, 3), "ram": rng.randint(4, 6)}})
        for n in range(rng.randint(20, 80))
    ]


@pytest.mark.parametrize("seed", range(6))
def test_counts_sums_and_groups_are_those_of_plain_python(memory, seed):
    rng = random.Random(seed)
    data = random_orders(rng)
    memory.offload(json.dumps(rng.choice([data, {"data": data}]), indent=rng.choice([None, 1])))
    groups = memory.query("SELECT group_, count(*) FROM R1 GROUP BY 1").rows
    assert dict(groups) == Counter(each.get("group") for each in data)
    owners = [each["owner"] for each in data if "owner" in each]
    (sums,) = memory.query("SELECT sum(total), sum(owner_RAM) + sum(owner_ram_2) FROM R1").rows
    assert sums == (sum(e.get("total", 0) for e in data), sum(sum(o.values()) for o in owners))
    expected = Counter()
    for order in data:
        for item in order["items"]:
            expected[order.get("group"), item["sku"]] += item.get("count", 0)
    joined = memory.query(
        """SELECT o.group_, i.sku, total(i.count) FROM R1 o
        JOIN R1_items i ON i._parent = o._row GROUP BY 1, 2"""
    )
    assert {(group, sku): total for group, sku, total in joined.rows} == dict(expected)


def test_the_reply_is_a_cited_table_that_counts_what_it_leaves_out(orders):
    found = orders.query("SELECT address_city AS city, count(*) AS n FROM r1 WHERE paid GROUP BY 1")
    assert found.text == "[R1] orders\n| city | n |\n| - |\n| Bern | 45 |\n[semmem: 1 row(s)]"
    many = orders.query("SELECT id, status FROM R1", budget=100)
    assert (many.columns, many.total, many.rows[0]) == (["id", "status"], 90, ("A1000", "sent"))
    assert f"{len(many.rows)} of 90 rows shown, and {90 - len(many.rows)} left out" in many.text
    assert orders.count_tokens(many.text) <= 100
    assert orders.ingest(found.text).stored == 0
    with pytest.raises(BudgetError):
        orders.query("SELECT * FROM R1", budget=10)


@pytest.mark.both_record_stores
def test_results_lines_and_sources_can_be_compared(orders):
    orders.offload([{"id": each["id"], "status": "sent"} for each in ORDERS], source="later")
    orders.ingest("city;tax\nBern;7,50\nOslo;25,00\nTotal;32,50\n", source="tax.csv")
    changed = orders.query(
        "SELECT count(*) FROM R1 a JOIN R2 b USING (id) WHERE a.status <> b.status"
    )
    assert changed.rows == [(sum(each["status"] != "sent" for each in ORDERS),)]
    assert changed.text.startswith("[R1] orders\n[R2] later\n")
    taxes = orders.query("SELECT sum(tax) FROM R1 JOIN S3 ON city = address_city")
    assert taxes.rows == [(45 * 32.5,)]
    assert "the last row of S3 holds totals, and is left out" in taxes.text
    lines = orders.query(
        r"""SELECT n, regexp_extract(text, '"id": "A(\d+)', 1) FROM R1_lines
        WHERE text REGEXP 'A[[:digit:]]{4}' LIMIT 1"""
    )
    assert lines.rows == [(4, "1000")]


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT state FROM R1", r"no such column: state.*R1\(id, status, .*R1_items\(sku, count"),
        ('SELECT "state" FROM R1', "no such column: state"),
        ("SELECT * FROM R1_parts", r"no such table.*R1_items\(.*R1_lines\(n, text\)"),
        ("SELECT * FROM invoices", "goes by a handle, label or name"),
        ("SELECT * FROM R7", "R7 is not in this memory"),
        ("SELECT sum(status) FROM R1", "status is text, since its value 'sent'"),
        ("SELECT 1 FROM R1 WHERE id > 1005", "id is text"),
        ("SELECT 1 FROM R1 WHERE paid = 'true'", "without quotes"),
        ("SELECT max(regexp_extract(id, 'A(.*)', 1)) FROM R1", "CAST it"),
        ("SELECT 1 FROM R1 WHERE id REGEXP '('", "the pattern is not valid"),
    ],
)
def test_a_mistake_is_told_what_would_be_right(orders, sql, advice):
    with pytest.raises(InputError, match=advice):
        orders.query(sql)


def test_a_column_that_is_nearly_numbers_is_never_taken_for_them_in_silence(memory):
    memory.ingest("part,price\nbolt,9\nnut,ask\nseal,80\ncap,100\n", source="parts.csv")
    for sql in ("SELECT avg(price) FROM S1", "SELECT * FROM S1 WHERE price < '50'"):
        with pytest.raises(InputError, match="its value 'ask'"):
            memory.query(sql)
    assert "price is text" in memory.query("SELECT * FROM S1 ORDER BY price").text
    assert memory.query("SELECT sum(CAST(price AS REAL)) FROM S1").rows == [(189,)]


FORBIDDEN = [
    "ATTACH '{folder}/made.db' AS other",
    "VACUUM INTO '{folder}/made.db'",
    "PRAGMA query_only = 0",
    "SELECT * FROM pragma_database_list",
    "DELETE FROM R1",
    "CREATE TEMP TABLE t AS SELECT * FROM R1",
    "SELECT 1 FROM R1; DROP TABLE R1",
    "SELECT load_extension('{folder}/x')",
    "SELECT * FROM occurrences",
    "SELECT * FROM sqlite_master",
    "SELECT zeroblob(900000000)",
    "WITH RECURSIVE t(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM t) SELECT * FROM t",
    "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT count(*) FROM t",
    "SELECT zeroblob(900000) || a.id FROM R1 a, R1 b ORDER BY random()",
    "SELECT 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!' REGEXP '(a+)+$'",
    "-- nothing",
]


def test_a_query_can_only_read_and_is_stopped_if_it_takes_too_much(
    orders, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "QUERY_SECONDS", 2)
    orders.flush()
    before = records(store)
    for sql in FORBIDDEN:
        with pytest.raises(InputError):
            orders.query(sql.format(folder=tmp_path))
    assert (records(store), (tmp_path / "made.db").exists()) == (before, False)
    assert orders.query("SELECT count(*) FROM R1").rows == [(90,)]


def test_a_query_sees_no_other_namespace_and_nothing_erased(orders, open_memory):
    with pytest.raises(NotFoundError):
        open_memory(embedder=ConstantEmbedder(), namespace="other").query("SELECT * FROM R1")
    asked = "SELECT id FROM R1 UNION ALL SELECT text FROM R1_lines"
    assert "A1004" in orders.query(asked, budget=50_000).text
    orders.erase(fact=orders.search("A1004", exact=True)[0])
    assert "A1004" not in orders.query(asked, budget=50_000).text
    assert orders.query("SELECT count(*) FROM R1 WHERE id IS NOT NULL").rows == [(89,)]


def test_erasing_a_record_leaves_its_nested_rows_in_their_table(open_memory):
    memory = open_memory(embedder=ConstantEmbedder())
    carts = [{"id": f"C{n}", "items": [{"sku": f"s{n}a"}, {"sku": f"s{n}b"}]} for n in range(9)]
    memory.offload({"carts": carts})
    memory.erase(fact=memory.search("C7", exact=True)[0])
    joined = "SELECT count(*), count(id) FROM R1_items JOIN R1 ON _parent = R1._row"
    assert memory.query(joined).rows == [(18, 16)]


@pytest.mark.parametrize(
    ("table", "rows", "count"),
    [
        ("part;price\na;9,50\nb;48,00\nc;1.250,50", "price<10", 1),
        ("task,due\na,12/30/2025\nb,01/15/2026\nc,01/01/2026", "due>2026-01-01", 1),
        ("task,due\na,30 Dec 2025\nb,15 Jan 2026\nc,1 Jan 2026", "due>2026/01/01", 1),
        (
            "task,at\na,2026-01-01T09:00\nb,2026-01-02T10:00\nc,2026-01-03T10:00",
            "at<=2026-01-02",
            2,
        ),
        ("part,amount\na,50\nb,120\nc,30\nTotal,200", "amount>100", 1),
        ("app,python\na,3.1\nb,3.10\nc,3.11.2", "python=3.10", 1),
        ("job,state\na,open\nb,held\nc,\nd,done", "state<>open", 3),
        ("job,state\na,open\nb,held\nc,\nd,done", "state=null", 1),
    ],
)
def test_rows_are_picked_by_the_types_that_sql_has(memory, table, rows, count):
    memory.ingest(table, source="a.csv")
    assert memory.read("a.csv", rows=rows).matches == count


@pytest.mark.parametrize(
    "rows", ["status=sent or status=held", "id=A10*", "status=sent|held", "status>5", "paid=maybe"]
)
def test_a_test_that_is_not_understood_is_refused(orders, rows):
    with pytest.raises(InputError):
        orders.read("R1", rows=rows)


def test_rows_come_from_one_table_at_a_time(memory):
    legs = [{"origin": "JFK"}, {"origin": "OSL"}]
    memory.offload([{"id": n, "origin": "JFK", "flights": legs} for n in range(9)])
    page = memory.read("R1", rows="origin=JFK")
    assert page.matches == 9
    assert "these are rows of R1 alone; to see those of R1_flights, use query" in page.text


def test_the_tool_and_the_command_answer_too(orders, store, semmem):
    sql = "SELECT count(*) AS n FROM R1_items"
    assert "| 90 |" in orders.tools().call("query", {"sql": sql})
    assert "R1_items(sku, count" in orders.tools().call("query", {"sql": "SELECT x FROM R1"})
    assert semmem("query", sql, "--json").json["rows"] == [[90]]


def test_a_model_may_ask_for_a_larger_reply_up_to_the_ceiling(orders):
    tools = orders.tools(budget=100, max_budget=300)
    calls = {"query": {"sql": "SELECT * FROM R1"}, "read": {"source": "R1"}}
    for name, asked in (calls | {"search": {"query": "sent", "exact": True}}).items():
        sizes = [orders.count_tokens(tools.call(name, asked | {"budget": n})) for n in (None, 9999)]
        assert sizes[0] <= 100 < 200 < sizes[1] <= 300


def test_reading_no_source_lists_the_latest_results(orders, clock):
    clock.advance(hours=3)
    orders.offload("3 passed", source="pytest")
    listing = orders.tools().call("read", {})
    assert listing.startswith("[R2] pytest; just now; 8 characters\n[R1] orders; 3 hours ago; ")
    assert listing.endswith("[semmem: 2 of 2 results shown]")
    assert orders.ingest(listing).stored == 0


def test_a_model_can_list_the_documents_and_sees_the_pages_of_one(memory):
    pdf = drawn_pdf("The tide turns at noon.", "!Ferries\n\nThe ferry leaves at one.")
    memory.ingest(pdf, source="tides.pdf")
    tools = memory.tools()
    listing, page = tools.call("read", {}), tools.call("read", {"source": "S1"})
    assert listing.startswith("[S1] tides.pdf; ")
    assert listing.endswith("[semmem: 1 of 1 results and documents shown]")
    assert page.split("\n")[1:] == [
        *("§ p. 1", "> The tide turns at noon."),
        *("§ p. 2", "> Ferries", "> The ferry leaves at one."),
    ]
    assert memory.read("S1", at="p. 2").pages == ((0, 2),)
    assert memory.ingest(listing).stored == memory.ingest(page).stored == 0


def test_output_with_no_spaces_inside_json_stays_lines(memory):
    memory.offload({"stdout": "".join(f"{n}\t./part{n}.d\n" for n in range(30)), "code": 0})
    assert memory.search("part7", exact=True)[0].text == "7\t./part7.d"


@pytest.mark.parametrize(
    "table",
    [
        "# From the harbour office\nboat,tons\nAuk,4\nTern,9\nSkua,2\n",
        ",Adj. price*,tons\n0,1.5,4\n1,2.5,9\n,,\n2,3.5,2\n",
        "boat,tons,built,home,sold\nAuk,4,1990,Voe,2001\nTern,9,1994,Voe\nSkua,2,1999,Sula\n",
    ],
)
def test_a_tools_csv_is_a_table_with_comments_odd_names_or_short_rows(memory, table):
    memory.offload(table)
    assert memory.query("SELECT sum(tons) FROM R1").rows == [(15,)]


PARTS = (
    'part,price,due,at\na,5,12/30/2025,2026-01-15T10:00\nb,"1,200",01/15/2026,2026-01-31T12:00\n'
)
PARTS += "c,TBD,02/20/2026,2026-02-01T00:30\n"


@pytest.mark.parametrize(
    ("sql", "notice"),
    [
        ("SELECT sum(coalesce(price, 0)) FROM S1", "price is text, whose sums and order may be"),
        ("SELECT sum(p) FROM (SELECT price AS p FROM S1)", "because of the value TBD"),
        ("SELECT part, price FROM S1 ORDER BY 2", "price is text"),
        ("SELECT 1 FROM S1 WHERE at BETWEEN '2026-01-01' AND '2026-01-31'", "use date() on it"),
        (r"SELECT regexp_extract(text, '(\d+)') AS n FROM S1_lines ORDER BY n", "CAST it"),
    ],
)
def test_a_figure_that_may_be_wrong_comes_with_a_notice(memory, sql, notice):
    memory.ingest(PARTS, source="parts.csv")
    assert notice in memory.query(sql).text
    assert memory.query("SELECT * FROM S1").text.count("[semmem: ") == 1


def test_a_column_of_text_that_is_only_shown_or_matched_has_no_notice(memory):
    memory.ingest(PARTS, source="parts.csv")
    for sql in (
        "SELECT * FROM S1 ORDER BY part",
        "SELECT part, price FROM S1 WHERE due > '2026-01-01' ORDER BY 1",
        "SELECT price AS p, max(due) FROM S1 GROUP BY price ORDER BY count(price)",
        "SELECT min(due) FROM S1 WHERE price = 'TBD' OR price LIKE '1%'",
    ):
        assert "is text" not in memory.query(sql).text


@pytest.mark.parametrize("test", ["due > '01/01/2026'", "due > 2026-01-01", "due > 1767225600"])
def test_a_date_that_sqlite_would_misread_is_refused(memory, test):
    memory.ingest(PARTS, source="parts.csv")
    with pytest.raises(InputError, match="holds ISO dates"):
        memory.query(f"SELECT count(*) FROM S1 WHERE {test}")


def test_a_count_that_includes_a_subtotal_or_a_lone_object_says_so(memory):
    memory.ingest("item,sum\na,10\nb,20\nSubtotal,30\nTax,3\nTotal,33\n", source="bill.csv")
    assert "row 3 of S1 may hold totals" in memory.query("SELECT sum(sum) FROM S1").text
    memory.offload({"items": [], "total": 0})
    assert "R1 is one object" in memory.query("SELECT count(*) FROM R1").text


@pytest.mark.parametrize("values", [("5 k", "900", "2 k"), ("3.1", "3.10", "3.9"), ("12e56", "76")])
def test_values_that_are_not_alike_numbers_stay_text(memory, values):
    memory.offload([{"value": value} for value in values])
    assert memory.query("SELECT value FROM R1").rows == [(value,) for value in values]


def test_rows_take_lists_and_a_columns_own_way_to_write_numbers(memory):
    memory.ingest("part;price\na;1.250,50\nb;9,50\nc;900,00\n", source="a.csv")
    assert memory.read("a.csv", rows="price>1.000;").matches == 1
    tags = (["bug", "ui"], ["bug"], [])
    memory.offload([{"id": n, "at": f"2026-01-0{n + 1}T10:00Z", "tags": tags[n]} for n in range(3)])
    tests = ("tags=bug", "tags!=bug", {"id": [*range(1, 1500)]}, {"at": ["2026-01-01T10:00Z"] * 2})
    assert [memory.read("R1", rows=each).matches for each in tests] == [2, 1, 2, 1]


@pytest.mark.parametrize("root", [{"name": "app"}, {}])
def test_records_under_their_keys_are_rows_even_beside_one_of_another_kind(open_memory, root):
    memory = open_memory(embedder=ConstantEmbedder())
    packages = {f"lib{n}": {"version": f"1.{n}.0", "dev": n % 3 == 0} for n in range(30)}
    memory.offload({"packages": {"": root, **packages}})
    assert memory.query("SELECT version FROM R1 WHERE key = 'lib7'").rows == [("1.7.0",)]
    assert memory.query("SELECT count(version) FROM R1").rows == [(30,)]


def test_a_sources_name_is_a_table_of_its_latest_run(memory):
    for held in (3, 5):
        orders = [{"id": f"A{n}", "is_held": n < held} for n in range(20)]
        memory.offload(orders, source="shop/orders.json")
    memory.offload("ok 1\nok 2\nnot ok 3\n", source="tap")
    assert memory.query('SELECT sum(is_held) FROM "shop/orders.json"').rows == [(5,)]
    both = """-- of two sources
        WITH bad AS (SELECT n FROM tap WHERE tap.text LIKE 'not%')
        SELECT id FROM bad JOIN "shop/orders.json" ON id = 'A' || n"""
    assert memory.query(both).rows == [("A3",)]
    for wrong in ("SELECT * FROM refunds", "SELECT * FROM main.tap"):
        with pytest.raises(InputError, match="no such table"):
            memory.query(wrong)


def hours(memory, form):
    memory.offload([{"n": n, "at": form.format(f"{n:02}")} for n in range(24)])


@pytest.mark.parametrize(
    ("form", "wrong", "right"),
    [
        ("2026-01-15T{}:00:00", "> '2026-01-15 20:00:00'", "> '2026-01-15T20:30'"),
        ("2026-01-15T{}:00:00", "> datetime('2026-01-15 20:00')", "> '2026-01-15T20:00:00Z'"),
        ("2026-01-15 {}:00:00", "> '2026-01-15T20:00:00'", "> '2026-01-15 20:00:00'"),
        ("2026-01-15T{}:00:00Z", "<= '2026-01-15T02:00:00'", ">= '2026-01-15T21:00:00'"),
        (
            "2026-01-15T{}:00:00+02:00",
            "BETWEEN '2026-01-15T01:00Z' AND '2026-01-15T03:30Z'",
            "BETWEEN '2026-01-15T01:00' AND '2026-01-15T03:30'",
        ),
    ],
)
def test_a_time_that_would_be_misjudged_as_text_is_refused(memory, form, wrong, right):
    hours(memory, form)
    with pytest.raises(InputError, match="at is compared as text"):
        memory.query(f"SELECT count(*) FROM R1 WHERE at {wrong}")
    assert memory.query(f"SELECT count(*) FROM R1 WHERE at {right}").rows == [(3,)]


@pytest.mark.parametrize("ending", ["+00", ".000+0530", "-07:00", ",250"])
def test_times_are_picked_in_their_own_zone_however_it_is_written(memory, ending):
    hours(memory, "2026-01-15 {}:00:00" + ending)
    assert memory.read("R1", rows="at>2026-01-15T20:30").matches == 3
    assert memory.query("SELECT count(datetime(at)) FROM R1").rows == [(24,)]


def test_an_empty_cell_is_not_missed_by_a_test_for_its_text(memory):
    memory.offload([{"id": n, "state": ("open", "", "N/A")[n % 3]} for n in range(9)])
    tests = ("state=''", 'state="N/A"', {"state": ""}, "state!=''")
    assert [memory.read("R1", rows=each).matches for each in tests] == [6, 6, 6, 3]
    for test in ("state = ''", "state IN ('open', 'N/A')"):
        with pytest.raises(InputError, match="use IS NULL"):
            memory.query(f"SELECT count(*) FROM R1 WHERE {test}")
    assert memory.query("SELECT count(*) FROM R1 WHERE state = '' OR state IS NULL").rows == [(6,)]


def test_a_comment_neither_hides_a_mistake_nor_makes_one(memory):
    memory.ingest(PARTS, source="parts.csv")
    with pytest.raises(InputError, match="price is text"):
        memory.query("-- what's the sum?\nSELECT sum(price) FROM S1 WHERE part <> 'c'")
    assert memory.query("SELECT count(due) FROM S1 -- as of 2026-01-01").rows == [(3,)]


def test_a_comma_or_a_point_in_a_test_is_not_misread(memory):
    memory.ingest("part;kg\na;1,125\nb;2,5\nc;900,00\n", source="a.csv")
    assert memory.read("a.csv", rows={"kg": {"gt": 1.125}}).matches == 2
    memory.offload([{"id": n} for n in (3, 4, 1200)])
    assert memory.read("R1", rows="id=1,200").matches == 1
    with pytest.raises(InputError, match="use query"):
        memory.read("R1", rows="id=3,4")


def test_pages_of_one_record_stay_apart(memory):
    for n in range(3):
        memory.offload([{"id": n, "name": f"boat{n}"}], source="boats")
    assert memory.query("SELECT id FROM boats").rows == [(0,), (1,), (2,)]


def test_a_count_of_whole_lists_or_of_mere_lines_says_so(memory):
    memory.offload([{"id": 1, "tags": ["bug", "ui"]}, {"id": 2, "tags": ["bug"]}])
    assert "rows of R1_tags" in memory.query("SELECT count(*) FROM R1 WHERE tags = 'bug'").text
    memory.offload("ok 1\nok 2\nnot ok 3\n", source="tap")
    assert "S2 has no table" in memory.query("SELECT count(*) FROM tap").text
