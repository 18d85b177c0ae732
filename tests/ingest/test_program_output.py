"""What programs print is text, whatever terminal codes or stray bytes it holds."""

import gzip
import io
import sys
import textwrap

import pytest

from semmem import limits
from semmem.ingest.readers.content import read_content
from tests.support import pdf_of

PRINTED = {
    "colours": ("\x1b[32m.\x1b[0m" * 30, "." * 30),
    "tput": ("\x1b[1mok\x1b(B\x1b[m \x1b[31mno\x1b[m\x0f", "ok no"),
    "true colour": ("\x1b[38:2::0:200:0m✓\x1b[39m größer", "✓ größer"),
    "cursor": ("\x1b[?25l\x1b[2K\x1b[1Gdone\x1b[?25h", "done"),
    "link": ("\x1b]8;;https://example.org\x07docs\x1b]8;;\x1b\\", "docs"),
    "manual": ("N\bNA\bAM\bME\bE _\bl_\bs", "NAME ls"),
}
OUTPUT = "Größe ✓ naïve — caf".encode() + b"\xe9 closed\n"


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.parametrize("form", [str, str.encode])
def test_terminal_codes_are_dropped(memory, name, form):
    printed, seen = PRINTED[name]
    memory.ingest(form(f"{printed}\n" * 50), source="run.log")
    assert memory.read("run.log").text == f"{seen}\n" * 50


@pytest.mark.parametrize("command", [["offload"], ["ingest", "-"]])
def test_a_stray_byte_in_a_pipe_spoils_only_itself(semmem, pipe, command):
    pipe(OUTPUT)
    assert semmem(*command, "--source", "run").status == 0
    assert semmem("read", "run").out.strip() == "Größe ✓ naïve — caf\ufffd closed"


@pytest.mark.parametrize(
    "file",
    [pdf_of("It is shut."), gzip.compress(b"It is shut."), "It is shut.".encode("utf-16")],
    ids=["pdf", "gzip", "utf-16"],
)
def test_a_file_can_still_be_piped(semmem, pipe, file):
    pipe(file)
    semmem("ingest", "-", "--source", "file")
    assert semmem("read", "file").out.strip() == "It is shut."


def test_a_pipe_over_the_limit_is_refused_and_not_cut(semmem, pipe, monkeypatch):
    monkeypatch.setattr(limits, "SOURCE_BYTES", 100)
    pipe("Größe ".encode() * 30)
    result = semmem("ingest", "-")
    assert result.status == 1
    assert "over the limit" in result.err


def test_a_stray_byte_in_a_tools_result_spoils_only_itself(memory):
    assert memory.offload(OUTPUT) == "Größe ✓ naïve — caf\ufffd closed\n"


STEPS = [f"  linking ../lib/part{n}.o into ./out" for n in range(40)]
ODD_LINES = {
    "a fence": ["```", "make all", "```"],
    "Markdown signs": ["# Subtest: totals", "**2 failed**", "see [docs](http://example.org)"],
    "commas": ["suite,cases", "cart,4", "till,9"],
    "tabs": ["suite\tcases", "cart\t4", "till\t9"],
    "sentences": ["The build has begun. It may take a while.", "", "Please wait."],
    "code": ["def total(cart):", "    return sum(cart)"],
}


def types_of(result, giver="tool"):
    documents = read_content(result, "result", str, giver).documents
    return {block.type for each in documents for block in each.blocks} - {"aside", "heading"}


@pytest.mark.parametrize("name", ODD_LINES)
@pytest.mark.parametrize("wrap", [str, lambda text: {"stdout": text}], ids=["bare", "in JSON"])
def test_output_is_lines_whatever_it_happens_to_hold(name, wrap):
    for lines in ([*ODD_LINES[name], *STEPS], [*STEPS, *ODD_LINES[name]]):
        assert types_of(wrap("\n".join(lines))) == {"line"}


def test_a_tools_result_is_lines_when_in_doubt_and_a_persons_text_is_not():
    text = "warming up\nstill warming up\nready now"
    assert (types_of(text), types_of(text, "person")) == ({"line"}, {"prose"})


def test_a_table_that_an_error_interrupts_is_lines():
    table = "isle,pairs\n" + "Sula,9\n" * 2_000
    assert types_of(table) == {"row"}
    assert types_of(table + "connection lost\n") == {"line"}


def test_a_failure_that_mostly_quotes_code_is_lines():
    quoted = "".join(f"    total{n} = add(cart, {n})\n" for n in range(20))
    assert types_of(f"def check():\n{quoted}") == {"code"}
    assert types_of(f"def check():\n{quoted}shop/cart.py:21: KeyError") == {"line"}


PARAGRAPH = "The ferry leaves at dawn, and is back by noon. In winter it does not sail at all."
WRITTEN = {
    "prose": f"{PARAGRAPH}\n\nTickets are sold on board.",
    "wrapped": textwrap.fill(PARAGRAPH, 40),
    "Chinese": "渡轮在黎明时分出发。\n冬季停航。",
    "Markdown": f"# Ferry\n\n{PARAGRAPH}\n\n- bring a coat\n- no dogs",
    "snippets": [{"url": "https://example.org", "content": "Ferry times\nfares and routes ..."}],
    "chat": [{"role": "user", "content": "hi there\nwhen is the ferry"}],
}


@pytest.mark.parametrize("name", WRITTEN)
def test_what_people_wrote_is_prose_even_from_a_tool(name):
    assert types_of(WRITTEN[name]) == {"prose"}


@pytest.mark.parametrize(
    ("printed", "kind"),
    [
        (WRITTEN["Markdown"], "line"),
        ("def one():\n    return 1", "line"),
        ('{"isle": "Sula"}', "record"),
        ("isle,pairs\nSula,9\nRona,4\n", "row"),
        (f"<html><p>{PARAGRAPH}</p></html>", "prose"),
    ],
)
def test_a_command_prints_lines_or_data(printed, kind):
    assert types_of(printed, "command") == {kind}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_lines_are_numbered_as_grep_numbers_them(memory, end):
    bar = "".join(f"\rfetching {n}%" for n in range(101)) + "\r   \r"
    lines = ["", bar, "page\fbreak", *STEPS, "", "no module '../lib/tax'", *STEPS]
    memory.offload(end.join(lines), source="build", budget=50)
    assert memory.read("build", at="line 2").text.startswith("fetching 100%\npage")
    assert memory.read("build", at="line 45").text.startswith("no module '../lib/tax'\n")
    (hit,) = memory.search("lib/tax", exact=True)
    assert (hit.text, hit.quote.line) == ("no module '../lib/tax'", 45)


def test_a_log_saved_with_only_carriage_returns_keeps_every_line(memory):
    memory.ingest("\r".join(STEPS), source="old.log")
    assert memory.read("old.log").text == "\n".join(STEPS)
    memory.offload("begun\rno disk\rretrying\rgave up", source="tool")
    assert memory.read("tool").text == "begun\nno disk\nretrying\ngave up"
    memory.offload("".join(f"\rfetching {n}%" for n in range(101)), source="bar")
    assert memory.read("bar").text == "fetching 100%"


def test_a_log_with_more_lines_than_a_source_has_facts_is_still_stored(memory, monkeypatch):
    monkeypatch.setattr(limits, "FACTS_PER_SOURCE", 20)
    log = "\n".join(["", *STEPS, "", "", "no module '../lib/tax'", *STEPS, ""])
    memory.offload(log, source="build")
    assert memory.read("build").text == log
    assert memory.read("build", at="line 44").text.startswith("no module")
    assert "no module" in memory.search("lib/tax", exact=True)[0].text


def test_one_long_word_is_not_prose():
    assert types_of("QUJD" * 500) == {"line"}
