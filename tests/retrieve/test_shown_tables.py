"""What `recall` and `query` show of a table."""

import pytest

from semmem.present import render
from semmem.retrieve.passages import Passage, parts_of
from semmem.store.tables import captures, occurrences
from tests.support import ConstantEmbedder

SHEET = """Quay accounts of Varde were as follows (in thousands):

| | 2024 | 2023 |
|---|---|---|
| Income: | | |
| Mooring dues | 1,200 | 1,100 |
| Fines | | 250 |
| Total income | 1,200 | 1,350 |
| Dredging | (700) | (650) |
"""


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


def test_a_small_table_is_shown_whole_under_its_caption(memory):
    memory.ingest(SHEET, source="quay.md")
    assert memory.recall("mooring dues").text.split("\n")[-9:] == [
        "§ Quay accounts of Varde were as follows (in thousands)",
        "| | 2024 | 2023 |",
        "| - |",
        "| Income |",
        "| Mooring dues | 1,200 | 1,100 |",
        "| Fines | | 250 |",
        "| Total income | 1,200 | 1,350 |",
        "| |",
        "| Dredging | (700) | (650) |",
    ]


def test_a_part_of_a_table_says_how_many_rows_it_lacks(memory):
    rows = "".join(f"| Pier {n} | {n},500 | {n},400 |\n" for n in range(1, 41))
    memory.ingest(SHEET + rows, source="quay.md")
    context = memory.recall("dredging", budget=120)
    shown = sum(hit.type == "row" for hit in context.hits)
    assert "(700)" in context.text
    assert f"\n… {44 - shown} more rows" in context.text


def test_rows_that_were_stored_without_their_table_keep_every_heading(memory):
    memory.ingest(SHEET, source="quay.md")
    with memory._scope.read() as sql:
        rows = occurrences.select(sql, "type = 'row'")
        (capture,) = captures.by_id(sql, {rows[0].capture}).values()
    old = [Passage(row._replace(layout=row.layout.partition("/")[0]), capture) for row in rows[:2]]
    assert render(parts_of(old, count_rows=True)).split("\n")[1:] == [
        "§ Quay accounts of Varde were as follows (in thousands) > Income",
        "| | 2024 | 2023 |",
        "| - |",
        "| Mooring dues | 1,200 | 1,100 |",
        "| Fines | | 250 |",
    ]


def test_a_table_with_subheadings_is_one_table_to_query(memory):
    memory.ingest(SHEET, source="quay.md")
    found = memory.query("SELECT label, _2023, section FROM S1 WHERE _2023 < 300")
    assert [*map(tuple, found.rows)] == [("Fines", 250, "Income"), ("Dredging", -650, None)]


def test_an_erased_sentence_is_no_longer_a_caption(memory):
    memory.ingest(
        f"{SHEET}\nThe quay accounts of Varde are audited, in thousands.", source="quay.md"
    )
    (lead,) = (hit for hit in memory.search("were as follows") if hit.text.endswith(":"))
    memory.erase(fact=lead)
    text = memory.recall("mooring dues").text
    assert "1,200" in text
    assert "Quay accounts" not in text
