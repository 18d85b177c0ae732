"""The process in which a query or a pattern runs. It imports nothing of semmem, to start quickly.

It reads one request from standard input and writes one reply, both with `marshal`. It has no limit
on time, since one step of SQLite or `re` cannot be interrupted; its parent kills it.
"""

from __future__ import annotations

import faulthandler
import marshal
import sqlite3
import sys

TYPE_CHECKING = False  # as in `typing`, which is slow to import
if TYPE_CHECKING:
    from re import Match, Pattern

_HEAP_BYTES = 600_000_000
_PROCESS_BYTES = 900_000_000
_REPLY_BYTES = 32_000_000
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")
# What `grep -E` has and `re` lacks.
_POSIX = {
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:digit:]": "0-9",
    "[:xdigit:]": "0-9a-fA-F",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:space:]": r"\s",
    "[:blank:]": r" \t",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:graph:]": "!-~",
    "[:print:]": " -~",
    r"\<": r"\b(?=\w)",
    r"\>": r"\b(?<=\w)",
}

_Reply = dict[str, object]


class _RefusedError(Exception):
    pass


def query(
    sql: str, values: list[object], databases: list[bytes], most_rows: int, longest_value: int
) -> _Reply:
    """The first rows, how many there are in all, and which columns of which tables were read."""
    connection = sqlite3.connect(":memory:", isolation_level=None)
    for number, database in enumerate(databases):
        connection.execute(f"ATTACH ':memory:' AS source_{number}")
        connection.deserialize(database, name=f"source_{number}")
    # JSON's functions make their tables on first use, which the authorizer would take for a write.
    connection.execute("SELECT * FROM json_each('1'), json_tree('1')")
    for setting in (f"hard_heap_limit = {_HEAP_BYTES}", "temp_store = MEMORY", "query_only = 1"):
        connection.execute(f"PRAGMA {setting}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest_value)
    read: set[tuple[str, str]] = set()
    problems: list[str] = []
    _add_functions(connection, problems)

    def authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and not str(first).startswith(("sqlite_", "pragma_")):
            read.add((str(first), str(second)))
            return sqlite3.SQLITE_OK
        is_function = action == sqlite3.SQLITE_FUNCTION and second not in _FORBIDDEN_FUNCTIONS
        if is_function or action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            return sqlite3.SQLITE_OK
        problems.append("a query may only SELECT from the tables of stored results")
        return sqlite3.SQLITE_DENY

    connection.set_authorizer(authorize)
    try:
        cursor = connection.execute(sql, values)
        if cursor.description is None:
            raise _RefusedError("a query must be a SELECT")
        rows, size, total = [], 0, 0
        for row in cursor:
            total += 1
            if total <= most_rows and size < _REPLY_BYTES:
                rows.append(tuple(map(_plain, row)))
                size += sum(len(value) for value in row if isinstance(value, str | bytes))
    except (sqlite3.Error, sqlite3.Warning, OverflowError) as error:
        raise _RefusedError(problems[0] if problems else str(error)) from error
    names = [column[0] for column in cursor.description]
    return {"columns": names, "rows": rows, "total": total, "read": read}


def grep(pattern: str, texts: list[str], long_line: int, most: int) -> _Reply:
    """For each text, the span of the first match in each line, or of every match in a long one."""
    find = _compiled(pattern).finditer
    found, count = [], 0
    for text in texts:
        spans, offset = [], 0
        for line in text.removesuffix("\n").split("\n"):
            for match in find(line.removesuffix("\r")):
                spans.append((offset + match.start(), offset + match.end()))
                if len(line) <= long_line or not match[0]:
                    break
            offset += len(line) + 1
        found.append(spans)
        if (count := count + len(spans)) > most:
            raise _RefusedError(f"it matches over {most:,} times")
    return {"spans": found}


def _plain(value: object) -> object:
    """A value that JSON can hold."""
    if isinstance(value, bytes):
        return value.hex()
    return None if value in (float("inf"), -float("inf")) else value


def _compiled(pattern: str) -> Pattern[str]:
    import re  # most queries need none, and it takes as long as Python to start

    for part in re.findall(r"\\.|\[:\w+:\]|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]", pattern):
        if part.startswith("[:") and part in _POSIX:
            raise _RefusedError(f"the pattern is not valid: write [{part}], not {part}")
    translated = re.sub(r"\[:\w+:\]|\\.", lambda part: _POSIX.get(part[0], part[0]), pattern)
    try:
        return re.compile(translated)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise _RefusedError(f"the pattern is not valid: {error}") from error


def _add_functions(connection: sqlite3.Connection, problems: list[str]) -> None:
    compiled: dict[str, Pattern[str]] = {}

    def search(pattern: object, text: object) -> Match[str] | None:
        if pattern not in compiled:
            try:
                compiled[str(pattern)] = _compiled(str(pattern))
            except _RefusedError as error:
                problems.append(str(error))  # SQLite would only say that a function failed
                raise
        return compiled[str(pattern)].search(str(text))

    def regexp(pattern: object, text: object) -> bool | None:
        return None if text is None else search(pattern, text) is not None

    def regexp_extract(text: object, pattern: object, group: int | None = None) -> str | None:
        match = None if text is None else search(pattern, text)
        if match is None:
            return None
        try:
            found: str | None = match[min(match.re.groups, 1) if group is None else group]
        except IndexError:
            problems.append(f"the pattern has no group {group}")
            raise
        return found

    connection.create_function("regexp", 2, regexp, deterministic=True)
    for arguments in (2, 3):
        connection.create_function("regexp_extract", arguments, regexp_extract, deterministic=True)
    connection.create_function("casefold", 1, lambda text: text and str(text).casefold())


def main() -> None:
    task, arguments, seconds = marshal.loads(sys.stdin.buffer.read())
    # This ends the process even if its parent is gone.
    faulthandler.dump_traceback_later(seconds, exit=True)
    if sys.platform == "linux":  # where this also bounds Python's copies of SQLite's values
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_PROCESS_BYTES, _PROCESS_BYTES))
    try:
        reply = query(*arguments) if task == "query" else grep(*arguments)
    except _RefusedError as error:
        reply = {"error": str(error)}
    except MemoryError:
        reply = {"error": "it needs too much memory"}
    sys.stdout.buffer.write(marshal.dumps(reply))


if __name__ == "__main__":
    main()
