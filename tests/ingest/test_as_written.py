"""A quote says what its source says, whatever the format."""

import io
import json
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml

from tests.support import all_facts, pdf_of, texts, word_file, zip_of

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
MATH = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'


@pytest.fixture
def facts_of(memory, tmp_path):
    def read(content, name=None):
        if name:
            data = content if isinstance(content, bytes) else content.encode()
            (content := tmp_path / name).write_bytes(data)
        memory.ingest(content)
        return all_facts(memory)

    return read


def word_table(*rows):
    def build(document):
        cells = document.add_table(len(rows), len(rows[0]))._cells
        for cell, text in zip(cells, (text for row in rows for text in row), strict=True):
            cell.text = text

    return build


def test_code_keeps_its_indentation_and_its_repeated_lines(memory):
    code = "function find(a) {\n  if (!a) {\n    return null;\n  }\n  log(a);\n  return null;\n}"
    page = f"# Finding\n\n```js\n{code}\n```\n\n" + "Other words fill the page. " * 80
    digest = memory.offload(page, source="guide.md", query="find")
    assert code in digest
    assert code in memory.recall("find returns null").text
    assert code in memory.tools().call("read", {"source": "S1"})


@pytest.mark.parametrize(
    "text",
    [
        "# changes\n- timeout = 30\n+ timeout = 60",
        "# the server\nserver:\n  port: 80\n  hosts:\n    - a_b_c\n    - '*'",
    ],
)
def test_nameless_text_is_not_taken_for_markdown(memory, text):
    memory.ingest(text, source="pasted")
    assert memory.read("pasted").text == text
    assert text in memory.recall("timeout port server changes").text


@pytest.mark.parametrize(
    ("name", "content", "fact"),
    [
        ("a.html", "<p>We saw 10<sup>6</sup> cells.</p>", "We saw 10^6 cells."),
        ("a.md", "We saw 10<sup>6</sup> cells.", "We saw 10^6 cells."),
        ("a.pdf", pdf_of("We saw 10{6} cells."), "We saw 10^6 cells."),
        ("a.rst", "We saw 10\\ :sup:`6` cells.", "We saw 10^6 cells."),
        ("a.html", "<p>It is <del>not</del> refundable.</p>", "It is [struck: not] refundable."),
        (
            "a.html",
            "<p>So <math><semantics><mi>x</mi><annotation encoding='application/x-tex'>x^2"
            "</annotation></semantics></math> holds.</p>",
            "So $x^2$ holds.",
        ),
        ("a.md", "Both $x^*$ and $y^*$ hold.", "Both $x^*$ and $y^*$ hold."),
        ("a.md", "$$\na = b\n- c\n$$", "$$\na = b\n- c\n$$"),
        ("a.md", "7. Voe", "7. Voe"),
        ("a.html", "<ol start='7'><li>Voe</li></ol>", "7. Voe"),
        ("a.md", "---\nabout: >-\n  Two\n  lines.\n---\n", "about: Two lines."),
        ("a.txt", "Pass an httpx.Limits object.", "Pass an httpx.Limits object."),
        ("a.txt", "It is approx. 40 °C there.", "It is approx. 40 °C there."),
        ("a.txt", "See Sect. 3.2 and Suppl. Table 4.", "See Sect. 3.2 and Suppl. Table 4."),
        (None, "<think>It was 1850. No.</think>It was 1871.", "It was 1871."),
    ],
    ids=lambda value: str(value)[:24],
)
def test_markup_that_carries_meaning_is_kept(facts_of, name, content, fact):
    assert texts(facts_of(content, name)) == [fact]


def test_word_keeps_raised_text_and_an_equation(facts_of):
    def build(document):
        paragraph = document.add_paragraph("We saw 10")
        paragraph.add_run("6").font.superscript = True
        paragraph.add_run(" cells, so ")
        paragraph._p.append(parse_xml(f"<m:oMath {MATH}><m:r><m:t>n=k+1</m:t></m:r></m:oMath>"))

    assert texts(facts_of(word_file(build), "a.docx")) == ["We saw 10^6 cells, so $n=k+1$"]


def test_the_target_of_a_link_can_be_read_and_is_erased_with_its_sentence(memory):
    memory.ingest("# Voe\n\nSee [the ledger](https://x.example/7).\n\nIt rains.", source="voe")
    assert "https://x.example/7" in memory.read("voe").text
    memory.erase(fact=memory.search("ledger")[0])
    assert "ledger" not in memory.read("voe").text + memory.read("voe", raw=True).text


def test_a_pdf_keeps_a_compound_and_a_sentence_that_crosses_a_page(memory):
    first = (
        "# Methods\nThe study of the coast was a cross-sectional one in all its parts.\n"
        "We chose for the islands, as before, a design that was also cross-\n"
        "sectional. The birds were counted on each of the northern cliffs"
    )
    receipt = memory.ingest(pdf_of(first, "in the second week of May.", "", "", ""))
    facts = all_facts(memory)
    assert facts[1].text.endswith("also cross-sectional.")
    assert facts[2].text.endswith("northern cliffs in the second week of May.")
    assert (facts[2].heading, facts[2].quote.page) == ("Methods", 1)
    assert "page(s) 3-5" in receipt.warnings[0]


def test_a_table_in_a_pdf_has_its_rows_under_its_header(facts_of):
    page = "Table 1: Counts\n\nBird\tPairs\tYear\nAuks\t41000\t2020\nGull\t12000\t2021"
    row = facts_of(pdf_of(page), "a.pdf")[-1]
    assert (row.type, row.heading) == ("row", "Table 1: Counts")
    assert row.text == "Bird: Gull; Pairs: 12000; Year: 2021"


@pytest.mark.parametrize(
    ("name", "content", "last"),
    [
        (
            "a.html",
            "<table><tr><th>Isle</th><th>Bird</th><th>Pairs</th></tr><tr><td rowspan=2>Sula</td>"
            "<td>Auk</td><td>4</td></tr><tr><td>Gull</td><td>9</td></tr></table>",
            "Isle: Sula; Bird: Gull; Pairs: 9",
        ),
        ("a.csv", "# Source: office, 2024\nisle,pairs\nSula,9\n", "isle: Sula; pairs: 9"),
        ("a.csv", "country,1850,1900\nChad,3,5\n", "country: Chad; 1850: 3; 1900: 5"),
        ("a.csv", "part,mass,span\n,kg,mm\nbolt,2,40\n", "part: bolt; mass kg: 2; span mm: 40"),
        ("a.docx", word_file(word_table(("Sponsor", "Acme"), ("Phase", "III"))), "Phase: III"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_value_stands_under_its_own_header(facts_of, name, content, last):
    assert texts(facts_of(content, name))[-1] == last


def test_a_word_row_that_starts_late_keeps_its_columns(facts_of):
    def build(document):
        word_table(("Isle", "Bird", "Pairs"), ("Sula", "Auk", "4"), ("", "Gull", "9"))(document)
        row = document.tables[0].rows[2]._tr
        row.remove(row.tc_lst[0])
        row.insert(0, parse_xml(f'<w:trPr {WORD}><w:gridBefore w:val="1"/></w:trPr>'))

    assert texts(facts_of(word_file(build), "a.docx"))[-1] == "Bird: Gull; Pairs: 9"


def test_rows_are_shown_under_one_copy_of_their_header(memory):
    memory.ingest("isle,pairs\nSula,9\nVoe,4\nYell,7\n", source="counts.csv")
    lines = memory.recall("pairs on Sula, Voe and Yell").text.splitlines()
    assert lines[1:] == ["| isle | pairs |", "| - |", "| Sula | 9 |", "| Voe | 4 |", "| Yell | 7 |"]


def test_no_field_of_a_record_is_dropped(memory):
    memory.ingest([{"url": "https://a.example", "title": "Owls", "score": 0.93, "type": "news"}])
    text = memory.recall("the score and type of Owls").text
    assert all(value in text for value in ("https://a.example", "Owls", "0.93", "news"))


def test_the_legs_of_one_journey_stay_together(facts_of):
    journeys = [[{"leg": "A1"}, {"leg": "B2"}], [{"leg": "C3"}]]
    assert texts(facts_of(journeys)) == ["#: 1; leg: A1", "#: 1; leg: B2", "#: 2; leg: C3"]


def test_what_differs_in_case_or_in_its_owner_is_not_merged(memory):
    memory.ingest("The laser draws 5 mW.", source="one")
    memory.ingest("The laser draws 5 MW.", source="two")
    memory.ingest("Aspirin\nDose: 5 mg\n\nWarfarin\nDose: 5 mg", source="drugs")
    laser, doses = memory.recall("laser").text, memory.recall("dose of aspirin, warfarin").text
    assert ("5 mW" in laser, "5 MW" in laser) == (True, True)
    assert doses.startswith("[S3] drugs\n> Aspirin\n> Dose: 5 mg\n> Warfarin\n> Dose: 5 mg")


def test_a_request_gives_speakers_and_an_image_gives_nothing(facts_of, memory):
    image = {"type": "image", "data": "iVBORw0K" * 500, "mimeType": "image/png"}
    memory.ingest({"messages": [{"role": "user", "name": "Ines", "content": "I sail."}]})
    facts = facts_of({"content": [image, {"type": "text", "text": "The chart shows a reef."}]})
    found = [(fact.speaker, fact.text) for fact in facts]
    assert found == [("Ines", "I sail."), (None, "The chart shows a reef.")]


SAID = "The café opened in 1998."
OFFICE = "urn:oasis:names:tc:opendocument:xmlns"


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Note", "Year", "Guests"])
    book.active.append([SAID, 1998, 40])
    book.save(file)
    return file.getvalue()


def strict_word_file():
    archive = zipfile.ZipFile(io.BytesIO(word_file(lambda file: file.add_paragraph(SAID))))
    usual = docx.oxml.ns.nsmap["w"].encode()
    strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
    return zip_of({name: archive.read(name).replace(usual, strict) for name in archive.namelist()})


FILES = {
    "a.xlsx": workbook(),
    "strict.docx": strict_word_file(),
    "a.odt": zip_of(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": f'<o:document-content xmlns:o="{OFFICE}:office:1.0" xmlns:t="{OFFICE}'
            f':text:1.0"><o:body><o:text><t:p>{SAID}</t:p></o:text></o:body></o:document-content>',
        }
    ),
    "a.atom": '<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>Café'
    f'</title><content type="html">&lt;p&gt;{SAID}&lt;/p&gt;</content></entry></feed>',
    "a.ipynb": json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": [SAID]}]}),
    "a.eml": "From: a@example.org\r\nContent-Type: text/plain; charset=utf-8\r\n"
    "Content-Transfer-Encoding: quoted-printable\r\n\r\nThe caf=C3=A9 ope=\r\nned in 1998.\r\n",
    "a.rst": f"News\n====\n\n.. note::\n   {SAID}\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("is_named", [True, False])
def test_each_format_gives_its_text(facts_of, name, is_named):
    assert SAID in texts(facts_of(FILES[name], name if is_named else "download"))[-1]


@pytest.mark.parametrize("label, ending", [("(a)", "; and"), ("b)", ", or"), ("3.", ";")])
def test_a_wrapped_item_that_ends_in_the_middle_of_a_sentence_is_joined(memory, label, ending):
    item = f"{label} The keeper must tell the harbour master or\n    Lloyd's of any wreck{ending}"
    memory.ingest(f"The duties are these:\n\n{item}\n\n(z) The lamp is lit at dusk.")
    assert "master or Lloyd's of any wreck" in memory.search("keeper", k=1)[0].text


def test_a_wrapped_sentence_before_a_footnotes_mark_is_joined(memory):
    memory.ingest("If the lamp fails in the night, the keeper must\nring the bell.  [1]")
    assert "must ring the bell." in memory.search("keeper", k=1)[0].text
