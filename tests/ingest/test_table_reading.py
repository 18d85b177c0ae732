"""A table's values stand under their own headers, with its caption and unit, in any format."""

from pathlib import Path

import pytest

from semmem.ingest.readers.content import read_content
from semmem.ingest.split import split
from tests.drawn import drawn_pdf

TEXT = "The harbour had a busy year, and the board is pleased with all that was done in it."
HARBOURS = "Harbour    Berths    Depth\nArle          110      3.5\nBrenn         117      4.5"


def read(content, name):
    (document,) = read_content(content, name, str).documents
    return document


def rows(content, name="a.pdf"):
    facts = split(read(content, name), name)
    return [(fact.heading, fact.text) for fact in facts if fact.type == "row"]


def markdown(*lines):
    return "\n".join([lines[0], "|---" * (lines[0].count("|") - 1) + "|", *lines[1:]])


def test_a_statement_has_its_years_unit_subheadings_and_whole_labels():
    page = f"""
{TEXT}

!Balance sheet
(in thousands)
!                                              2024        2023
Current assets:
  Cash . . . . . . . . . . . . . . . . .   $  1,200    $    900
  Fees that ships owe, less an allowance
    for doubtful accounts . . . . . . .         (35 )        40
Cranes................................                    7,000

{TEXT}
"""
    table = "Balance sheet > (in thousands)"
    assert rows(drawn_pdf(page)) == [
        (f"{table} > Current assets", "Cash; 2024: $1,200; 2023: $900"),
        (
            f"{table} > Current assets",
            "Fees that ships owe, less an allowance for doubtful accounts; 2024: (35); 2023: 40",
        ),
        (table, "Cranes; 2023: 7,000"),
    ]


@pytest.mark.parametrize("rule", ["\n            ---------------------    -------------", ""])
def test_a_spanning_header_names_all_its_columns_and_no_others(rule):
    page = f"""
                    Cargo                Ferry{rule}
            Gross
Quay        tons    Calls    Days    Cars    Seats
North       1,200      31     4.5     210    1,900
South         800      12     2.5     110    1,100
"""
    assert rows(drawn_pdf(page))[1][1] == (
        "Quay: South; Cargo Gross tons: 800; Cargo Calls: 12; Cargo Days: 2.5; "
        "Ferry Cars: 110; Ferry Seats: 1,100"
    )


def test_a_header_that_changes_midway_replaces_the_one_above():
    page = """
Model         Data: Terns
             P      R      F1
Base       75.1   66.6   70.6
Ours       76.3   74.0   75.1
              Data: Gulls
Base       65.4   55.3   59.9
Ours       74.7   68.6   71.5

Table 3: Results on both birds.
"""
    heading, text = rows(drawn_pdf(page))[-1]
    assert heading == "Table 3: Results on both birds."
    assert text == "Model: Ours; Data: Gulls P: 74.7; Data: Gulls R: 68.6; Data: Gulls F1: 71.5"


@pytest.mark.parametrize("repeated", ["", "Harbour    Berths    Depth\n"])
def test_a_table_goes_on_over_pages(repeated):
    first = f"{TEXT}\n\n{HARBOURS}"
    second = f"{repeated}Calder        124      5.5\nDunvik        131      6.5"
    document = read(drawn_pdf(first, second, f"{repeated}Eskby         138      7.5"), "a.pdf")
    found = [block for block in document.blocks if block.type == "row"]
    assert [block.page for block in found] == [1, 1, 2, 2, 3]
    assert found[-1].text == "Harbour: Eskby; Berths: 138; Depth: 7.5"
    assert sum(block.opens_table for block in found) == 1


def test_a_table_below_text_on_the_next_page_takes_no_header_from_the_last():
    second = f"{TEXT}\n\nDues        1,240      5.5\nFines       1,310      6.5"
    assert rows(drawn_pdf(HARBOURS, second))[-1][1] == "Fines; 1,310; 6.5"


def test_columns_that_cannot_be_told_are_shown_as_laid_out():
    page = """
Quay          2024      2023
North        1,200     1,100
South        1,300     1,250
West            4,100,000.25
"""
    (block,) = read(drawn_pdf(page), "a.pdf").blocks
    assert block.type == "code"
    assert [line.split()[-1] for line in block.text.split("\n")][::3] == ["2023", "4,100,000.25"]


def test_a_unit_for_all_tables_holds_until_its_section_ends():
    table = "\n\n!            2024     2023\nDues       1,200    1,100\nFines        300      250"
    notes = f"!NOTES\n(all tabular amounts in thousands)\n\n{TEXT}"
    pages = notes, f"!1. Income\n\n{TEXT}{table}\n\n{TEXT}", f"!STAFF\n\nAll is well.{table}"
    headings = [heading for heading, _ in rows(drawn_pdf(*pages))]
    assert ["in thousands" in heading for heading in headings] == [True, True, False, False]


def test_a_lettered_heading_takes_the_place_of_the_one_before():
    page = f"!a. Dues\n\n{TEXT}\n\n!b. Closed quays\n\n{HARBOURS}"
    assert rows(drawn_pdf(page))[0][0] == "b. Closed quays"


def test_a_form_is_read_with_what_was_filled_in():
    widget = "/Subtype/Widget /F 4 /FT"
    notes = [
        f"{widget}/Tx /T(boat) /V(Petrel) /Rect[150 746 300 760]",
        f"{widget}/Btn /T(winter) /V/Yes /AS/Yes /AP<</N<</Yes 3 0 R>>>> /Rect[50 733 60 743]",
        f"{widget}/Tx /T(remarks) /V(Arrives in May) /Rect[50 600 300 640]",
        f"{widget}/Tx /Ff 8192 /T(pin) /V(4711) /Rect[50 500 300 520]",
        "/Subtype/Text /Contents(Fee is unpaid) /Rect[400 746 420 760]",
    ]
    document = read(drawn_pdf("Name of boat:\n  Stays over winter", notes=notes), "a.pdf")
    assert document.raw.split("\n") == [
        "Name of boat: Petrel",
        "☑ Stays over winter",
        "remarks: Arrives in May",
        "Comment: Fee is unpaid",
    ]


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("C:\\My Files\\report final", None),
        ("/home/ann/tides", None),
        ("Microsoft Word - tides v2.doc", None),
        ("tides 2024.indd", None),
        ("Untitled-1", None),
        ("Input/output of a harbour", "Input/output of a harbour"),
        ("Untitled land in Norway", "Untitled land in Norway"),
    ],
)
def test_a_title_that_a_program_made_up_is_dropped(stated, title):
    assert read(drawn_pdf(TEXT, title=stated), "a.pdf").title == title


@pytest.mark.parametrize(
    ("above", "heading"),
    [
        ("It grew. Dues were as follows (in millions):", "Dues were as follows (in millions)"),
        ("## Dues\n\n(EUR thousands)", "Dues > (EUR thousands)"),
        ("Table 2: Dues by quay", "Table 2: Dues by quay"),
        ("Dues rose by a tenth ($4 million).", None),
    ],
)
def test_the_text_above_a_table_gives_its_caption_and_unit(above, heading):
    text = f"{above}\n\n" + markdown("| | 2024 |", "| North | 1,200 |")
    assert rows(text, "a.md") == [(heading, "North; 2024: 1,200")]


def test_a_group_that_is_named_once_names_each_of_its_columns():
    text = markdown(
        "| ($ in millions) | | Group | | Parent | |",
        "| | 2024 | 2023 | 2024 | 2023 | Change |",
        "| Dues | 1.5 | 2.5 | 3.5 | 4.5 | 5% |",
    )
    cells = "Group 2024: 1.5; Group 2023: 2.5; Parent 2024: 3.5; Parent 2023: 4.5; Change: 5%"
    assert rows(text, "a.md") == [("($ in millions)", f"Dues; {cells}")]


def test_years_that_are_restated_midway_head_the_rows_below_and_counts_do_not():
    text = markdown(
        "| | 2024 | 2023 |",
        "| Dues | 15 | 25 |",
        "| Calls | 2021 | 2020 |",
        "| Fines | 3 | 4 |",
        "| | 2022 | 2021 |",
        "| Dues | 35 | 45 |",
    )
    assert [text for _, text in rows(text, "a.md")][2:] == [
        "Fines; 2024: 3; 2023: 4",
        "Dues; 2022: 35; 2021: 45",
    ]


def test_a_subheading_ends_with_its_total():
    text = markdown(
        "| | 2024 |",
        "| ASSETS | |",
        "| Current assets: | |",
        "| Cash | 5 |",
        "| Total current assets | 5 |",
        "| Cranes | 7 |",
    )
    inner = "ASSETS > Current assets"
    assert [heading for heading, _ in rows(text, "a.md")] == [inner, inner, "ASSETS"]


def test_signs_in_cells_of_their_own_stay_with_their_figures():
    page = (
        "<table><tr><td></td><td colspan=2>2024</td><td></td><td colspan=2>2023</td><td></td></tr>"
        "<tr><td>Dues</td><td>$</td><td>1,200</td><td></td><td>$</td><td>(90</td><td>)</td></tr>"
        "<tr><td>Fines</td><td colspan=2>(30</td><td>)</td><td colspan=2>25</td><td></td></tr>"
        "</table>"
    )
    assert [text for _, text in rows(page, "a.html")] == [
        "Dues; 2024: $1,200; 2023: $(90)",
        "Fines; 2024: (30); 2023: 25",
    ]


def test_a_long_unit_stays_over_its_table_and_out_of_the_text_below():
    unit = "(In millions, except the number of shares, which is in thousands, and rates)"
    table = "!            2024     2023\nDues       1,200    1,100\nFines        300      250"
    assert rows(drawn_pdf(f"{TEXT}\n\n{unit}\n{table}\n\n{TEXT}"))[0][0] == unit


def test_a_unit_does_not_reach_past_a_table_that_has_its_own():
    tables = (markdown(f"| {unit} | 2024 |", "| Dues | 1.5 |") for unit in ("", "₹ crore", ""))
    text = "Dues were as follows (in thousands):\n\n" + "\n\n".join(tables)
    assert [heading for heading, _ in rows(text, "a.md")][1:] == ["₹ crore", None]


def test_figures_with_marks_are_no_part_of_the_header():
    text = markdown(
        "| | OLS | IV |", "| | 0.08*** | 12.1 ± 0.4 |", "| | (0.01) | (0.02) |", "| N | 310 | 290 |"
    )
    assert rows(text, "a.md")[-1][1] == "N; OLS: 310; IV: 290"


def test_numbered_and_ticked_columns_keep_their_names():
    page = """
!         (1)      (2)      (3)
!         Nets     Boats    Score
Base      +                 61.2
Full      +        +        66.1
"""
    assert rows(drawn_pdf(page))[-1][1] == "Full; (1) Nets: +; (2) Boats: +; (3) Score: 66.1"


def test_a_name_of_two_lines_does_not_spread_to_its_neighbours():
    text = markdown(
        "| | Start of | | End of |", "| | year | Added | year |", "| Dues | 15 | 25 | 40 |"
    )
    assert rows(text, "a.md")[0][1] == "Dues; Start of year: 15; Added: 25; End of year: 40"


def test_the_labels_of_a_chart_make_no_rows():
    page = f"{TEXT}\n\n0      20      40      60\n   Depth       Tide\n\n{TEXT}"
    assert rows(drawn_pdf(page)) == []


@pytest.mark.parametrize("menu", ["", "<nav><a href='/a'>All the news of the harbour</a></nav>"])
def test_a_page_keeps_the_heading_and_the_unit_over_its_table(menu):
    paragraphs = [f"<p>{TEXT} Quay {number} had the most calls.</p>" for number in range(8)]
    table = "<table><tr><th></th><th>2024</th></tr><tr><td>Dues</td><td>1,200</td></tr></table>"
    paragraphs.insert(4, f"<h2>Income</h2><div>(in thousands)</div>{table}")
    page = f"<html><title>Our year</title><body>{menu}{''.join(paragraphs)}</body></html>"
    assert rows(page, "a.html") == [("Income > (in thousands)", "Dues; 2024: 1,200")]


def test_a_title_that_is_centred_at_the_top_of_a_page_ends_the_section_before():
    report = f"!AUDITOR'S REPORT\n\n{TEXT}"
    statement = f"!{'Berths'.center(len(TEXT))}\n\n{TEXT}\n\n{HARBOURS}"
    assert rows(drawn_pdf(report, statement))[0][0] == "Berths"


def test_a_filing_is_named_by_its_cover():
    cover = "FORM 10-K\nFor the year 2024\nArle Quays, Inc.\n(Exact name of registrant)"
    assert (
        read(drawn_pdf(TEXT, cover, title="Cover"), "a.pdf").title == "Arle Quays, Inc., Form 10-K"
    )


def test_cells_that_are_set_close_stay_apart():
    page = "!Boats  Year  Flag\nTerns  1998  Oman\nGulls  2011  Peru\nSkuas  2024  Mali"
    assert rows(drawn_pdf(page, gap=1.35))[-1][1] == "Boats: Skuas; Year: 2024; Flag: Mali"


def test_a_table_with_wide_spacing_keeps_its_spanning_header():
    page = """
!           Quarter             Year
!        2024     2023     2024     2023
Dues    1,200    1,100    4,800    4,400
Fines     300      250    1,300    1,250
"""
    assert rows(drawn_pdf(page, pitch=36))[0][1].endswith("Year 2024: 4,800; Year 2023: 4,400")


def test_a_hyphen_at_a_lines_end_stays_only_between_words():
    page = "The rate is fixed, and so the fixed-\nrate loan of the har-\nbour is safe."
    (block,) = read(drawn_pdf(page), "a.pdf").blocks
    assert block.text.endswith("the fixed-rate loan of the harbour is safe.")


def test_a_tracked_deletion_in_an_old_word_file_is_marked():
    file = Path(__file__).parents[1] / "fixtures" / "tracked-deletion.doc.gz"
    assert read(file, "a.doc").raw == "The fee is [struck: 900]950 euros."
