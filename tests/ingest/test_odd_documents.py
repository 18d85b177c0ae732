"""Documents that once crashed a reader or a digest, or took quadratic time."""

import textwrap
import unicodedata

import pytest

from semmem import InputError
from tests.support import (
    BAKERY,
    LIGHTHOUSE,
    ConstantEmbedder,
    all_facts,
    pdf_of,
    survey,
    texts,
    word_file,
    zip_of,
)


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


@pytest.mark.parametrize("note", ["calm", "a swell from the west " * 12], ids=["short", "long"])
def test_a_document_that_opens_with_a_table_is_digested(memory, note):
    page = f"# Tides\n\n| Port | Height | Sea |\n|---|---|---|\n| Varde | 3.1 | {note} |\n\n"
    digest = memory.offload(page + survey("terns"), source="tides.md", budget=150)
    assert "Varde" in digest
    assert memory.count_tokens(digest) <= 150


def test_an_office_file_that_opens_with_a_table_is_digested(memory):
    def build(document):
        for cell, text in zip(
            document.add_table(2, 2)._cells, ("Port", "Height", "Varde", "3.1"), strict=True
        ):
            cell.text = text
        document.add_paragraph(survey("terns"))

    assert "Varde" in memory.offload(word_file(build))


def test_half_a_character_in_a_pdfs_title_or_outline_is_replaced(memory):
    title = "/Title <FEFF0054006900640065D83D>"
    file = pdf_of("The tide turns at noon.")
    file = file.replace(b"/Root", f"/Info << {title} >> /Root".encode())
    file = file.replace(b"/Catalog", f"/Catalog /Outlines << /First << {title} >> >>".encode())
    memory.ingest(file, source="tides")
    assert memory.read("tides").text == "The tide turns at noon."


@pytest.mark.parametrize("indent", ["", ".. note::\n\n   "])
def test_a_very_long_line_in_rst_is_read_with_the_rest(memory, indent):
    line = survey("terns", 200).replace("\n\n", " ")
    page = f"Counts\n======\n\nThe season was short.\n\n{indent}{line}\n"
    assert "The season was short." in memory.offload(page, source="counts.rst")
    assert line in memory.read("counts.rst").text


def test_an_archive_that_lost_some_bytes_is_refused(memory):
    archive = zip_of({"a.xml": "<a/>", "b.xml": "<b/>"})
    with pytest.raises(InputError, match="damaged"):
        memory.ingest(archive[:10] + archive[12:])


@pytest.mark.parametrize("marks", ["\u0316\u0301", "\u0f73", "\uff9e\u0301"])
def test_a_pile_of_combining_marks_is_never_sorted_at_once(memory, monkeypatch, marks):
    sizes, normalize = [], unicodedata.normalize

    def counted(form, text):
        sizes.append(len(text))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", counted)
    memory.ingest(f"Cafe\u0301 z{marks * 4_000}.", source="pile")
    memory.recall(f"z{marks * 4_000}")
    assert memory.read("pile").text.startswith("Café ")
    assert max(sizes) < 1_000


def test_a_thousand_headings_with_no_blank_line_between_them(memory):
    page = "".join(f"Berth {number}\n=========\n" for number in range(1_100))
    memory.ingest(f"{page}All are free.", source="berths.txt")
    (hit,) = memory.search("All are free", k=1, exact=True)
    assert (hit.heading, hit.quote.line) == ("Berth 1099", 2_201)


def test_one_huge_row_is_refused_before_the_others_are_padded_to_it(memory):
    with pytest.raises(InputError, match="1,500 cells"):
        memory.ingest("a,b\n" * 1_500 + ",".join("x" * 1_500), source="ragged.csv")


def placed(pieces):
    """A PDF that draws each (column, row, text) in the order given."""
    moves = (f") Tj 1 0 0 1 {40 + 185 * x} {750 - 14 * y} Tm ({text}" for x, y, text in pieces)
    return pdf_of("".join(moves))


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize("order", ["across", "right first", "left first"])
def test_a_pdfs_columns_are_read_in_turn_however_they_are_drawn(memory, columns, order):
    text = " ".join(f"{LIGHTHOUSE} {BAKERY} {LIGHTHOUSE}".split())
    lines = textwrap.wrap(text, 30)
    height = -(-len(lines) // columns)
    pieces = [(*divmod(at, height), line) for at, line in enumerate(lines)]
    keys = {"across": lambda p: p[1], "right first": lambda p: -p[0], "left first": lambda p: p[0]}
    memory.ingest(placed(sorted(pieces, key=keys[order])), source="leaflet")
    assert " ".join(memory.read("leaflet").text.split()) == text


def test_a_pdfs_table_of_phrases_is_not_taken_for_columns(memory):
    rows = [(f"lamp {n} does not turn on", f"change the fuse in box {n}") for n in range(8)]
    memory.ingest(placed((x, y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)))
    assert texts(all_facts(memory)) == [": ".join(row) for row in rows]
