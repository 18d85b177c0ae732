"""JSON as grids: an object's fields are columns, and each list is a grid of its own."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from semmem.tables.columns import as_text
from semmem.tables.model import Grid
from semmem.text.cells import GROUP

# An object that lies deeper within a record is a record of its own.
DEEPEST_FIELD = 3
_MOST_KEYS = 200
_LONGEST_INLINE_LIST = 100
_VISIBLE = re.compile(r"\S")
_NO_FIELDS: dict[str, Any] = {}


def json_values(text: str, decoder: json.JSONDecoder) -> Iterator[Any]:
    """The one value of JSON, or each of JSON Lines."""
    end = 0
    while following := _VISIBLE.search(text, end):
        start = following.start()
        if end and not (following[0] in "{[" and "\n" in text[end:start]):
            raise json.JSONDecodeError("Extra data", text, start)
        value, end = decoder.raw_decode(text, start)
        yield value


def is_keyed_list(value: Any) -> bool:
    """Whether it is a list of like records that is written as an object, each under its key."""
    if not isinstance(value, dict) or not value:
        return False
    if not all(isinstance(item, dict) for item in value.values()) or not any(value.values()):
        return False
    if all(item.get("id") == key for key, item in value.items()):
        return True
    ((commonest, _),) = Counter(chain.from_iterable(value.values())).most_common(1)
    typical = next(item for item in value.values() if commonest in item)
    # A long list may have a few members of another kind, such as a root or a default.
    unlike = sum(item.keys().isdisjoint(typical) for item in value.values())
    return len(value) >= 3 and unlike <= len(value) // 10


def grid_of(value: Any) -> Grid:
    return _grid("", [value])


def _grid(title: str, owned: Sequence[Any]) -> Grid:
    """One grid for the items of all of `owned`, which has an entry for each row of the parent."""
    lists = [each if type(each) is list else _as_list(each) for each in owned]
    items = [*chain.from_iterable(lists)]
    parents = [*chain.from_iterable(map(repeat, range(1, len(lists) + 1), map(len, lists)))]
    if set(map(type, items)) != {dict}:
        records = [_records(item, at) for each in lists for at, item in enumerate(each, 1)]
        items = [*chain.from_iterable(records)]
        parents = [*chain.from_iterable(map(repeat, parents, map(len, records)))]
    grid = Grid("records", len(items), title, parents=parents)
    _add_fields(grid, items, "", 0)
    return grid


def _as_list(value: Any) -> list[Any]:
    if is_keyed_list(value):
        return [v if key in v.values() else _with_key(key, v) for key, v in value.items()]
    return [] if value is None or value == _NO_FIELDS else [value]


def _with_key(key: str, record: dict[str, Any]) -> dict[str, Any]:
    return {"_key" if "key" in record else "key": key} | record


def _records(item: Any, position: int) -> list[dict[str, Any]]:
    if isinstance(item, dict):
        return [item]
    if not isinstance(item, list):
        return [{"value": item}]
    if all(isinstance(member, dict) for member in item):  # such as the legs of one journey
        return [{GROUP: position} | member for member in item]
    return [{f"column_{at}": member for at, member in enumerate(item, 1)}]


def _add_fields(grid: Grid, records: Sequence[dict[str, Any]], prefix: str, depth: int) -> None:
    keys = [*dict.fromkeys(chain.from_iterable(records))]
    if len(keys) > _MOST_KEYS:
        keys = _set_rare_keys_aside(grid, records, prefix)
    for key in keys:
        label, values = prefix + key, [record.get(key) for record in records]
        kinds = set(map(type, values))
        if list in kinds:
            _add_lists(grid, label, values)
        elif dict not in kinds:
            grid.columns.append((label, values))
        else:
            _add_objects(grid, label, values, depth)


def _set_rare_keys_aside(grid: Grid, records: Sequence[dict[str, Any]], prefix: str) -> list[str]:
    """So many keys are data, such as words or days. Only those of most records stay columns."""
    counts = Counter(chain.from_iterable(records))
    common = [key for key, count in counts.items() if 2 * count > len(records)]
    kept = dict.fromkeys([] if prefix and len(records) == 1 else common[: 5 * _MOST_KEYS])
    pairs = [[{"key": k, "value": v} for k, v in each.items() if k not in kept] for each in records]
    if any(pairs):
        grid.children.append(_grid(prefix.rstrip(".") or "fields", pairs))
    return [*kept]


def _add_objects(grid: Grid, label: str, values: Sequence[Any], depth: int) -> None:
    objects = [value if type(value) is dict else _NO_FIELDS for value in values]
    plain = [None if type(value) is dict else value for value in values]
    if plain.count(None) < len(plain) or not any(objects):
        grid.columns.append((label, plain))
    filled = [*filter(None, objects)]
    is_keyed = all(type(v) is dict for each in filled for v in each.values()) and any(
        map(is_keyed_list, filled)
    )
    if is_keyed:
        keyed = [[*map(_with_key, each, each.values())] for each in objects]
        has_ids = all(key in v.values() for each in filled for key, v in each.items())
        grid.children.append(_grid(label, [[*o.values()] for o in objects] if has_ids else keyed))
    elif depth < DEEPEST_FIELD:
        _add_fields(grid, objects, f"{label}.", depth + 1)
    elif filled:
        grid.children.append(_grid(label, objects))


def _is_plain(value: Any) -> bool:
    return type(value) is list and not any(isinstance(item, dict | list) for item in value)


def _add_lists(grid: Grid, label: str, values: Sequence[Any]) -> None:
    lists = [each if type(each) is list else _as_list(each) for each in values]
    if all(len(each) == 1 and _is_plain(each[0]) for each in lists if each):
        lists = [each and each[0] for each in lists]  # a list in a list, such as [[2024, 5, 31]]
    child = _grid(label, lists)
    child.is_inline = max(map(len, lists)) <= _LONGEST_INLINE_LIST and all(map(_is_plain, lists))
    if child.is_inline:
        grid.columns.append((label, [", ".join(map(as_text, each)) or None for each in lists]))
    if child.size:
        grid.children.append(child)
