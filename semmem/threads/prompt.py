"""A thread as a prompt: a summary, recalled facts and the latest turns, within one budget."""

from collections.abc import Sequence

from semmem import checks, limits, present
from semmem.errors import BudgetError
from semmem.models.tokens import Tokenizer, longest_prefix, within
from semmem.records import Context, Fact, ThreadPrompt
from semmem.retrieve.facts import facts_at
from semmem.retrieve.search import facts_within, make_request, recall
from semmem.runtime.scope import Scope
from semmem.store.tables import threads
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.text import printing
from semmem.text.names import words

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
    summary = _summary(scope, thread, turns, min(int(budget * _SUMMARY_SHARE), room))
    context, skipped = _recalled(scope, query, room - scope.count(summary), summary, turns)
    spare = budget - scope.count(context.text) - scope.count(summary) - 2
    longer = _latest(window, spare, scope.count)
    if len(longer) > len(turns) and not _repeats(longer, context.hits):
        turns, summary = longer, _summary(scope, thread, longer, scope.count(summary))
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


def _line(row: MessageRow, said: str) -> str:
    first, *rest = [line for line in present.inert(said).splitlines() if line.strip()] or [""]
    # Indented, so that no message can pass for another speaker's turn.
    return "\n  ".join([f"{present.one_line(row.speaker or row.role)}: {first}", *rest])


def _turns_text(turns: Sequence[MessageRow]) -> str:
    return "\n".join([_LATEST, *(_line(row, row.content) for row in turns)]) if turns else ""


def _latest(window: Sequence[MessageRow], budget: int, count: Tokenizer) -> list[MessageRow]:
    taken: list[MessageRow] = []
    left = budget - count(_LATEST)
    for row in reversed(window):
        line = "\n" + _line(row, row.content)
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


def _summary(scope: Scope, thread: ThreadRow, turns: Sequence[MessageRow], budget: int) -> str:
    with scope.read() as sql:
        rows = threads.most_salient(sql, thread, turns[0].number if turns else 0, _SUMMARY_LINES)
    lines: dict[int, str] = {}
    left = budget - scope.count(_EARLIER)
    for row in rows:
        said = row.content[row.span_start : row.span_end]
        line = _line(row, said)
        if printing.ERASED not in said and line not in lines.values():
            cost = scope.count("\n" + line)
            if cost <= left:
                lines[row.number], left = line, left - cost
    return "\n".join([_EARLIER, *(lines[number] for number in sorted(lines))]) if lines else ""


def _recalled(
    scope: Scope, query: str, budget: int, summary: str, turns: Sequence[MessageRow]
) -> tuple[Context, list[Fact]]:
    if not query or budget <= 0:
        return Context("", 0, [], 0, 0), []
    shown = _plain(f"{summary} {_turns_text(turns)}")
    skipped: dict[int, Occurrence] = {}

    def is_shown(row: Occurrence) -> bool:
        if found := any(_plain(text) in shown for text in (row.text, row.quote) if text):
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
