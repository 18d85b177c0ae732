"""Each capture's metadata again, a value to a row, for filters."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint


def add(sql: Sql, namespace: int, capture: int, metadata: Mapping[str, Any]) -> None:
    sql.many(
        "INSERT INTO metadata_values (capture, name, text, number) VALUES (?, ?, ?, ?)",
        [
            (capture, fingerprint(namespace, name), *comparable(value))
            for name, value in _flatten("", metadata)
        ],
    )


def remove(sql: Sql, captures: list[int]) -> None:
    sql.run("DELETE FROM metadata_values WHERE capture IN [?]", captures)


def comparable(value: object) -> tuple[str | None, float | None]:
    """A metadata value as (`text`, `number`) columns. Strings never equal other types."""
    if isinstance(value, str):
        return f'"{value}', None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return json.dumps(value), None
    if isinstance(value, int) and abs(value) > 2**53:  # too many digits for a float
        return str(value), float(max(min(value, 10**300), -(10**300)))
    return None, value


def _flatten(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flatten(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(name, inner)
    else:
        yield name, value
