"""What grep prints: each file with its count, and then the matches."""

import re
from itertools import chain

from semmem.context.digests.plan import Plan, Result, Summary, in_turns

# A path, and then a line number or, if the path has a suffix, the text.
_MATCH = re.compile(r"((?:[A-Za-z]:)?[^:\s][^:]{0,200}):\d+:|(\S{1,200}?\.[A-Za-z]\w{0,4}):")
_CONTEXT = re.compile(r"--$|\S+-\d+-")
_COMPLAINT = re.compile(r"(?:grep|rg): ")


def plan(result: Result) -> Plan | None:
    by_file: dict[str, list[int]] = {}
    others = 0
    for at, text in enumerate(result.texts):
        if (match := _MATCH.match(text)) and not re.search(
            r"\d\d:\d\d:\d\d", text[: match.end() + 3]
        ):
            by_file.setdefault(match[1] or match[2], []).append(at)
        else:
            others += not _CONTEXT.match(text)
    count = sum(map(len, by_file.values()))
    if count <= 4 * others:
        return None
    files = Summary(result, ("file", "matches"), [(name, len(v)) for name, v in by_file.items()])
    complaints = [at for at, text in enumerate(result.texts) if _COMPLAINT.match(text)]
    matches = in_turns(*(result.lines(positions) for positions in by_file.values()))
    rest = chain(files.choices(), result.lines(result.matching[:5]), matches)
    remark = f", with {count} matches"
    return Plan(result.lines(complaints[:2]), rest, len(by_file), "files", bool(complaints), remark)
