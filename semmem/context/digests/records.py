"""Tables and JSON: errors, counts and cursors first; then row identifiers; then other columns."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import fmean

from semmem.context.digests.plan import Cells, Choice, Plan, Result
from semmem.retrieve.render import Passage
from semmem.retrieve.tables import Table, tables_in
from semmem.text.cells import EMPTY, GROUP, Cell, identifying
from semmem.text.terms import as_words, is_loose, terms

# These match a field's name as lower-case words, with a slash for each dot.
_ERROR = re.compile(r"(?:^|/)(?:(?:is|has|last) )?(?:errors?|exception|fault|stderr)(?:$|[ /])")
_STATUS = re.compile(r"(?:^|[ /])(?:status|state|level|severity|result|outcome|conclusion)$")
_HTTP_STATUS = re.compile(r"(?:^|/)(?:http )?(?:status|code|status code)$")
_EXIT_CODE = re.compile(r"(?:^|/)(?:exit|return) ?(?:code|status)$")
_SUCCESS = re.compile(r"(?:^|/)(?:ok|success|succeeded|passed)$")
_EXPLANATION = re.compile(r"(?:^|/)(?:message|msg|detail|reason)$")
_SUBJECT = re.compile(r"(?:^|/)(?:subject|message|summary|description)$")
_HASH = re.compile(r"[0-9a-f-]{32,}")
_PAGING = re.compile(
    r"(?:^|/)(?:count|total|total (?:count|results?|items|hits|size|pages|records|value)"
    r"|total/value|num found|has more|is truncated|incomplete results|after|offset|page"
    r"|[^/]*\b(?:next|cursor)\b[^/]*|[^/]*(?:page|continuation|scroll) (?:token|id))$"
)
_BAD = re.compile(r"(?:err(?:or|ored)?|fail(?:ed|ure)?|fatal|critical|denied|timed?.?out)", re.I)
_NOTHING = (*EMPTY, "false", "0")
# A cell's priority by its value's format. Ids and dates rank highest: a model cannot guess them.
_WORTH_BY_FORM = [
    (re.compile(r"\d{4}-\d\d-\d\d"), 0.7),
    (re.compile(r"\d{4}-\d\d-\d\d[T ].*|\S*(?:://|@)\S*"), 0.15),
    (re.compile(r"(?:(?=[^\s,]*\d)(?=[^\s,]*[^\W\d])[^\s,]{4,64}|[A-Z]{5,12})(?:, \S+)*"), 1.0),
    (re.compile(r".{1,24}"), 0.3),
]
_ASKED_FOR = 0.35
_MOST_ROWS = 2_000
_MOST_TABLES = 300
_SAMPLED_ROWS = 20
_SHORT_LIST = 6
_USUAL_LENGTH = 80


def plan(result: Result) -> Plan:
    tables = tables_in(result.passages)
    main = _main(tables)
    depths = {table: max(_depth(table) - _depth(main), 0) for table in tables}
    paging = [*_paging(tables)]
    errors = [_counted(choice, main) for choice in _errors(tables)]
    _shorten_headings(tables)
    asked = {term for term in result.asked if not is_loose(term)}
    scores = _row_scores(main, asked)
    rows = sorted(range(len(main.rows)), key=lambda row: -scores[row])[:_MOST_ROWS]
    names = (_counted(_choice(main, [row], _identifiers(main, row)), main) for row in rows)
    rest = chain(_singled_out(main, rows, scores), names, _by_worth(depths, main, asked))
    return Plan(
        chain(errors[:1], paging, errors[1:], islice(names, not errors)),
        rest,
        len(main.rows),
        "records" if main.first.row.type == "record" else "rows",
        failed=bool(errors),
        remark=", in part" * (len(main.rows) > 1),
        advice="read its rows or columns",
    )


def is_list(passages: Sequence[Passage]) -> bool:
    """Whether the result's main table is a JSON list of several records."""
    tables = tables_in(each for each in passages if each.row.type == "record")
    return bool(tables) and len(_main(tables).rows) > 1


def _choice(table: Table, rows: Sequence[int], columns: Sequence[int]) -> Choice:
    return Choice(cells=Cells(table, rows, columns))


def _counted(choice: Choice, main: Table) -> Choice:
    cells = choice.cells
    return choice._replace(units=cells.rows) if cells and cells.table is main else choice


def _shorten_headings(tables: Sequence[Table]) -> None:
    """Drop the parent path from a nested list's heading, unless another list has the same name."""
    names = [(table.first.row.heading or "").rpartition(" > ")[2] for table in tables]
    counts = Counter(names)
    for table, name in zip(tables, names, strict=True):
        if name and counts[name] == 1 and table.first.row.type == "record":
            table.first = table.first._replace(row=table.first.row._replace(heading=name))


def _singled_out(main: Table, rows: Sequence[int], scores: Sequence[float]) -> Iterator[Choice]:
    """If one row of a long list clearly matches the query best, show it first, in detail."""
    if len(rows) > _SHORT_LIST and scores[rows[0]] >= scores[rows[1]] + 0.5:
        first = main.first.row
        before = first._replace(id=-first.id, span_start=first.span_start - 1)
        alone = Table(main.first._replace(row=before), main.names, [main.rows[rows[0]]])
        cells = sorted(main.cells(rows[0]), key=_worth, reverse=True)[: _SHORT_LIST * 2]
        yield _choice(alone, [0], [*(c.column for c in cells), *_identifiers(main, rows[0])])


def _depth(table: Table) -> int:
    return (table.first.row.heading or "").count(" > ") + bool(table.first.row.heading)


def _main(tables: Sequence[Table]) -> Table:
    """The table with the result's payload, rather than its JSON envelope or a nested list."""
    outermost = min(tables, key=_depth)
    inner = [table for table in tables if table is not outermost]
    own = identifying(outermost.cells(0))
    is_envelope = not own or (len(own) == 1 and any(_paging([outermost])))
    if len(outermost.rows) > 1 or not is_envelope or not inner:
        return outermost
    return min(inner, key=lambda t: (_depth(t), -sum(map(len, t.rows))))


def _plain(name: str) -> str:
    return "/".join(as_words(part).casefold() for part in name.split("."))


def _errors(tables: Sequence[Table]) -> Iterator[Choice]:
    for table in tables:
        names = {column: _plain(name) for column, name in table.names.items()}
        is_error_list = _ERROR.search(_plain((table.first.row.heading or "").rpartition(" > ")[2]))
        tested = {c: name for c, name in names.items() if _may_tell(name)}
        why = [column for column, name in names.items() if _EXPLANATION.search(name)]
        for at, row in enumerate(table.rows):
            bad = [
                column for column, name in tested.items() if _tells(name, row.get(column, "null"))
            ]
            if bad or is_error_list:
                yield _choice(table, [at], [*(bad or [*row][:3]), *why, *_identifiers(table, at)])


def _may_tell(name: str) -> bool:
    return any(each.search(name) for each in (_ERROR, _EXIT_CODE, _SUCCESS, _STATUS, _HTTP_STATUS))


def _tells(name: str, value: str) -> bool:
    """Whether this field and value report a failure."""
    return bool(
        (value not in _NOTHING and (_ERROR.search(name) or _EXIT_CODE.search(name)))
        or (value.casefold() == "false" and _SUCCESS.search(name))
        or (_BAD.fullmatch(value) and _STATUS.search(name))
        or (re.fullmatch(r"[45]\d\d", value) and _HTTP_STATUS.search(name))
    )


def _paging(tables: Sequence[Table]) -> Iterator[Choice]:
    for table in tables:
        if len(table.rows) == 1 and not _depth(table):
            for cell in table.cells(0):
                if cell.value not in EMPTY and _PAGING.search(_plain(cell.name)):
                    yield _choice(table, [0], [cell.column])


def _identifiers(table: Table, row: int) -> list[int]:
    cells = table.cells(row)
    varying = [cell for cell in cells if cell.column not in table.constants] or cells
    found = identifying(varying) or [max(varying[:3], key=_worth)]
    if all(_HASH.fullmatch(cell.value) for cell in found):  # it gives no reason to pick its row
        found += [cell for cell in varying if _SUBJECT.search(_plain(cell.name))][:1]
    return [cell.column for cell in cells if cell in found or cell.name == GROUP]


def _worth(cell: Cell) -> float:
    if cell.value in (*EMPTY, "false", ""):
        return 0.03
    forms = (worth for form, worth in _WORTH_BY_FORM if form.fullmatch(cell.value[:300]))
    return next(forms, 0.12) * min(_USUAL_LENGTH / len(cell.value), 1)


def _row_scores(table: Table, asked: set[str]) -> list[float]:
    """Each row's match with the query. A term in n rows adds 1/n; common terms add nothing."""
    held = [asked and asked.intersection(terms(" ".join(row.values()))) for row in table.rows]
    counts = Counter(term for found in held for term in found)
    rare = {term: 1 / count for term, count in counts.items() if 2 * count < len(held)}
    return [math.fsum(rare.get(term, 0) for term in found) for found in held]


def _by_worth(depths: dict[Table, int], main: Table, asked: set[str]) -> Iterator[Choice]:
    """Choices for the main table's columns and the other tables' rows, highest priority first."""
    ranked: list[tuple[float, Choice]] = []
    for table in sorted(depths, key=depths.__getitem__)[:_MOST_TABLES]:
        nearness = 1 if table is main else 0.8 * 0.5 ** max(depths[table] - 1, 0)
        nearness /= 1 + (table is not main and len(table.rows) > _SHORT_LIST)
        nearness *= 1.3 if asked.intersection(terms(table.first.row.heading or "")) else 1
        worths = {c: worth * nearness for c, worth in _column_worths(table, asked).items()}
        if table is main:
            ranked += ((worth, _choice(table, [], [column])) for column, worth in worths.items())
            continue
        own, top = _identifiers(table, 0), max(worths.values())
        rows = range(min(len(table.rows), _MOST_TABLES))
        ranked += ((top / (1 + row // _SHORT_LIST), _choice(table, [row], own)) for row in rows)
        ranked += ((worth, _choice(table, [0], [*own, c])) for c, worth in worths.items())
    return (choice for _, choice in sorted(ranked, key=lambda pair: -pair[0]))


def _column_worths(table: Table, asked: set[str]) -> dict[int, float]:
    worths, seen = {}, set()
    for column, name in table.names.items():
        values = tuple(row.get(column, "null") for row in table.rows[:_SAMPLED_ROWS])
        worth = fmean(_worth(Cell(column, name, value)) for value in values) * 0.7 ** name.count(
            "."
        )
        if _STATUS.fullmatch(_plain(name)) or asked.intersection(terms(name)):
            worth += _ASKED_FOR
        worths[column] = worth * (0.1 if values in seen else 1)
        seen.add(values)
    return worths
