"""What `git log` prints: each commit's hash and subject."""

import re
from bisect import bisect_right
from functools import partial
from itertools import chain, pairwise

from semmem.context.digests.output import Output
from semmem.context.digests.plan import Plan, Summary
from semmem.present import Say

_COMMIT = re.compile(r"commit ([0-9a-f]{7,})")
_SHORT_HASH = 8


def plan(output: Output) -> Plan | None:
    texts = output.texts
    starts = [at for at, text in enumerate(texts) if _COMMIT.match(text)]
    if len(starts) < 2 or starts[0] > 0:
        return None
    commits = Summary(output.source, ("commit", "subject"))
    for start, end in pairwise([*starts, len(texts)]):
        subject = next((text for text in texts[start:end] if text.startswith("    ")), "")
        commits.rows.append((texts[start].split()[1][:_SHORT_HASH], subject.strip()))
    asked = [bisect_right(starts, at) - 1 for at in output.matching[:5]]
    order = dict.fromkeys([*asked, *range(len(starts))])
    rest = chain(commits.choices(order), output.lines(range(len(texts))))
    return Plan((), rest, partial(commits.tell, unit="commits"), advice=Say.READ_AT("a hash"))
