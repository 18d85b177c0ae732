"""What grep prints: each file with its count, and then the matches."""

import re
from itertools import chain

from semmem.context.digests.output import Output
from semmem.context.digests.plan import Picks, Plan, Summary, in_turns
from semmem.present import Notice, Say

# A path, and then a line number or, if the path has a suffix, the text.
_MATCH = re.compile(r"((?:[A-Za-z]:)?[^:\s][^:]{0,200}):\d+:|(\S{1,200}?\.[A-Za-z]\w{0,4}):(?!:)")
_CONTEXT = re.compile(r"--$|\S+-\d+-")
_COMPLAINT = re.compile(r"(?:grep|rg): ")


def plan(output: Output) -> Plan | None:
    by_file: dict[str, list[int]] = {}
    others = 0
    for at, text in enumerate(output.texts):
        if (match := _MATCH.match(text)) and not re.search(
            r"\d\d:\d\d:\d\d", text[: match.end() + 3]
        ):
            by_file.setdefault(match[1] or match[2], []).append(at)
        elif not _CONTEXT.match(text):
            others += 1
            if 5 * others >= len(output.texts):  # the rest could not outweigh them
                return None
    count = sum(map(len, by_file.values()))
    if count <= 4 * others:
        return None
    files = Summary(
        output.source, ("file", "matches"), [(name, len(v)) for name, v in by_file.items()]
    )
    complaints = [at for at, text in enumerate(output.texts) if _COMPLAINT.match(text)]
    matches = in_turns(*(output.lines(positions) for positions in by_file.values()))
    rest = chain(files.choices(), output.lines(output.matching[:5]), matches)

    def tell(picks: Picks) -> Notice:
        return files.tell(picks, "files") + Say.WITH(count, "matches")

    return Plan(output.lines(complaints[:2]), rest, tell, bool(complaints))
