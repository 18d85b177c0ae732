"""Test runs: the totals, each failure's name, and then why each failed and where."""

import re
from itertools import chain

from semmem.context.digests.plan import Choice, Plan, Result, in_turns
from semmem.retrieve.render import Passage

# The summary lines of pytest, unittest, go test, cargo test, Jest and node --test.
_TOTALS = re.compile(
    r"=* ?(?:\d+ \w+,? )*\d+ (?:passed|failed|errors?)\b.* in [\d.]+s|Ran \d+ tests? in"
    r"|FAILED \(\w+=|OK(?: \(.*\))?$|(?:ok|FAIL) *\t\S+\s"
    r"|test result: |Tests: +\d|[#ℹ] (?:pass|fail) \d"
)
_FAILURE = re.compile(
    r"(?:FAILED|ERROR) \S*[:./]|(?:FAIL|ERROR): \w+ \(|\s*--- FAIL: |test \S+ \.\.\. FAILED"
    r"|\s*● \S|\s*not ok \d|\s*✖ (?!failing)"
)
_PYTEST_SECTION = re.compile(r"_{2,} .+ _{2,}$")
_REASON = re.compile(
    r"E {3}|[\w.]*(?:Error|Exception)\b|\s+\w+_test\.go:\d+:|thread '.*panicked|assertion\b"
    r"|\s+(?:Expected|Received|left|right|error):"
)
_PLACE = re.compile(r"[^\s:]+:\d+: \w+$|> {3}")
_NAME_WIDTH = 110


def plan(result: Result) -> Plan | None:
    texts = result.texts
    totals = [at for at, text in enumerate(texts) if _TOTALS.match(text)]
    failures = [
        *{texts[at].strip(): at for at, t in enumerate(texts) if _FAILURE.match(t)}.values()
    ]
    failures = failures or [at for at, text in enumerate(texts) if _PYTEST_SECTION.match(text)]
    if not totals and not (failures and "test session starts" in texts[0]):
        return None
    # The first line of each explanation comes before the second line of any.
    reasons = [at for at, text in enumerate(texts) if _REASON.match(text)]
    later = set(reasons)
    first = [*{texts[at]: at for at in reversed(reasons) if at - 1 not in later}.values()][::-1]
    places = [at for at, text in enumerate(texts) if _PLACE.match(text)]
    bad_totals = [at for at in totals if re.search(r"FAIL|[1-9]\d* (?:failed|error)", texts[at])]
    names = (Choice([result.line(at, 0, _name_end(texts[at]))], units=[at]) for at in failures)
    ends = [Choice([_unruled(result, at)]) for at in [*bad_totals[::-1], *totals[::-1]][:4]]
    rest = chain(
        result.lines(result.matching[:2]),
        in_turns(result.lines(sorted(first)), result.lines(places)),
        result.lines(reasons),
        () if failures else result.lines(result.head_and_tail()),
    )
    failed = bool(failures or bad_totals)
    return Plan(chain(ends, names), rest, len(failures), "failures", failed)


def _name_end(line: str) -> int:
    """The width at which to cut a failure line: before pytest's " - reason" suffix, if any."""
    name, dash, _ = line.partition(" - ")
    return len(name) + 1 if dash and line.startswith(("FAILED", "ERROR")) else _NAME_WIDTH


def _unruled(result: Result, at: int) -> Passage:
    text = result.texts[at]
    return result.passages[at].cut(len(text) - len(text.lstrip("= ")), len(text.rstrip("= ")))
