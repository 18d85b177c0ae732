"""Each value of a sheet or a CSV file stands under its own header, and none is dropped."""

import csv
import io
import zipfile

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font

from tests.support import ConstantEmbedder, all_facts, texts, zip_of


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


def xlsx(rows, change=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save(file)
    return file.getvalue()


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def edited(file, member, old, new):
    archive = zipfile.ZipFile(io.BytesIO(file))
    parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[member]
    return zip_of(parts | {member: parts[member].replace(old, new)})


def rows_of(memory, content, name):
    memory.ingest(content, source=name)
    return [fact.text for fact in all_facts(memory) if fact.type == "row"]


HIVES = [["Hive", "Frames", "Kilos"], ["North", 10, 31], ["South", 8, 24]]
NAMES = [["Hive", "Keeper"], ["North", "Ida"], ["South", "Per"]]
SHEETS = {
    "a second table": (
        [*HIVES, [], ["Buyer", "Jars", "Paid"], ["Deli", 40, 280]],
        "Buyer: Deli; Jars: 40; Paid: 280",
    ),
    "one with a title": (
        [*HIVES, [], ["Sales"], [], ["Buyer", "Town"], ["Deli", "Ribe"]],
        "Buyer: Deli; Town: Ribe",
    ),
    "figures after words": (
        [*NAMES, [], ["Buyer", "Jars"], ["Deli", 40], ["Inn", 12]],
        "Buyer: Inn; Jars: 12",
    ),
    "wider words": (
        [*NAMES, [], ["Buyer", "Town", "Day"], ["Deli", "Ribe", "Monday"]],
        "Buyer: Deli; Town: Ribe; Day: Monday",
    ),
    "a gap in one table": (
        [*HIVES, [], ["East", "n/a", "n/a"], ["West", 9, 20]],
        "Hive: West; Frames: 9; Kilos: 20",
    ),
    "a gap in words": (
        [*NAMES, [], ["East", "Ola"], ["West", "Liv"]],
        "Hive: West; Keeper: Liv",
    ),
    "two columns of words": (NAMES, "Hive: South; Keeper: Per"),
    "one column": ([["Keeper"], ["Ida"], ["Berg, Per"]], "Keeper: Berg, Per"),
    "one column with a title": ([["Bee club"], [], ["Keeper"], ["Ida"]], "Keeper: Ida"),
    "one column and an empty one": ([["Keeper", ""], ["Ida", ""]], "Keeper: Ida"),
    "one column with no header": ([["ida@example.org"], ["per@example.org"]], "per@example.org"),
}


@pytest.mark.parametrize("case", SHEETS)
@pytest.mark.parametrize(("save", "name"), [(xlsx, "a.xlsx"), (as_csv, "a.csv")])
def test_the_last_row_is_under_its_own_header(memory, case, save, name):
    rows, expected = SHEETS[case]
    assert rows_of(memory, save(rows), name)[-1] == expected


def test_each_table_of_a_file_is_queried_apart(memory):
    memory.ingest(as_csv(SHEETS["a second table"][0]), source="a.csv")
    assert memory.query("SELECT sum(Kilos) FROM S1").rows == [(55,)]
    assert memory.query("SELECT Buyer, Paid FROM S1_2").rows == [("Deli", 280)]
    assert "Buyer: Deli" in memory.read("S1").text


@pytest.mark.parametrize("odd", [[4, 4, 4], [4], ["none", "none", "none"], ["East"]])
def test_a_row_of_equal_or_missing_values_is_no_subheading(memory, odd):
    memory.ingest(xlsx([["A", "B", "C"], [1, 2, 3], odd, [5, 6, 7]]), source="a.xlsx")
    assert memory.query("SELECT count(*) FROM S1").rows == [(3,)]


def test_a_label_over_rows_is_their_subheading(memory):
    memory.ingest(xlsx([HIVES[0], ["Orchard"], HIVES[1], ["Heath"], HIVES[2]]), source="a.xlsx")
    assert [fact.heading for fact in all_facts(memory)] == ["Orchard", "Heath"]


FORM = [["Apiary", "Ribe"], ["Keeper", "Ida"], ["Hives", 14], ["Licence", "DK-77"]]


def test_the_fields_of_a_form_are_given_no_header(memory):
    assert rows_of(memory, xlsx(FORM), "a.xlsx")[:2] == ["Apiary: Ribe", "Keeper: Ida"]


def bold_top(sheet):
    for cell in sheet[1]:
        cell.font = Font(bold=True)


@pytest.mark.parametrize("mark", [bold_top, lambda sheet: setattr(sheet, "freeze_panes", "A2")])
def test_a_row_that_is_set_as_a_header_is_one(memory, mark):
    file = xlsx([["Setting", "Value"], *FORM], mark)
    assert rows_of(memory, file, "a.xlsx")[0] == "Setting: Apiary; Value: Ribe"


@pytest.mark.parametrize("cells", ["9.5\n48\n", "9,50\n48,00\n"])
def test_a_lone_column_is_a_table(memory, cells):
    memory.ingest(f"price\n{cells}", source="a.csv")
    assert memory.query("SELECT sum(price) FROM S1").rows == [(57.5,)]


def test_what_a_workbook_hides_is_read(memory):
    def hide(sheet):
        sheet.row_dimensions[2].hidden = sheet.column_dimensions["B"].hidden = True
        sheet["C3"].comment = Comment("Weighed with the lid on.", "Ida")
        sheet.oddFooter.center.text = "Unaudited"
        old = sheet.parent.create_sheet("Old")
        old.append(["Hive", "Lost"])
        old.append(["East", 1])
        old.sheet_state = "hidden"

    assert not memory.ingest(xlsx(HIVES, hide), source="a.xlsx").warnings
    facts = {fact.text: fact.heading for fact in all_facts(memory)}
    assert "Hive: North; Frames: 10; Kilos: 31" in facts
    assert facts["Hive: East; Lost: 1"] == "Old (hidden sheet)"
    assert facts["Weighed with the lid on."] == "Comment by Ida > on Sheet!C3, in the row of South"
    assert "Unaudited" in facts


@pytest.mark.parametrize(("saved", "shown"), [("", "=B2*2"), ("0", "=B2*2"), ("20", "20")])
def test_a_formula_gives_its_result_or_else_itself_and_a_warning(memory, saved, shown):
    file = xlsx([HIVES[0], ["North", 10, "=B2*2"]])
    file = edited(file, "xl/worksheets/sheet1.xml", b"<v></v>", f"<v>{saved}</v>".encode())
    warnings = memory.ingest(file, source="a.xlsx").warnings
    assert texts(all_facts(memory)) == [f"Hive: North; Frames: 10; Kilos: {shown}"]
    assert any("no saved result (C2)" in each for each in warnings) == shown.startswith("=")


def test_a_thread_of_comments_is_read_once(memory):
    def comment(sheet):
        sheet["B2"].comment = Comment("[Threaded comment] Comment: Count again.", "tc={1}")

    links = "xl/worksheets/_rels/sheet1.xml.rels"
    link = b'<Relationship Id="t" Type="t" Target="../threadedComments/threadedComment1.xml"/>'
    file = edited(xlsx(HIVES, comment), links, b"</Relationships>", link + b"</Relationships>")
    with zipfile.ZipFile(copy := io.BytesIO(file), "a") as archive:
        archive.writestr("xl/persons/person.xml", '<a><person displayName="Ida" id="1"/></a>')
        archive.writestr(
            "xl/threadedComments/threadedComment1.xml",
            '<a><threadedComment ref="B2" personId="1"><text>Count again.</text>'
            "</threadedComment></a>",
        )
    memory.ingest(copy.getvalue(), source="a.xlsx")
    [fact] = (each for each in all_facts(memory) if each.type == "prose")
    assert (fact.text, fact.heading.partition(" >")[0]) == ("Count again.", "Comment by Ida")
