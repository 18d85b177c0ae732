"""A tool's arguments, from its function: their schema, and checking those that a model gives."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_type_hints

from semmem.errors import InputError
from semmem.models.chat import strict_object

_WORDS_FOR_NULL = ("", "null", "none", "nil", "undefined", "n/a")
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", type(None): "null"}


def describe(tool: Callable[..., str]) -> tuple[str, dict[str, Any]]:
    description, _, documented = inspect.cleandoc(tool.__doc__ or "").partition("\n\nArgs:\n")
    meanings = dict(line.strip().split(": ", 1) for line in documented.splitlines())
    properties = {}
    for name, types in _parameter_types(tool).items():
        names = [_JSON_TYPES[type_] for type_ in types]
        properties[name] = {"type": names if len(names) > 1 else names[0]}
        # Every prompt pays for a description, so a name that explains itself has none.
        if name in meanings:
            properties[name]["description"] = meanings[name]
    # Strict schemas require every property, and write "optional" as nullable.
    return " ".join(description.split()), strict_object(**properties)


def _parameter_types(tool: Callable[..., str]) -> dict[str, tuple[type, ...]]:
    hints = get_type_hints(tool)
    return {name: get_args(hint) or (hint,) for name, hint in hints.items() if name != "return"}


def checked(name: str, tool: Callable[..., str], arguments: object) -> dict[str, Any]:
    expected = _parameter_types(tool)
    usage = f"call {name} with a JSON object of {', '.join(expected)}"
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            raise InputError(f"The arguments are not valid JSON; {usage}.") from None
    if not isinstance(arguments, Mapping | None):
        raise InputError(f"The arguments are not an object; {usage}.")
    given = dict(arguments or {})
    if unknown := [str(key)[:40] for key in given if key not in expected]:
        raise InputError(f"Unknown argument {unknown[0]!r}; {usage}.")
    given = {name: _as_meant(name, value, expected[name]) for name, value in given.items()}
    for parameter, types in expected.items():
        if type(given.get(parameter)) not in types:
            need = "is required, as" if given.get(parameter) is None else "must be"
            raise InputError(f"{parameter} {need} a JSON {_JSON_TYPES[types[0]]}; {usage}.")
    return given


def reads_as_null(text: str) -> bool:
    return text.strip().casefold() in _WORDS_FOR_NULL


def _as_meant(parameter: str, value: object, types: tuple[type, ...]) -> object:
    """Coerce a model's common type slips: null, a number or a boolean as text; text as a list."""
    if isinstance(value, list) and str in types and all(isinstance(each, str) for each in value):
        value = "; ".join(value)
    if isinstance(value, str):
        word = value.strip().casefold()
        # A log is often searched for "undefined" or "null".
        if type(None) in types and parameter != "query" and reads_as_null(value):
            return None
        if bool in types and word in ("true", "false"):
            return word == "true"
        if int in types and re.fullmatch(r"[0-9]{1,15}", word):
            return int(word)
    elif int in types and isinstance(value, float) and value.is_integer():
        return int(value)
    return value
