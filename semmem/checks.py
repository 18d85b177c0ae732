"""Checks of the caller's arguments, made before anything is changed."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from semmem import limits
from semmem.errors import InputError

# Characters invalid in a path. U+DC80 to U+DCFF are allowed: they escape undecodable bytes.
_NO_PATH = re.compile("[\x00\ud800-\udc7f\udd00-\udfff]")


def storable(text: str) -> str:
    """SQLite cannot store a lone surrogate, nor PostgreSQL a NUL."""
    try:
        text.encode()  # far quicker than looking for one
    except UnicodeEncodeError:
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text.replace("\0", "\ufffd")


def text(value: object, argument: str, limit: int = limits.NAME_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise InputError(f"{argument} must be text, not {type(value).__name__}.")
    if not value.strip():
        raise InputError(f"{argument} is empty; give some text.")
    if len(value) > limit:
        raise InputError(f"{argument} has {len(value):,} characters; the limit is {limit:,}.")
    return storable(value.strip())


def optional_text(value: object, argument: str) -> str | None:
    return None if value is None else text(value, argument)


def query(value: object) -> str:
    return text(value, "query", limits.QUERY_CHARACTERS)


def number(value: object, argument: str, minimum: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise InputError(f"{argument} must be a whole number of {minimum} or more, not {value!r}.")
    return min(value, 2**40)


def fraction(value: object, argument: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{argument} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def flag(value: object, argument: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{argument} must be True or False, not {value!r}.")
    return bool(value)


def source_size(size: int, name: str) -> None:
    if size > limits.SOURCE_BYTES:
        raise InputError(f"{name} is over the limit of {limits.SOURCE_BYTES:,} bytes; split it.")


def path(value: str | os.PathLike[str]) -> Path:
    """Expand `~`. Avoids `Path.expanduser`, which raises for a name such as "~$notes.docx"."""
    if _NO_PATH.search(str(value)):
        raise InputError(f"{str(value)[:100]!r} holds a character that no path can.")
    return Path(os.path.expanduser(value))  # noqa: PTH111


def real_path(value: str | os.PathLike[str]) -> Path:
    """The canonical absolute path. Avoids `Path.resolve`, which raises on a symlink loop."""
    return Path(os.path.realpath(path(value)))


def names_a_file(value: str) -> bool:
    """Whether the path exists. Avoids `Path.exists`, which raises if the text is too long."""
    return os.path.exists(value)  # noqa: PTH110


def require_shallow(value: object, name: str) -> None:
    """Refuse data so deep that walking it would overflow the stack."""
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = {id(node): node for node in level if isinstance(node, Mapping | list | tuple)}
        level = [
            child
            for node in containers.values()
            for child in (node.values() if isinstance(node, Mapping) else node)
        ]
    if level:
        raise InputError(f"{name} nests JSON more than {limits.JSON_DEPTH} deep; flatten it.")


def metadata(value: object) -> dict[str, Any]:
    """A private copy of `value`, as it will come back from the store."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError("metadata must be a dict whose keys are text.")
    require_shallow(value, "metadata")
    try:
        encoded = json.dumps(dict(value), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"metadata must be plain JSON data: {error}.") from error
    if "\\u0000" in encoded:
        raise InputError("metadata cannot hold the NUL character.")
    copy: dict[str, Any] = json.loads(text(encoded, "metadata", limits.METADATA_CHARACTERS))
    return copy
