"""What grep prints: each file with its count, and then the matches."""

import re
from collections.abc import Sequence
from itertools import chain

from semmem.context.digests.output import Output
from semmem.context.digests.plan import Picks, Plan, Summary, in_turns
from semmem.present import Notice, Say

# A path, and then a line number or, if the path has a suffix, the text.
_MATCH = re.compile(r"((?:[A-Za-z]:)?[^:\s][^:]{0,200}):\d+:|(\S{1,200}?\.[A-Za-z]\w{0,4}):(?!:)")
_CONTEXT = re.compile(r"--$|(\S+?)-\d+-")
_COMPLAINT = re.compile(r"(?:grep|rg): (?!.*: binary file matches$)")
# Among other matches with no line number, a path needs no suffix. But "Note: …" names none.
_ANY_PATH = re.compile(r"(?!\w+:[ /])([^\s:]{1,200}):(?!:)")
_COUNT = re.compile(r"[^:]+:\d+")


def plan(output: Output) -> Plan | None:
    if not (by_file := _matches_by_file(output.texts)):
        return None
    count = sum(map(len, by_file.values()))
    files = Summary(
        output.source, ("file", "matches"), [(name, len(v)) for name, v in by_file.items()]
    )
    complaints = [at for at, text in enumerate(output.texts) if _COMPLAINT.match(text)]
    matches = in_turns(*(output.lines(positions) for positions in by_file.values()))
    rest = chain(files.choices(), output.lines(output.matching[:5]), matches)

    def tell(picks: Picks) -> Notice:
        return files.tell(picks, "files") + Say.WITH(count, "matches")

    return Plan(output.lines(complaints[:2]), rest, tell, bool(complaints))


def _matches_by_file(texts: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each file's matches. Empty, unless they are most of the output."""
    numbered: dict[int, str] = {}
    plain: dict[int, str] = {}
    others = []
    for at, text in enumerate(texts):
        match = _MATCH.match(text)
        if match and not re.search(r"\d\d:\d\d:\d\d", text[: match.end() + 3]):
            (numbered if match[1] else plain)[at] = match[1] or match[2]
        elif not _CONTEXT.match(text):
            others.append(at)
            if 5 * len(others) >= len(texts):  # the rest could not outweigh them
                return {}
    if len(numbered) + len(plain) <= 4 * len(others):
        return {}
    if len(numbered) >= len(plain):
        files = _without_context(numbered)
    else:
        named = ((at, _ANY_PATH.match(texts[at])) for at in (*numbered, *others))
        files = plain | {at: path[1] for at, path in named if path}
    by_file: dict[str, list[int]] = {}
    for at in sorted(files):
        by_file.setdefault(files[at], []).append(at)
    # `grep -c` gives each file one line, which is no match but their count.
    are_counts = len(by_file) == len(files) and all(_COUNT.fullmatch(texts[at]) for at in files)
    return {} if are_counts else by_file


def _without_context(files: dict[int, str]) -> dict[int, str]:
    """The line `a.py-7-x = y[1:2:3]` is no match in a file named `a.py-7-x = y[1`."""
    names = set(files.values())
    false = {name for name in names if (found := _CONTEXT.match(name)) and found[1] in names}
    return {at: name for at, name in files.items() if name not in false}
