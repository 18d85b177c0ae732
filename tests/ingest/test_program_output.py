"""What programs print is text, whatever terminal codes or stray bytes it holds."""

import gzip
import io
import sys

import pytest

from semmem import limits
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
