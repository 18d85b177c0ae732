"""Erasure step 3: the messages, runs and cached replies that link to or copy erased text."""

import json
from bisect import bisect_left
from pathlib import PurePath

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, ledger, links, occurrences, runs, threads
from semmem.store.tables.links import Link
from semmem.store.tables.runs import SavedRun
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.text import markup
from semmem.upkeep.erasure.copies import Copies
from semmem.upkeep.erasure.matching import (
    Finder,
    Span,
    blank,
    blank_data,
    ends_a_sentence,
    in_original,
    words_of,
)
from semmem.upkeep.erasure.plan import Plan


def extend(sql: Sql, namespace: Namespace, plan: Plan, copies: Copies) -> None:
    every = links.into_captures(sql, plan.captures)
    erased_ids = sorted(plan.rows)

    def is_cut(link: Link) -> bool:
        if link.kind == "step":
            return plan.captures[link.capture].source in plan.sources
        after = bisect_left(erased_ids, link.first_id)
        return after < len(erased_ids) and erased_ids[after] <= link.last_id

    cut = [*filter(is_cut, every)]
    linked_captures = {link.capture for link in every if link.kind == "message"}
    for thread in threads.of_namespace(sql, namespace.id):
        if thread not in plan.threads:
            _edit_thread(sql, plan, copies, thread, cut, linked_captures)
    for run in runs.of_namespace(sql, namespace.id):
        _edit_run(plan, copies, run, [link for link in cut if link.owner == run.number])
    shown = {link.owner for link in cut if link.kind == "reply"}
    # Format 1 replies have no links, so delete them all; that costs only a repeated model call.
    plan.replies = [
        key
        for key, text, is_linked in ledger.cached_replies(sql, namespace.id)
        if key in shown or not is_linked or copies.in_conversation(text)
    ]


def _edit_thread(
    sql: Sql,
    plan: Plan,
    copies: Copies,
    thread: ThreadRow,
    cut: list[Link],
    linked_captures: set[int],
) -> None:
    became = {link.part: link for link in cut if link.kind == "message" and link.owner == thread.id}
    # Format 1 did not record which message became which fact; only the speaker is known.
    unlinked: dict[str | None, set[tuple[str, ...]]] = {}
    own = {id_ for id_, each in plan.captures.items() if each.source == thread.source}
    for row in plan.rows.values() if own - linked_captures else ():
        if row.capture in own and row.capture not in linked_captures:
            unlinked.setdefault(row.speaker, set()).add(words_of(row.text))
    said_by = {speaker: Finder(sentences) for speaker, sentences in unlinked.items()}
    for message in threads.messages(sql, thread):
        text = message.content
        spans = copies.in_conversation(text)
        if link := became.get(message.number):
            spans += _words_behind(sql, plan, link, message)
        if finder := said_by.get(message.speaker or message.role):
            spans += ((m.start, m.end) for m in finder.matches(text) if ends_a_sentence(text, m))
        details = json.loads(message.metadata)
        blanked = blank_data(details, copies.in_conversation)
        if spans or blanked != details:
            metadata = json.dumps(blanked, ensure_ascii=False)
            edited = message._replace(content=blank(text, spans), metadata=metadata)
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
    return [(0, len(message.content))] if found is None else found


def _edit_run(plan: Plan, copies: Copies, run: SavedRun, cut: list[Link]) -> None:
    """Delete a run that saw erased facts, since it may paraphrase them. Otherwise blank copies."""
    steps = [link.part for link in cut if link.kind == "step"]
    state = blank_data(run.state, copies.in_conversation)
    was_shown = any(link.kind == "run" for link in cut)
    if run.ended_at is None:
        # An unfinished run would save the erased words again, so it is deleted.
        was_shown |= bool(steps) or state != run.state or not run.is_linked
    elif not run.is_linked:
        was_shown |= _cites_erased(plan, run)
        names = {form for name in plan.sources for form in (name, PurePath(name).name)}
        read = [(each["action"], each["subject"]) for each in state["steps"]]
        steps += (at for at, step in enumerate(read) if step[0] == "read" and step[1] in names)
    if was_shown:
        plan.runs.append(run.number)
        return
    for step in (state["steps"][at] for at in steps if at < len(state["steps"])):
        step["subject"] = markup.ERASED * len(step["subject"])
    if state != run.state:
        plan.edited_runs.append(run._replace(state=state))


def _cites_erased(plan: Plan, run: SavedRun) -> bool:
    """Whether a format 1 run cites erased text. Only its citations record what it was shown."""
    erased = {(plan.captures[r.capture].label, r.quote or r.text) for r in plan.rows.values()}
    return any(
        (cited["label"], words) in erased
        for cited in run.state["citations"]
        for words in (*cited["quotes"], *cited["notes"])
    )
