"""Terminal output. Control characters in stored text are never printed."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from semmem import checks
from semmem.text import printing

if TYPE_CHECKING:
    from semmem.records import Progress

_QUIET_SECONDS = 2


def say(text: str, *, err: bool = False) -> None:
    text = printing.printable(checks.storable(text)).replace("\r\n", "\n").replace("\r", "\n")
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "replace").decode(encoding), err=err)


def complain(message: str) -> None:
    say(f"semmem: {message}", err=True)


def say_json(value: object) -> None:
    from semmem.records import json_form  # an idle hook needs no record

    click.echo(json.dumps(value, default=json_form, indent=2))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))


@contextmanager
def progress_bar(description: str, unit: str) -> Iterator[Progress]:
    """A bar that appears only on a terminal, and only once the work has taken a moment."""
    from tqdm import tqdm

    with tqdm(desc=description, unit=f" {unit}", delay=0.5, leave=False, disable=None) as bar:

        def update(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield update


def status_lines() -> Callable[[str], None]:
    """Prints each line on standard error, once the work has taken long enough to need them."""
    from tqdm import tqdm

    start = time.monotonic()

    def status(line: str) -> None:
        if sys.stderr.isatty() or time.monotonic() - start > _QUIET_SECONDS:
            with tqdm.external_write_mode(sys.stderr):
                say(line, err=True)

    return status
