"""Digests: what a model is shown in place of a large tool result.

Each kind of result (log, diff, table...) has a module whose `plan` ranks what to show. `fitting`
then takes as much as the budget allows. Nothing here uses the embedder or the rest of the store,
so the same result, query and budget always give the same digest.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from semmem.context.digests import (
    code,
    commits,
    diagnostics,
    diffs,
    documents,
    grep,
    logs,
    paths,
    records,
    test_runs,
    traces,
)
from semmem.context.digests.fitting import fit, shortest_footer
from semmem.context.digests.plan import Plan, Result
from semmem.models.tokens import Tokenizer
from semmem.retrieve.render import Passage

# The planners to try for each fact type, in order. The first that returns a plan is used.
_SHAPES: dict[str, Sequence[Callable[[Result], Plan | None]]] = {
    "record": [records.plan],
    "line": [
        each.plan for each in (commits, diffs, test_runs, diagnostics, grep, paths, traces, logs)
    ],
    "code": [code.plan],
    "prose": [documents.plan],
}


def digest(
    passages: Sequence[Passage], query: str | None, handle: str, budget: int, count: Tokenizer
) -> str:
    """Build a digest from one plan per fact type. The type with the most text is the main plan."""
    if not passages:
        return shortest_footer(handle)
    by_type: dict[str, list[Passage]] = {}
    sizes: Counter[str] = Counter()
    for passage in passages:
        row = passage.row
        kind = row.type if row.is_verbatim else "record" if row.cells() else "prose"
        by_type.setdefault(kind, []).append(passage)
        sizes[kind] += len(passage.row.text)
    if documents.is_document(passages):
        by_type, sizes = {"prose": [*passages]}, Counter(["prose"])
    elif records.is_list(passages):
        sizes["record"] = sizes.total() + 1
    plans = []
    for name, _ in sizes.most_common():
        result = Result(by_type[name], query)
        plans.append(next(filter(None, (shape(result) for shape in _SHAPES[name]))))
    return fit(passages, plans, handle, budget, count)
