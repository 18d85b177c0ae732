"""Taking a digest's choices in order, as far as the budget allows, and writing it out."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from semmem.context.digests.plan import Choice, Plan, in_turns
from semmem.models.tokens import Tokenizer
from semmem.retrieve.render import Passage, label_of, render
from semmem.retrieve.tables import Table
from semmem.text import markup
from semmem.text.cells import row_text

# After this many choices in a row that did not fit, the rest are not tried.
_GIVE_UP_AFTER = 24
_FULL_WITHIN = 3
# Upper bound on characters per token, even for records rendered as a table with one header.
_DENSEST = 30
# A longer table will be filtered rather than read, so its digest names the columns left out.
_LONG_TABLE, _MOST_NAMED = 25, 8


def shortest_footer(handle: str) -> str:
    return markup.notice(f"stored as {handle}; search or read it")


def fit(
    passages: Sequence[Passage], plans: Sequence[Plan], handle: str, budget: int, count: Tokenizer
) -> str:
    """Render the choices that fit `budget`. The footer counts only the first plan's units."""
    main = plans[0]
    failure = "it reports errors; " * any(plan.failed for plan in plans)
    if sum(len(each.row.text) for each in passages) <= _DENSEST * budget:
        whole = f"{render(passages)}\n{markup.notice(f'{failure}all shown; stored as {handle}')}"
        if count(whole) <= budget:
            return whole

    def text_of(chosen: Sequence[Choice]) -> str:
        shown = len({unit for choice in chosen for unit in choice.units})
        told = "part" if shown == main.total <= 1 else f"{shown} of {main.total} {main.unit}"
        footer = markup.notice(
            f"{failure}{told} shown{main.remark}; stored as {handle}; {main.advice}"
        )
        return "\n".join([*_evidence(chosen), footer])

    if count(text_of([])) > budget:
        brief = markup.notice(f"{failure}stored as {handle}")
        return brief if failure and count(brief) <= budget else shortest_footer(handle)
    chosen: list[Choice] = []
    waiting, ahead = _in_order(plans), list[Choice]()
    step, misses, used = 1, 0, 0
    # Choices are tried in growing batches, so that a large budget does not take quadratic time.
    while misses < _GIVE_UP_AFTER and used < budget - _FULL_WITHIN:
        ahead += islice(waiting, max(step - len(ahead), 0))
        if not ahead:
            break
        if (tokens := count(text_of([*chosen, *ahead[:step]]))) <= budget:
            chosen, ahead = [*chosen, *ahead[:step]], ahead[step:]
            step, misses, used = step * 2, 0, tokens
        elif step > 1:
            step //= 2
        else:
            ahead, misses = ahead[1:], misses + 1
    return text_of(chosen)


def _in_order(plans: Sequence[Plan]) -> Iterator[Choice]:
    def uncounted(choices: Iterable[Choice]) -> Iterator[Choice]:
        return (choice._replace(units=()) for choice in choices)

    main, *others = plans
    yield from in_turns(*(uncounted(plan.urgent) for plan in others), main.urgent)
    yield from main.rest
    yield from in_turns(*(uncounted(plan.rest) for plan in others))


def _evidence(chosen: Sequence[Choice]) -> Iterator[str]:
    passages: dict[tuple[int, int | None], Passage] = {}
    cells: dict[Table, tuple[set[int], set[int]]] = {}
    for choice in chosen:
        passages |= {(each.row.id, each.row.line): each for each in choice.passages}
        if choice.cells:
            rows, columns = cells.setdefault(choice.cells.table, (set(), set()))
            rows.update(choice.cells.rows)
            columns.update(choice.cells.columns)
    counted = {choice.cells.table for choice in chosen if choice.cells and choice.units}
    shown = [*passages.values()]
    for table, (rows, columns) in cells.items():
        shown += _rows(table, rows, columns, table in counted)
    by_source: dict[int, list[Passage]] = {}
    for passage in shown:
        by_source.setdefault(passage.capture.label_number, []).append(passage)
    texts = {c.label.label_number: label_of(c.label) for c in chosen if c.label}
    texts |= {number: render(group) for number, group in by_source.items()}
    return (texts[number] for number in sorted(texts))


def _rows(table: Table, rows: set[int], columns: set[int], is_counted: bool) -> Iterator[Passage]:
    """The chosen rows as passages. A constant column is stated once, after the table's heading."""
    once = table.constants & columns if columns - table.constants else set()
    shown = {row: cells for row in sorted(rows) if (cells := table.cells(row, columns - once))}
    is_partial = len(shown) < len(table.rows) and not is_counted
    remarks = [
        f"{len(shown)} of {len(table.rows)} rows" * is_partial,
        f"each with {row_text(table.cells(0, once))}" * bool(once),
        _other_columns(table, columns) if is_counted and len(table.rows) > _LONG_TABLE else "",
    ]
    return table.passages(shown, ", ".join(filter(None, remarks)))


def _other_columns(table: Table, shown: set[int]) -> str:
    names = [markup.shorten(name, 30) for at, name in table.names.items() if at not in shown]
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return f"other columns: {', '.join(names[:_MOST_NAMED])}{more}" * bool(names)
