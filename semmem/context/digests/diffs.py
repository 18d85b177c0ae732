"""Diffs: each file with its added and removed lines, and then the changes."""

from itertools import chain

from semmem.context.digests.plan import Plan, Result, Summary, in_turns


def plan(result: Result) -> Plan | None:
    texts = result.texts
    if not any(text.startswith(("diff --git ", "@@ -")) for text in texts[:200]):
        return None
    changes: dict[str, list[int]] = {}
    in_hunk = False
    for at, (passage, text) in enumerate(zip(result.passages, texts, strict=True)):
        is_next_file = text.startswith("--- ") and "".join(texts[at + 1 : at + 2])[:4] == "+++ "
        in_hunk = text.startswith("@@ ") or (in_hunk and text[0] in " +-\\" and not is_next_file)
        if file := passage.row.heading:
            changes.setdefault(file, []).extend([at] * (in_hunk and text[0] in "+-"))
    if not changes:
        return None
    files = Summary(result, ("file", "added", "removed"))
    for file, positions in changes.items():
        added = sum(texts[at][0] == "+" for at in positions)
        files.rows.append((file, added, len(positions) - added))
    changed = {at for positions in changes.values() for at in positions}
    matches = [at for at in result.matching if at in changed]
    # `git show` opens with the commit and its message.
    opening = [at for at in range(min(len(texts), 4)) if not result.passages[at].row.heading]
    rest = chain(
        result.lines(opening),
        files.choices(),
        result.lines(matches),
        in_turns(*map(result.lines, changes.values())),
    )
    return Plan((), rest, len(changes), "files", advice="read it at a file's name")
