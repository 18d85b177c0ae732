"""Editing a table of TOML by whole statements, so that all else stays as written.

tomlkit would part a comment from the table below it, and take a table's last comments with it.
"""

import json
import tomllib
from contextlib import suppress
from typing import Any, NamedTuple

from semmem.integrations.hosts.json_text import Keys


class _Statement(NamedTuple):
    """A table's header or a pair, under its full name. A comment or a blank line has no name."""

    text: str
    keys: Keys


def load(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: Any) -> str:
    """Add a table of strings and lists at the end, or set a pair in a table that has a header."""
    statements = _statements(text)
    lines, names = [each.text for each in statements], [each.keys for each in statements]
    if isinstance(value, dict):
        end = len(lines) - 1 if lines[-1] == "" else len(lines)
        table = [f"[{'.'.join(map(str, keys))}]", *map(_pair, value, value.values())]
        lines[end:end] = ["", *table] if text else table
    elif keys in names:
        lines[names.index(keys)] = _pair(keys[-1], value)
    elif keys[:-1] in names:
        lines.insert(names.index(keys[:-1]) + 1, _pair(keys[-1], value))
    return "\n".join(lines)


def drop(text: str, keys: Keys) -> str:
    """Take out a table and those within it, with the blank line that `put` adds."""
    lines: list[str] = []
    for statement in _statements(text):
        if statement.keys[: len(keys)] != keys:
            lines.append(statement.text)
        elif statement.text.startswith("[") and lines[-1:] == [""]:
            lines.pop()
    return "\n".join(lines)


def _pair(key: str | int, value: Any) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _statements(text: str) -> list[_Statement]:
    statements: list[_Statement] = []
    table: Keys = ()
    lines: list[str] = []
    for line in text.split("\n"):
        lines.append(line)
        written = "\n".join(lines)
        with suppress(tomllib.TOMLDecodeError):  # a value goes on in the next line
            keys = _keys(tomllib.loads(f"{written}\n"))
            if written.lstrip().startswith("["):
                table = keys
            elif keys:
                keys = table + keys
            statements.append(_Statement(written, keys))
            lines = []
    return statements


def _keys(value: Any) -> Keys:
    if isinstance(value, dict) and len(value) == 1:
        ((key, inner),) = value.items()
        return (key, *_keys(inner))
    return ()
