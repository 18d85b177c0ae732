"""Finding the JSON in a model's reply, which may be wrapped in prose or cut short."""

import json
import re
from collections.abc import Iterator
from typing import Any

from semmem.errors import ModelError

_OBJECT_START = re.compile(r'\{\s*"')
_MOST_TRIES = 500


class UnusableReplyError(ModelError):
    """The model answered, but not with what was asked for."""


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Every complete JSON object in `text` that is not nested in another complete one."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    for _ in range(_MOST_TRIES):
        start = _OBJECT_START.search(text, position)
        if start is None:
            return
        try:
            found, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.start() + 1
        else:
            yield found


def listed(text: str, key: str, item_key: str | None = None) -> list[Any]:
    """The list under `key` or, failing that, the top-level objects that have `item_key`."""
    objects = list(json_objects(text))
    lists = [found[key] for found in objects if isinstance(found.get(key), list)]
    loose = [found for found in objects if item_key in found]
    if not lists and not loose:
        raise UnusableReplyError(f"its reply holds no list of {key}")
    return [item for items in lists for item in items] or loose
