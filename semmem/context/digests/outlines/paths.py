"""A list of paths, as from `find`: each folder with its count, and then the paths in order."""

import posixpath
import re
from collections import Counter
from itertools import chain

from semmem.context.digests.output import Output
from semmem.context.digests.plan import Picks, Plan, Summary, in_turns
from semmem.present import Notice, Say

_PATH = re.compile(r"[\w.~/][^:\t|]*(?<!\s)")
_COMPLAINT = re.compile(r"(?:find|fd|ls): ")
_SAFE_IN_A_NOTICE = re.compile(r"[\w./~-]{2,100}")
_MOST_FOLDERS = 30


def plan(output: Output) -> Plan | None:
    if not all(_PATH.fullmatch(text) or _COMPLAINT.match(text) for text in output.texts):
        return None
    complaints = [at for at, text in enumerate(output.texts) if _COMPLAINT.match(text)]
    paths = {at: text for at, text in enumerate(output.texts) if not _COMPLAINT.match(text)}
    plain = sum("/" in path and " " not in path for path in paths.values())
    if plain <= 0.7 * len(paths):
        return None
    parents = [posixpath.dirname(path.rstrip("/")).split("/") for path in paths.values()]
    shared = len(posixpath.commonprefix(parents))
    # Deep folders are counted with their parents, as far up as it takes to list them all.
    for depth in range(max(*map(len, parents), shared + 1), shared, -1):
        counts = Counter("/".join(parts[shared:depth]) or "." for parts in parents)
        if len(counts) <= _MOST_FOLDERS:
            break
    folders = Summary(output.source, ("folder", "paths"), [*counts.items()])
    root = "/".join(parents[0][:shared])
    rest = chain(
        in_turns(folders.choices(), output.lines(output.matching[:3])), output.lines(paths)
    )

    def tell(picks: Picks) -> Notice:
        what = f"paths under {root}" if _SAFE_IN_A_NOTICE.fullmatch(root) else "paths"
        return folders.tell(picks, "folders") + Say.WITH(len(paths), what)

    return Plan(output.lines(complaints[:2]), rest, tell, bool(complaints))
