"""Running a query or a pattern in a child process, which is killed if it takes too long."""

import marshal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from semmem import limits
from semmem.errors import InputError, StoreError

Span = tuple[int, int]
Cell = str | int | float | None

_CHILD = Path(__file__).with_name("child.py")
# A longer line is counted and shown by its matches, since one line may be a whole JSON reply.
LONG_LINE = 400


class Answer(NamedTuple):
    columns: list[str]
    rows: list[tuple[Cell, ...]]
    total: int
    # The tables that it read, each with a column, or with "" if it only counted rows.
    read: set[tuple[str, str]]


def query(
    sql: str, databases: Sequence[bytes], most_rows: int, values: Sequence[object] = ()
) -> Answer:
    longest = max([limits.QUERY_VALUE_BYTES, *map(len, databases)])
    return Answer(**_run("query", sql, [*values], [*databases], most_rows, longest))


def grep(pattern: str, texts: Sequence[str]) -> list[list[Span]]:
    found = _run("pattern", pattern, [*texts], LONG_LINE, limits.PATTERN_MATCHES)
    spans: list[list[Span]] = found["spans"]
    return spans


def _run(task: str, *arguments: Any) -> dict[str, Any]:
    request = marshal.dumps((task, arguments, 2 * limits.QUERY_SECONDS))
    # Without its site packages and its environment, Python starts in a few milliseconds.
    command = [sys.executable, "-I", "-S", "-W", "ignore", str(_CHILD)]
    try:
        ended = subprocess.run(
            command, input=request, capture_output=True, timeout=limits.QUERY_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"The {task} was stopped after {limits.QUERY_SECONDS} seconds; make it simpler."
        ) from None
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise StoreError(f"The {task}'s process failed: {cause or error}") from error
    except OSError as error:
        raise StoreError(f"The {task}'s process could not be started: {error}") from error
    reply: dict[str, Any] = marshal.loads(ended.stdout)
    if "error" in reply:
        raise InputError(f"The {task} failed: {reply['error']}.")
    return reply
