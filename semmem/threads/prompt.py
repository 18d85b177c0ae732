"""A thread as a prompt: a summary, recalled facts and the latest turns, within one budget."""

from collections.abc import Sequence

from semmem import checks, limits, present
from semmem.errors import BudgetError
from semmem.models.tokens import Tokenizer, longest_prefix, within
from semmem.records import Context, Fact, ThreadPrompt
from semmem.retrieve.facts import facts_at
from semmem.retrieve.search import facts_within, make_request, recall
from semmem.runtime.scope import Scope
from semmem.store.tables import links, threads
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.text import printing
from semmem.text.names import words
from semmem.text.times import iso_day

_TURNS_SHARE = 0.55
_SUMMARY_SHARE = 0.15
_SUMMARY_LINES = 60
_LATEST = str(present.Say.LATEST_TURNS())
_EARLIER = str(present.Say.EARLIER_TURNS())


def render(scope: Scope, thread: ThreadRow, budget: int, query: str | None) -> ThreadPrompt:
    checks.number(budget, "budget", 1)
    with scope.read() as sql:
        window = threads.messages(sql, thread, thread.left_to)
    asked = (row.content for row in reversed(window) if row.role == "user" and row.content.strip())
    query = next(asked, "")[: limits.QUERY_CHARACTERS] if query is None else checks.query(query)
    # The latest turns get a fixed share first, then any budget that the summary and facts leave.
    turns = _latest(window, int(budget * _TURNS_SHARE), scope.count)
    if window and not turns:
        turns = [_clipped(window[-1], budget, scope.count)]
    room = budget - scope.count(_turns_text(turns)) - 2
    earlier = _summary(scope, thread, turns, min(int(budget * _SUMMARY_SHARE), room))
    summary = _summary_text(earlier)
    context, skipped = _recalled(scope, query, room - scope.count(summary), [*earlier, *turns])
    spare = budget - scope.count(context.text) - scope.count(summary) - 2
    longer = _latest(window, spare, scope.count)
    if len(longer) > len(turns) and not _repeats(longer, context.hits):
        turns, summary = (
            longer,
            _summary_text(_summary(scope, thread, longer, scope.count(summary))),
        )
    text = "\n".join(filter(None, (summary, context.text, _turns_text(turns))))
    if scope.count(text) > budget:  # with a custom tokenizer, the parts' counts may not add up
        return render(scope, thread, budget - max(scope.count(text) - budget, 1), query or None)
    return ThreadPrompt(
        text=text,
        tokens=scope.count(text),
        summary=summary,
        messages=[row.record(thread.name) for row in turns],
        hits=context.hits,
        skipped=skipped,
        omitted_messages=thread.length - thread.cleared_to - len(turns),
        omitted_facts=context.omitted,
    )


def _line(row: MessageRow) -> str:
    content = present.unremarked(present.inert(row.content))
    first, *rest = [*filter(str.strip, content.splitlines())] or [""]
    # Indented, so that no message can pass for another speaker's turn.
    return "\n  ".join([present.speaking(row.speaker or row.role) + first, *rest])


def _dated(heading: str, rows: Sequence[MessageRow]) -> str:
    """Messages under a heading, with each day said once."""
    days = present.under_days((iso_day(row.time), _line(row)) for row in rows)
    return "\n".join([heading, *days]) if rows else ""


def _turns_text(turns: Sequence[MessageRow]) -> str:
    return _dated(_LATEST, turns)


def _latest(window: Sequence[MessageRow], budget: int, count: Tokenizer) -> list[MessageRow]:
    taken: list[MessageRow] = []
    left = budget - count(_LATEST)
    for row in reversed(window):
        shares_its_day = taken and iso_day(taken[-1].time) == iso_day(row.time)
        line = f"\n{_line(row)}" if shares_its_day else _dated("", [row])
        if left <= 0 or not within(line, left, count):
            break
        taken.append(row)
        left -= count(line)
    return taken[::-1]


def _clipped(row: MessageRow, budget: int, count: Tokenizer) -> MessageRow:
    def shown(start: str) -> MessageRow:
        return row._replace(content=present.shortened(row.content, 0, len(start)))

    size = longest_prefix(row.content, lambda start: count(_turns_text([shown(start)])) <= budget)
    if not size:
        raise BudgetError(f"A budget of {budget} has no room for the last message; raise it.")
    return shown(row.content[:size])


def _summary(
    scope: Scope, thread: ThreadRow, turns: Sequence[MessageRow], budget: int
) -> list[MessageRow]:
    """Earlier messages, each cut down to its most informative sentence."""
    with scope.read() as sql:
        rows = threads.most_salient(sql, thread, turns[0].number if turns else 0, _SUMMARY_LINES)
        closed = links.withdrawn_from(sql, thread.namespace, thread.id, (r.number for r in rows))
    taken: dict[str, MessageRow] = {}
    for row in rows:
        short = row._replace(content=row.content[row.span_start : row.span_end])
        if printing.ERASED in short.content or _line(short) in taken:
            continue
        if any(at == row.number and _plain(text) in _plain(short.content) for at, text in closed):
            continue
        if within(_summary_text([*taken.values(), short]), budget, scope.count):
            taken[_line(short)] = short
    return [*taken.values()]


def _summary_text(summary: Sequence[MessageRow]) -> str:
    return _dated(_EARLIER, sorted(summary, key=lambda row: row.number))


def _recalled(
    scope: Scope, query: str, budget: int, messages: Sequence[MessageRow]
) -> tuple[Context, list[Fact]]:
    if not query or budget <= 0:
        return Context("", 0, [], 0, 0), []
    shown = [(row.time, _plain(_line(row))) for row in messages]
    skipped: dict[int, Occurrence] = {}

    def is_shown(row: Occurrence) -> bool:
        # The same words, said again later in another thread, show that they still hold.
        since = "".join(text for time, text in shown if row.said_at is None or row.said_at <= time)
        if found := any(_plain(text) in since for text in (row.text, row.quote) if text):
            skipped[row.fact] = row
        return found

    request = make_request(scope, query, facts_within(budget))
    context = recall(scope, [request], budget, skip=is_shown)
    # Most turns ask nothing of the memory, and weak matches would pad each of their prompts.
    if context.weak and not context.partial:
        return Context("", 0, [], 0, 0), []
    with scope.read() as sql:
        facts = facts_at(sql, [*skipped.values()], scope.now())
    if not context.hits and not context.partial:
        context = Context("", 0, [], context.omitted, 0)
    return context, facts


def _repeats(turns: Sequence[MessageRow], facts: Sequence[Fact]) -> bool:
    shown = _plain(_turns_text(turns))
    return any(_plain(fact.quote.text) in shown for fact in facts)


def _plain(text: str) -> str:
    return f" {' '.join(words(text))} "
