"""Erasure step 3: the messages, runs and cached replies that were made from erased text."""

import json
from bisect import bisect_left

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, ledger, links, occurrences, runs, threads
from semmem.store.tables.links import Link
from semmem.store.tables.runs import SavedRun
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.text import printing
from semmem.upkeep.erasure.blanking import blank, blank_data
from semmem.upkeep.erasure.matching import Finder, Span, in_original, words_of
from semmem.upkeep.erasure.plan import Plan
from semmem.upkeep.erasure.quotations import Quotations


def extend(sql: Sql, namespace: Namespace, plan: Plan, quoted: Quotations) -> None:
    erased_ids = sorted(plan.rows)

    def is_cut(link: Link) -> bool:
        if link.kind == "step":
            source = plan.captures[link.capture].source
            return source in plan.sources or source in plan.renamed
        after = bisect_left(erased_ids, link.first_id)
        return after < len(erased_ids) and erased_ids[after] <= link.last_id

    cut = [*filter(is_cut, links.into_captures(sql, namespace.id, plan.captures))]
    for thread in threads.of_namespace(sql, namespace.id):
        if thread not in plan.threads:
            _edit_thread(sql, plan, quoted, thread, cut)
    for run in runs.of_namespace(sql, namespace.id):
        if run.number not in plan.runs:
            _edit_run(plan, quoted, run, [link for link in cut if link.owner == run.number])
    replies = {link.owner for link in cut if link.kind == "reply"}
    if plan.runs:
        # A reply that was shown no fact was made from a run's question alone.
        replies.update(ledger.replies_without_links(sql, namespace.id))
    plan.replies = sorted(replies)


def _edit_thread(
    sql: Sql, plan: Plan, quoted: Quotations, thread: ThreadRow, cut: list[Link]
) -> None:
    became: dict[int, list[Link]] = {}
    for link in cut:
        if link.kind == "message" and link.owner == thread.id:
            became.setdefault(link.part, []).append(link)
    for message in threads.messages(sql, thread):
        spans = quoted.spans(message.content)
        for link in became.get(message.number, ()):
            spans += _words_behind(sql, plan, link, message)
        details = json.loads(message.metadata)
        blanked = blank_data(details, quoted.spans)
        if spans or blanked != details:
            metadata = json.dumps(blanked, ensure_ascii=False)
            edited = message._replace(content=blank(message.content, spans), metadata=metadata)
            plan.edited_messages.append((thread, edited))


def _words_behind(sql: Sql, plan: Plan, link: Link, message: MessageRow) -> list[Span]:
    """Spans of a message that produced erased facts, or the whole message if they are not found."""
    rows = occurrences.between(sql, link.first_id, link.last_id)
    start, end = rows[0].span_start, rows[-1].span_end
    whole_rows = [(row.span_start, row.span_end) for row in rows]
    spans = [
        (max(first, start) - start, min(last, end) - start)
        for first, last in plan.spans.get(link.capture, whole_rows)
        if first < end and start < last
    ]
    found = in_original(message.content, captures.excerpt(sql, link.capture, start, end), spans)
    if found is None:
        return [(0, len(message.content))]
    return found + Finder(map(words_of, plan.addresses)).spans(message.content)


def _edit_run(plan: Plan, quoted: Quotations, run: SavedRun, cut: list[Link]) -> None:
    """Delete a run that was shown erased facts, since its answer may reword them."""
    state = blank_data(run.state, quoted.spans)
    steps = [link.part for link in cut if link.kind == "step"]
    # An unfinished run would save the erased words again.
    would_restore = run.ended_at is None and (steps or state != run.state)
    if would_restore or any(link.kind == "run" for link in cut):
        plan.runs.append(run.number)
        return
    for step in (state["steps"][at] for at in steps if at < len(state["steps"])):
        step["subject"] = printing.ERASED * len(step["subject"])
    if state != run.state:
        plan.edited_runs.append(run._replace(state=state))
