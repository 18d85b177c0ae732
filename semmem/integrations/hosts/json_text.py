"""Editing JSON, which may have comments and trailing commas, so that all else stays as written."""

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def load(text: str) -> Any:
    """Raises ValueError. A text with no value is taken as an empty object."""
    plain = _plain(text)
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a member of an existing object or array. An index past the end appends."""
    if not _plain(text).strip():
        text += "\n{}\n" if text.rpartition("\n")[2] else "{}\n"
    opening, members, closing = _container(text, keys[:-1])
    indents = re.search(r'^([ \t]+)"', _plain(text), re.MULTILINE)
    step = indents[1] if indents else "  "

    def written(indent: str) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")

    if old := _named(members, keys[-1]):
        return text[: old.value_start] + written(_indent(text, old.start)) + text[old.end :]
    name = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    end = len(text[:closing].rstrip())  # after any comment on the last member
    if not members:
        outer = _indent(text, opening)
        ending = text[end:closing] if "\n" in text[end:closing] else f"\n{outer}"
        return f"{text[:end]}\n{outer}{step}{name}{written(outer + step)}{ending}{text[closing:]}"
    last = members[-1]
    if "\n" in text[opening:closing]:
        indent = _indent(text, last.start)
        added = f"\n{indent}{name}{written(indent)}"
    else:
        added = f" {name}{json.dumps(value, ensure_ascii=False)}"
    if "," in _without(_COMMENT, text)[last.end : closing]:
        return f"{text[:end]}{added},{text[end:]}"
    return f"{text[: last.end]},{text[last.end : end]}{added}{text[end:]}"


def drop(text: str, keys: Keys) -> str:
    """Take out a member, with the comma and the space that `put` adds."""
    opening, members, closing = _container(text, keys[:-1])
    member, bare = _named(members, keys[-1]), _without(_COMMENT, text)
    assert member is not None
    before, after = text[: member.start], text[member.end :]
    if bare[member.end :].lstrip().startswith(","):
        comma = bare.index(",", member.end)
        after = text[member.end : comma] + text[comma + 1 :]
    elif len(members) > 1:
        comma = bare.rindex(",", 0, member.start)
        before = text[:comma] + text[comma + 1 : member.start]
    if not (text[opening + 1 : member.start] + text[member.end : closing]).strip():
        return text[: opening + 1] + text[closing:]
    # A line break before the member may end a comment, so it goes only if another follows.
    if after.lstrip(" \t\r").startswith("\n") or not _ends_in_line_comment(before.rstrip()):
        before = before.rstrip()
    return before + after


def _ends_in_line_comment(text: str) -> bool:
    found = _COMMENT.finditer(text)
    return any(each[0].startswith("//") and each.end() == len(text) for each in found)


def _without(pattern: re.Pattern[str], text: str) -> str:
    """Blanks out the matches, apart from those of the first group, so that offsets hold."""
    return pattern.sub(lambda match: match[1] or re.sub(r".", " ", match[0]), text)


def _plain(text: str) -> str:
    return _without(_TRAILING_COMMA, _without(_COMMENT, text))


def _container(text: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """The members of the object or array at `keys`, between the offsets of its brackets."""
    plain = _plain(text)
    opening = len(plain) - len(plain.lstrip())
    members, closing = _members(plain, opening)
    for key in keys:
        member = _named(members, key)
        assert member is not None
        opening = member.value_start
        members, closing = _members(plain, opening)
    return opening, members, closing


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    decode = json.JSONDecoder().raw_decode
    members: list[_Member] = []
    start = _after_gap(plain, opening + 1)
    while plain[start] not in "]}":
        key, value_start = len(members), start
        if plain[opening] == "{":
            key, key_end = decode(plain, start)
            value_start = _after_gap(plain, key_end)
        members.append(_Member(key, start, value_start, decode(plain, value_start)[1]))
        start = _after_gap(plain, members[-1].end)
    return members, start


def _after_gap(plain: str, position: int) -> int:
    gap = _GAP.match(plain, position)
    assert gap is not None
    return gap.end()


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of two members with one name, the last counts."""
    return next((member for member in reversed(members) if member.key == key), None)


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]
