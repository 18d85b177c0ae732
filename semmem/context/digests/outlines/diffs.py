"""Diffs: each file with its added and removed lines, and then the changes."""

from functools import partial
from itertools import chain

from semmem.context.digests.output import Output
from semmem.context.digests.plan import Plan, Summary, in_turns
from semmem.present import Say


def plan(output: Output) -> Plan | None:
    texts = output.texts
    if not any(text.startswith(("diff --git ", "@@ -")) for text in texts[:200]):
        return None
    changes: dict[str, list[int]] = {}
    for at, file in enumerate(output.sections):
        if file:
            changed_here = changes.setdefault(file, [])
            if at in output.diff.changed:
                changed_here.append(at)
    if not changes:
        return None
    files = Summary(output.source, ("file", "added", "removed"))
    uncounted = {output.sections[at] for at in output.diff.uncounted}
    for file, positions in changes.items():
        added = sum(texts[at][0] == "+" for at in positions)
        counts = ("?", "?") if file in uncounted else (added, len(positions) - added)
        files.rows.append((file, *counts))
    matches = [at for at in output.matching if at in output.diff.changed and output.sections[at]]
    # `git show` opens with the commit and its message.
    opening = [at for at in range(min(len(texts), 4)) if not output.sections[at]]
    rest = chain(
        output.lines(opening),
        files.choices(),
        output.lines(matches),
        in_turns(*map(output.lines, changes.values())),
    )
    return Plan((), rest, partial(files.tell, unit="files"), advice=Say.READ_AT("a file's name"))
