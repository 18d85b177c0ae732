"""What a tool call says about its result: where it came from, and what was being asked."""

import json
from collections.abc import Mapping

from semmem import checks, limits
from semmem.context.calls import essential
from semmem.context.shell import without_folder
from semmem.store.ids import fingerprint
from semmem.text import printing
from semmem.text.policy import Policy, redact_data

_PLACES = ("url", "uri", "link", "path", "file", "file_path", "filename", "source")
_QUESTIONS = ("query", "q", "question", "prompt", "search_query", "topic", "keywords")
# With one of these, the result is an answer about the place or a selection from it: not the place.
_ASKS_OF_A_PLACE = ("prompt", "instruction", "instructions", "pattern")


def provenance(
    policy: Policy, tool: str, arguments: Mapping[str, object]
) -> tuple[str, str | None]:
    """The source and the query of a call."""
    safe = redact_data(policy, {key: v for key, v in essential(arguments).items() if _is_data(v)})
    return source_of(tool, safe), _query_of(safe)


def source_of(tool: str, arguments: Mapping[str, object]) -> str:
    """The URL or path that a call reads, or else the call. Different calls get different names."""
    if not any(arguments.get(name) for name in _ASKS_OF_A_PLACE):
        for place in map(arguments.get, _PLACES):
            if isinstance(place, str) and 0 < len(place.strip()) <= limits.NAME_CHARACTERS:
                return place
    described = describe(tool, arguments)
    is_nested = any(isinstance(value, dict | list | tuple) for value in arguments.values())
    if is_nested or described.endswith("…)"):
        return f"{described} #{fingerprint(json.dumps(arguments)):016x}"
    return described


def _is_data(value: object) -> bool:
    """Whether it is JSON data. Frameworks also pass tools objects, such as a run's context."""
    try:
        checks.require_shallow(value, "An argument")
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


def describe(tool: str, arguments: Mapping[str, object]) -> str:
    values = ", ".join(str(v) for v in arguments.values() if isinstance(v, str | int | float))
    return checks.storable(f"{tool[:100]}({printing.shorten(' '.join(values.split()), 100)})")


def _query_of(arguments: Mapping[str, object]) -> str | None:
    named = [arguments.get(name) for name in _QUESTIONS]
    others = [value for name, value in arguments.items() if name not in _PLACES]
    for values in (named, others):
        if text := " ".join(value for value in values if isinstance(value, str)).strip():
            # Every path in a command's output may hold the name of its folder.
            return without_folder(text)[: limits.QUERY_CHARACTERS]
    return None
