"""What a compiler or a linter prints: each error, then each warning, then their source lines."""

import re
from itertools import chain

from semmem.context.digests.plan import Choice, Plan, Result, in_turns

# Diagnostics of gcc, clang, javac, mypy, tsc, go and flake8. `_ARROW` matches rustc's.
_DIAGNOSTIC = re.compile(
    r"\S+[:(]\d+[:,\d)]+(?: -)? (?:fatal )?(?:(?P<warning>warning)|error)\b"
    r"|\S+\.go:\d+:\d+: |\S+:\d+:\d+: [A-Z]{1,4}\d{3} |.*undefined reference to "
)
_ARROW = re.compile(r"\s*--> \S+:\d")
_TOTALS = re.compile(r"Found \d+ error|\d+ errors?\b|error: (?:could not|aborting)|make\S*: \*\*\*")


def plan(result: Result) -> Plan | None:
    texts = result.texts
    found: list[tuple[bool, range]] = []
    for at, text in enumerate(texts):
        if match := _DIAGNOSTIC.match(text):
            found.append((bool(match["warning"]), range(at, at + 1)))
        elif at and _ARROW.match(text):
            found.append((texts[at - 1].startswith("warning"), range(at - 1, at + 1)))
    if not found:
        return None
    # Each file's first error comes before any file's second, and warnings come last.
    by_file: dict[tuple[bool, str], list[Choice]] = {}
    for is_warning, lines in found:
        file = re.split(r"[:(]\d", texts[lines[-1]])[0]
        choice = Choice([result.line(at) for at in lines], units=[lines])
        by_file.setdefault((is_warning, file), []).append(choice)
    errors, warnings = (
        in_turns(*(choices for key, choices in by_file.items() if key[0] == is_warning))
        for is_warning in (False, True)
    )
    totals = [at for at, text in enumerate(texts) if _TOTALS.match(text)][-1:]
    starts = (lines.stop for _, lines in found)
    below = (Choice([*map(result.line, range(at, min(at + 2, len(texts))))]) for at in starts)
    rest = chain(warnings, result.lines(result.matching[:3]), below)
    count = sum(not is_warning for is_warning, _ in found)
    remark = f", of which {count} are errors" * (0 < count < len(found))
    unit = "errors" if count == len(found) else "diagnostics" if count else "warnings"
    return Plan(chain(result.lines(totals), errors), rest, len(found), unit, bool(count), remark)
