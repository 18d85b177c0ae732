"""The tests that a run names as passed or failed, and how two runs differ in them.

Runners differ in all else, but each puts a word or a sign for the outcome at one end of a line,
and what is left of the line names the test. A test passes only where a line says so.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from semmem.context.digests.changes.kinds import Change, Kind
from semmem.context.digests.changes.texts import lines_of
from semmem.context.digests.plan import Result
from semmem.context.digests.trouble.entries import entry
from semmem.context.digests.trouble.wording import is_bad_total, is_total
from semmem.text.patterns import lazy
from semmem.text.templates import stamp_length, steady

_OUTCOME = (
    r"(?P<passed>PASS(?:ED)?|Passed|OK|ok|(?<=[(\[])pass|[✓✔√✅])"
    r"|(?P<failed>FAIL(?:ED)?|not ok|(?<=[(\[])fail|[✗✘✖✕×❌])"
    # These also open messages and headings.
    r"|(?P<doubtful>ERROR|Failed|●|\d{1,4}\))"
)
_OPENS = lazy(
    rf"(?:\[[^\]]*\] +){{0,2}}?[-\[( ]*(?:{_OUTCOME})[\]): ]*\s(?:\[fail\]: |\d+ (?:- )?)?"
    r"(?P<name>.+)"
)
_CLOSES = lazy(rf"(?P<name>.*[^ .])[ .]++[\[(]?(?:{_OUTCOME})[\])]?")
_MAY_TELL = lazy(_OUTCOME)
_AT_AN_END = lazy(r"^\[[^\]]*\]\s+|\s(?<!\s\s)\s*+(?:\([^()]*\)|\[[^\[\]]*\]|\S++)$")
_BEFORE_REASON = lazy(r"(?:\[[^\]]*\]|[^\[])*?(?= - )")
_NAME_IN_CODE = lazy(r"[^\s\[]*(?:_|\w\.\w|::|[a-z][A-Z])[^\s\[]*(?:\[.*\]| ?\(.*\))?")
# A file or a package, which has an outcome too, and perhaps a remark such as "(cached)".
_GROUP = lazy(r"([^\s:]*(?:/[^\s:]+|\.[a-z]{1,4}))(?:\s+[(\[].*)?")
_NAME_ALONE = lazy(r"\w+ \([\w.]+\)(?: [(\[].*[)\]])?")
_NESTING = lazy(" [›>] ")
_LONGEST = 400
_ENDING = 200


class _Outcomes(NamedTuple):
    # Tests in different files may have one name, so passes are counted.
    passed: Counter[str]
    failed: list[str]


def compare(earlier: Result, result: Result) -> tuple[list[Change], int]:
    """The tests whose outcome differs, and the number that failed in both runs."""
    before, after = _outcomes(earlier), _outcomes(result)
    failed, fails = set(before.failed), set(after.failed)
    gone = _finest([name for name in before.failed if name not in fails])
    new = _finest([name for name in after.failed if name not in failed])
    passes = after.passed - before.passed
    changes = [Change(Kind.FAILS, name) for name in new]
    changes += (Change(Kind.PASSES, name) for name in gone if name in passes)
    changes += (Change(Kind.UNREPORTED, name) for name in gone if name not in passes)
    return changes, len(failed.intersection(_finest(after.failed)))


def _outcomes(result: Result) -> _Outcomes:
    printed = lines_of(result, without=("prose", "row", "record"))
    lines = [line[stamp_length(line) :][:_LONGEST].strip() for line in printed]
    has_failed = any(map(is_bad_total, lines[-_ENDING:]))
    passed: Counter[str] = Counter()
    failed: dict[str, None] = {}
    numbers = set()
    for name, found in _named([*_without_descriptions(lines)]):
        if found["passed"]:
            passed[name] += 1
        elif found["failed"]:
            failed[name] = None
        elif has_failed and found["doubtful"] not in numbers and _is_a_failure(name, found):
            failed[name] = None
            if found["doubtful"].endswith(")"):  # the same number opens the failure's details
                numbers.add(found["doubtful"])
    return _Outcomes(passed, [name for name in failed if not _is_retold(name, failed)])


def _without_descriptions(lines: Sequence[str]) -> Iterator[str]:
    """unittest puts the outcome after a test's docstring, on the line below the test's name."""
    for above, line in pairwise(["", *lines]):
        _, dots, outcome = line.rpartition(" ... ")
        yield above + dots + outcome if dots and _NAME_ALONE.fullmatch(above) else line


def _named(lines: Sequence[str]) -> Iterator[tuple[str, re.Match[str]]]:
    for line in map(_untimed, filter(_MAY_TELL.search, lines)):
        if not (found := _OPENS.fullmatch(line) or _CLOSES.fullmatch(line)):
            continue
        name = _untimed(found["name"].strip())
        if line[0].isupper() and (cut := _BEFORE_REASON.match(name)):
            name = cut[0]
        if group := _GROUP.fullmatch(name):
            name = group[1]
        is_a_summary = name.endswith(":") or (is_total(name) and not name[0].isalpha())
        if any(map(str.isalpha, name)) and not is_a_summary and not entry(name):
            yield name, found


def _untimed(text: str) -> str:
    """Only its ends are looked at, since "waits 5s for a lock" is a name."""
    return _AT_AN_END.sub(lambda end: end[0] if re.search(r"\w", steady(end[0])) else "", text)


def _is_a_failure(name: str, found: re.Match[str]) -> bool:
    if found["doubtful"].isalpha():
        return bool(_NAME_IN_CODE.fullmatch(name))
    return found.re.pattern == _OPENS.pattern and not (name.isalpha() and name.istitle())


def _is_retold(name: str, failed: Collection[str]) -> bool:
    """Whether it is another failure's name, with its suite or its file before it."""
    return any(name[each.end() :] in failed for each in _NESTING.finditer(name))


def _finest(names: list[str]) -> list[str]:
    """Files and packages count only where no test is named."""
    return [name for name in names if not _GROUP.fullmatch(name)] or names
