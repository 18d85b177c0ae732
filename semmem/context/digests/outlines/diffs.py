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
    in_hunk = False
    for at, (file, text) in enumerate(zip(output.sections, texts, strict=True)):
        is_next_file = text.startswith("--- ") and "".join(texts[at + 1 : at + 2])[:4] == "+++ "
        in_hunk = text.startswith("@@ ") or (in_hunk and text[0] in " +-\\" and not is_next_file)
        if file:
            changed_here = changes.setdefault(file, [])
            if in_hunk and text[0] in "+-":
                changed_here.append(at)
    if not changes:
        return None
    files = Summary(output.source, ("file", "added", "removed"))
    for file, positions in changes.items():
        added = sum(texts[at][0] == "+" for at in positions)
        files.rows.append((file, added, len(positions) - added))
    changed = {at for positions in changes.values() for at in positions}
    matches = [at for at in output.matching if at in changed]
    # `git show` opens with the commit and its message.
    opening = [at for at in range(min(len(texts), 4)) if not output.sections[at]]
    rest = chain(
        output.lines(opening),
        files.choices(),
        output.lines(matches),
        in_turns(*map(output.lines, changes.values())),
    )
    return Plan((), rest, partial(files.tell, unit="files"), advice=Say.READ_AT("a file's name"))
