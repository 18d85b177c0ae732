"""Files as people save them give the same facts as clean ones, or a message with the cause."""

import gzip
import textwrap
import unicodedata
from datetime import UTC, datetime

import docx
import pytest

from semmem import InputError, limits
from tests.support import all_facts, pdf_of, texts, word_file, zip_of

FACTS = [
    "The café in Zürich opened its “garden” terrace to the public early in the spring of 1998.",
    "A crème brûlée costs €7 there.",
]
PROSE = " ".join(FACTS)
ROWS = ["city: Zürich; note: lake, hills; people: 421878", "city: Bern; people: 134794"]
TABLE = 'city,note,people\nZürich,"lake, hills",421878\nBern,,134794\n'
SEMICOLONS = "city;note;people\nZürich;lake, hills;421878\nBern;;134794\n"


@pytest.fixture
def facts_of(memory, tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        memory.ingest(tmp_path / name)
        return texts(all_facts(memory))

    return read


SAVED = {
    "bom.txt": PROSE.encode("utf-8-sig"),
    "pasted.txt": PROSE.replace(" ", "\u00a0"),
    "coloured.txt": f"\x1b[1;32m{PROSE}\x1b[0m",
    "utf16.txt": PROSE.encode("utf-16"),
    "bare-utf16.txt": PROSE.encode("utf-16-be"),
    "windows.txt": PROSE.encode("cp1252"),
    "wrapped.txt": "\r\n".join(textwrap.wrap(PROSE, 40)),
    "decomposed.MD": unicodedata.normalize("NFD", PROSE),
    "says-latin.HTML": f'<meta charset="iso-8859-1"><p>{PROSE}</p>',
    "says-utf8.html": f'<meta charset="utf-8"><p>{PROSE}</p>'.encode("cp1252"),
    "packed.txt.gz": gzip.compress(PROSE.encode()),
    "letter.DOCX": word_file(lambda document: document.add_paragraph(PROSE)),
}
TABLES = {
    "clean.csv": TABLE,
    "excel.CSV": ("sep=;\n" + SEMICOLONS).replace("\n", "\r\n").encode("cp1252"),
    "titled.csv": "Swiss cities;;\nExported in May\n;;\n" + SEMICOLONS.replace("\nB", "\n\n;;\nB"),
    "tabs.tsv": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "no-suffix": TABLE,
    "lines.jsonl": '{"city": "Zürich", "note": "lake, hills", "people": 421878}\r\n\r\n'
    '{"city": "Bern", "people": 134794}\r\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_prose_however_it_was_saved(facts_of, name):
    assert facts_of(name, SAVED[name]) == FACTS


@pytest.mark.parametrize("name", TABLES)
def test_a_row_carries_its_column_names(facts_of, name):
    assert facts_of(name, TABLES[name]) == ROWS


def test_decimal_commas_and_a_table_without_a_header_are_kept_as_written(facts_of):
    assert facts_of("a.csv", "Bern;1,5;2,5\nGenf;3,5;4,5\n") == ["Bern; 1,5; 2,5", "Genf; 3,5; 4,5"]


def test_a_word_file_gives_headings_tables_and_tracked_insertions(memory):
    def build(document):
        document.add_heading("Cities", 0)
        document.add_heading("Sizes", 1)
        paragraph = document.add_paragraph("Bern is ")
        paragraph._p.append(inserted := docx.oxml.OxmlElement("w:ins"))
        inserted.append(paragraph.add_run("not small.")._r)
        cells = document.add_table(2, 2)._cells
        for cell, text in zip(cells, ("city", "people", "Bern", "134794"), strict=True):
            cell.text = text

    memory.ingest(word_file(build))
    found = [(fact.title, fact.heading, fact.text) for fact in all_facts(memory)]
    assert found == [("Cities", "Sizes", "Bern is not small."), ("Cities", "Sizes", ROWS[1])]


def test_a_word_that_a_pdf_hyphenates_is_joined(facts_of):
    page = "The keepers of the station were supplied by a row-\ning boat on every second Friday."
    assert "a rowing boat" in facts_of("a.pdf", pdf_of(page))[0]


@pytest.mark.parametrize(
    "spelling",
    ["2024-05-31", "31 May 2024", "May 31st, 2024", "31.05.2024", "5/31/2024", "20240531"],
)
def test_the_usual_spellings_of_a_date(memory, spelling):
    assert memory.remember("It rained.", date=spelling).date == datetime(2024, 5, 31, tzinfo=UTC)


def test_an_ambiguous_date_is_refused(memory):
    with pytest.raises(InputError, match="two ways"):
        memory.remember("It rained.", date="01/02/2024")


ENCRYPTED = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -1 /O (%s) /U (%s) >> /Root" % (
    b"o" * 32,
    b"u" * 32,
)
REFUSED = {
    "locked.pdf": (pdf_of("Hidden.").replace(b"/Root", ENCRYPTED), "encrypted"),
    "cut.pdf": (b"%PDF-1.4 and nothing else", "damaged"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
    "cut.docx": (SAVED["letter.DOCX"][:900], "damaged"),
    "sheet.xlsx": (zip_of({"xl/workbook.xml": ""}), "zip archive"),
    "photo.png": (b"\x89PNG\r\n" + bytes(99), "image"),
    "quote.csv": (TABLE + 'Genf,"open,1\n', "line 4"),
    "line.jsonl": ('{"a": 1}\n{"a": \n', "line 3"),
    "deep.json": ("[" * 5_000 + "]" * 5_000, "deep"),
    "deep.html": ("<div>" * 5_000 + "text", "deep"),
    "large.txt": ("word " * 30_000, "limit"),
    "bomb.gz": (gzip.compress(b"a" * 5_000_000), "limit"),
    "bomb.docx": (zip_of({"word/document.xml": "a" * 5_000_000}), "unpacks"),
    "bomb.xlsx": (zip_of({"xl/sharedStrings.xml": "a" * 5_000_000}), "unpacks"),
    "bomb.epub": (zip_of({"OEBPS/a.xhtml": "a" * 5_000_000}), "unpacks"),
    "cut.ipynb": ('{"cells": [{"source": "x"}]}', "damaged"),
    "cut.atom": ("<feed><entry><title>Half", "damaged"),
    "long.pdf": (pdf_of(*["A page."] * 4), "pages"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_or_is_past_a_limit_names_its_cause(
    facts_of, memory, monkeypatch, name
):
    for limit, value in (("SOURCE_BYTES", 100_000), ("UNPACKED_BYTES", 10**6), ("PDF_PAGES", 3)):
        monkeypatch.setattr(limits, limit, value)
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        facts_of(name, content)
    assert memory.stats().sources == 0


def test_front_matter_may_have_trailing_spaces(memory, tmp_path):
    (tmp_path / "a.md").write_text(f"--- \ntitle: Cafés \ndate: 2021-03-14 \n--- \n{PROSE}")
    memory.ingest(tmp_path / "a.md")
    fact = all_facts(memory)[0]
    assert fact.text == FACTS[0]
    assert (fact.title, fact.date) == ("Cafés", datetime(2021, 3, 14, tzinfo=UTC))


@pytest.mark.parametrize("opening", ["Pass **kwargs on.", "Calls\n*****\n\nSee **PEP 448**."])
def test_a_reference_page_is_not_taken_for_markdown(facts_of, opening):
    example = ">>> try:\n...     f()\n... finally:\n...     g()"
    page = f"{opening}\n\n     Deeply indented prose is\n     wrapped too.\n\n{example}"
    assert facts_of("a.txt", page)[1:] == ["Deeply indented prose is wrapped too.", example]


@pytest.mark.both_record_stores
def test_a_file_is_read_by_the_name_that_cites_it(memory, tmp_path):
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text(f"Kept in {folder}.")
        memory.ingest(tmp_path / folder / "a.txt")
        assert memory.read("a.txt" if folder == "one" else "two/a.txt").text == f"Kept in {folder}."
    with pytest.raises(InputError, match="Several files"):
        memory.read("a.txt")
    with pytest.raises(InputError, match="one by one"):
        memory.ingest([tmp_path / "one" / "a.txt"])


def test_documents_beside_a_store_are_read_and_filtered_by_path(semmem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text(PROSE, encoding="utf-8")
    for _ in range(2):
        assert len(semmem("ingest", ".", "--json", store=".").json["sources"]) == 1
    assert len(semmem("search", "café", "--where", "source=a.txt", "--json", store=".").json) == 2
