"""JSON: each object becomes a record."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from semmem import checks, limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, cell_block, squeeze
from semmem.ingest.readers.decode import cell_text, normalize
from semmem.tables.nested import DEEPEST_FIELD, is_keyed_list, json_values
from semmem.text.cells import GROUP, Cell, identifying, is_title

ReadText = Callable[[str], list[Block]]

_BASE64 = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_\n-]{1000,}={0,2}")
_LONG_VALUE = 160
_LONG_TITLE = 450


class Number(str):
    """A JSON number kept as its source text, so that 1.10 and 1e400 are not altered."""


def parse_json(text: str, name: str) -> Any:
    """Parse JSON, or JSON Lines as a list. Raises `json.JSONDecodeError` for anything else."""
    too_deep = InputError(f"{name} nests JSON more than {limits.JSON_DEPTH} deep; flatten it.")
    decoder = json.JSONDecoder(
        parse_int=Number, parse_float=Number, parse_constant=Number, strict=False
    )
    try:
        values = [*json_values(text, decoder)] or [json.loads(text)]
        value = values[0] if len(values) == 1 else values
    except RecursionError:
        raise too_deep from None
    checks.require_shallow(value, name)
    return value


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [map_texts(inner, change) for inner in value]
    return change(value) if type(value) is str else value


def records(value: Any, path: str, read_text: ReadText) -> Iterator[Block]:
    """Convert JSON to blocks. `path` lists the keys and record identifiers that lead to `value`."""
    columns: dict[str, int] = {}
    for position, (key, item) in enumerate(_items(value), 1):
        if isinstance(item, dict):
            own = [] if key is None or key in item.values() else [("key", key)]
            yield from _record(item, own, path, columns, read_text)
        elif isinstance(item, list) and item and all(isinstance(each, dict) for each in item):
            for member in item:  # such as the legs of one journey, which must stay together
                yield from _record(member, [(GROUP, position)], path, columns, read_text)
        elif isinstance(item, list) and not _is_field(item):
            yield from records(item, path, read_text)
        elif not _is_field(item):
            yield from _text_blocks(item, path, read_text)
        elif isinstance(item, list) and item:
            yield cell_block(
                [Cell(at, "", _field(v)) for at, v in enumerate(item)], "record", path or None
            )
        else:
            yield cell_block([Cell(0, "", _field(item))], "record", path or None)


def _items(value: Any) -> list[tuple[str | None, Any]]:
    """The (key, item) pairs of a list, or of an object of similar objects; else `value` alone."""
    if isinstance(value, list):
        return [(None, item) for item in value]
    return [*value.items()] if is_keyed_list(value) else [(None, value)]


def _record(
    item: dict[str, Any],
    place: list[tuple[str, Any]],
    path: str,
    columns: dict[str, int],
    read_text: ReadText,
) -> Iterator[Block]:
    """Blocks for one object. `place` is its key or group cell; `columns` maps names to indexes."""
    flat = [*place, *_flattened(item, "", 0)]
    fields = [(name, _field(inner)) for name, inner in flat if _is_field(inner, name)]
    cells = [Cell(columns.setdefault(name, len(columns)), name, text) for name, text in fields]
    if cells:
        yield cell_block(cells, "record", path or None)
    owner = " ".join(cell.value[:60] for cell in identifying(cells))
    for name, inner in flat:
        if not _is_field(inner, name):
            inner_path = " > ".join(filter(None, (path, owner, name)))[-300:]
            yield from records(inner, inner_path, read_text)


def _flattened(item: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Fields of nested objects get dotted names, such as price.economy."""
    for key, inner in item.items():
        name = prefix + squeeze(normalize(key))
        if isinstance(inner, dict) and inner and depth < DEEPEST_FIELD and not is_keyed_list(inner):
            yield from _flattened(inner, f"{name}.", depth + 1)
        else:
            yield name, inner


def _text_blocks(text: str, path: str, read_text: ReadText) -> Iterator[Block]:
    yield Block(path[-150:] or "text", "heading", level=1)
    yield from (replace(block, level=block.level + 1) for block in read_text(text))
    yield Block("", "heading", "", level=1)


def _is_field(value: Any, name: str = "") -> bool:
    """Whether it is short enough to be one cell of a record."""
    if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], dict):
        return _is_field(value[0], name)
    if isinstance(value, str) and is_title(name) and len(value) <= _LONG_TITLE:
        return True
    if isinstance(value, list):
        short = (not isinstance(item, dict | list) and len(str(item)) < 40 for item in value)
        return len(value) <= 100 and all(short)
    if isinstance(value, str):
        if "\n" in value.strip():
            return bool(_BASE64.fullmatch(value))
        return len(value) <= _LONG_VALUE or " " not in value
    return not (isinstance(value, dict) and value)


def _field(value: Any) -> str:
    if isinstance(value, list) and value:
        return ", ".join(map(_field, value))
    if isinstance(value, str) and _BASE64.fullmatch(value):
        return f"({len(value):,} characters of base64)"
    if isinstance(value, str) and value.strip():
        return cell_text(value)
    return json.dumps(value)


_as_json = json.JSONEncoder(ensure_ascii=False).encode


def dump_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump_json(k)}: {dump_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump_json, value)) + "]"
    return value if isinstance(value, Number) else normalize(_as_json(value))
