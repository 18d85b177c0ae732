"""Where SQLite would give a wrong number without a word, a query is refused or says so.

A refusal needs the statement to be plainly wrong. A notice needs only that it may be, since an
alias or a subquery can hide what is done with a column.
"""

import operator
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from semmem.errors import InputError
from semmem.present import Notice, Say
from semmem.retrieve.query.databases import Queryable
from semmem.tables import Column, Table
from semmem.tables.dates import DAY_LENGTH, looks_like_a_date, moment_beside

_FIGURE = re.compile(r"\W{0,3}\d")
_STRING = re.compile(r"'((?:[^']|'')*)'")
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*')|["`\[]([^"`\]]*)["`\]]|--.*|/\*[\s\S]*?\*/""")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SAMPLED = 200
_RANGE = r"(?:<(?!>)=?|(?<![<>-])>(?!>)=?|\b(?:not )?between\b)"
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARES = re.compile(rf"{_RANGE}|\border by\b|\b(?:min|max) ?\(")
_CALCULATES = re.compile(rf"{_COMPARES.pattern}|\b(?:sum|avg|total|cast) ?\(|[\w)] ?[*/+-] ?[\w(]")
# These give a column another name, or take it with none.
_RENAMES = re.compile(r"\b(?:union|intersect|except)\b|\w ?\([\w, ]+\) as ?\(")
_ORDERING = re.compile(r"\border by (.*?)(?:\blimit\b|$)")
_LISTED = re.compile(r"(?:\b(?:select|distinct|by)|,) ?$")
_LIST_GOES_ON = re.compile(r" ?(?:,|\)|;|$|(?:from|having|order|limit)\b)")
_ALIAS = re.compile(r" (?:as )?(\w+)")
_MATCHED = re.compile(r" ?(?:==?|<>|!=|(?:not )?(?:like|glob|regexp|in)\b|is\b)")
_EXTRACT_AS_NUMBER = re.compile(
    rf"\b(?:min|max) ?\( ?regexp_extract|regexp_extract ?\([^()]*\) ?(?:{_RANGE}|=) ?-?\d"
)


def about(
    statement: str, used: Sequence[Queryable], read: Collection[tuple[str, str]]
) -> Iterator[Notice]:
    """The notices for a statement that read these columns of these tables.

    Raises:
        InputError: It adds up text, or compares values that SQLite cannot compare.
    """
    statement = " ".join(_QUOTED_OR_COMMENT.sub(_bare, statement).split())
    strings = _STRING.findall(statement)
    code = _STRING.sub("''", statement).lower()
    code = code.replace("select *", "select all")
    same_name = Counter(column.lower() for _, column in read)
    for each in used:
        by_its_name = f"(select all from {each.lines_name.lower()})" in code
        if by_its_name and not each.tables and "count(*)" in code:
            yield Say.ONLY_LINES(each.source.label)
    tables = [table for each in used for table in each.tables]
    for table in tables:
        names = {column for name, column in read if name == table.name}
        if names:
            yield from about_table(table)
        if names and table.size == 1 and table.form == "records" and "count(" in code:
            yield Say.ONE_RECORD(table.name)
        for column in (each for each in table.columns if each.name in names):
            _refuse_null_as_text(statement, column)
            yield from _about_lists(code, column, [t for t in tables if t.parent is table])
            if column.type == "text":
                yield from _about_text(code, column, same_name[column.name.lower()] == 1)
            elif column.type == "date":
                yield from _about_dates(code, strings, column)
                _refuse_times_spelled_otherwise(statement, column)
            elif column.type == "boolean" and _compares_with_a_word(statement, column):
                raise InputError(f"{column.name} is true or false; write those without quotes.")
    if "regexp_extract" in code:
        yield from _about_extracts(code, strings)


def about_table(table: Table) -> Iterator[Notice]:
    if table.totals:
        yield Say.TOTALS_LEFT_OUT(table.name)
    if table.doubtful_row:
        yield Say.MAY_BE_A_TOTAL(table.doubtful_row, table.name)


def not_a_figure(column: Column) -> InputError:
    return InputError(
        f"{column.name} is text, since its value {str(column.obstacle)[:60]!r} is not surely a "
        "number or a date like the others, or is in another unit."
    )


def _bare(found: re.Match[str]) -> str:
    """A string as it is, a name without its quotes, and a space for a comment."""
    return found[1] or found[2] or " "


def _refuse_null_as_text(statement: str, column: Column) -> None:
    name = re.escape(column.name)
    tests = re.findall(rf"(?i)\b{name}\b ?(?:==? ?('[^']*')|in ?\(([^()]*)\))", statement)
    asked = _STRING.findall(" ".join(equal or among for equal, among in tests))
    if not asked or re.search(rf"(?i)\b{name} is ?null", statement):
        return
    pairs = zip(column.written, column.values, strict=True)
    blanks = {written or "" for written, value in pairs if value is None}
    if blank := [text for text in asked if text in blanks]:
        raise InputError(f"{column.name} is null where its cell is {blank[0]!r}; use IS NULL.")


def _about_lists(code: str, column: Column, children: Sequence[Table]) -> Iterator[Notice]:
    if re.search(rf"\b{re.escape(column.name.lower())}\b ?(?:[!=]?=|<>|(?:not )?in\b)", code):
        for each in children:
            if each.is_inline and each.title == column.label and each.size > len({*each.parents}):
                yield Say.IS_A_LIST(column.name, each.name)


def _about_text(code: str, column: Column, is_the_only_so_named: bool) -> Iterator[Notice]:
    name = rf"\b(?:\w+\.)?{re.escape(column.name.lower())}\b"
    sample = [str(value) for value in column.values[:_SAMPLED] if value is not None]
    looks_like_figures = 2 * sum(bool(_FIGURE.match(value)) for value in sample) > len(sample)
    misuses = [
        rf"\b(?:sum|avg|total) ?\( ?(?:distinct )?{name} ?\)",
        rf"{name} ?(?:[*/+-] ?[\w(]|{_RANGE} ?-?\d)|[\w)] ?[*/+-] ?{name}",
    ]
    if looks_like_figures:
        misuses.append(rf"{name} ?{_RANGE}|{_RANGE} ?{name}")
    is_misused = sample and re.search("|".join(misuses), code)
    if is_misused and is_the_only_so_named:
        raise InputError(f"{not_a_figure(column)} Clean it in the query, and CAST it.")
    if looks_like_figures and _CALCULATES.search(code) and _may_compute_with(code, column):
        yield Say.IS_TEXT(column.name, str(column.obstacle)[:60])


def _may_compute_with(code: str, column: Column) -> bool:
    """False if the statement only shows, matches, counts or groups by the column."""
    if _RENAMES.search(code):
        return True
    names = [column.name.lower()]
    for name in names:  # grows by each alias
        mention = re.compile(rf"\b(?:\w+\.)?{re.escape(name)}\b")
        if _sorts_by(code, mention):
            return True
        for found in mention.finditer(code):
            before, after = code[: found.start()], code[found.end() :]
            function = _enclosing_function(before)
            is_matched = _MATCHED.match(after) or before.endswith(("= ", "=", " as "))
            if is_matched or function in ("count", "group_concat", "length", "using"):
                continue
            if function or not _LISTED.search(before):
                return True
            if not _LIST_GOES_ON.match(after):
                if not (alias := _ALIAS.match(after)) or alias[1] == "between":
                    return True
                names += {alias[1]} - {*names}
    return False


def _sorts_by(code: str, mention: re.Pattern[str]) -> bool:
    for terms in _ORDERING.findall(code):
        if mention.search(re.sub(r"\bcount ?\([^()]*\)", "", terms)):
            return True
        for place in re.findall(r"(?:^|,) ?(\d+)\b", terms):
            listed = code.partition(" from ")[0]
            if code.count("select") > 1 or re.search(r"select all|[.,] ?\*", listed):
                return True
            while "(" in listed and (bare := re.sub(r"\([^()]*\)", "", listed)) != listed:
                listed = bare
            if any(map(mention.search, listed.split(",")[int(place) - 1 : int(place)])):
                return True
    return False


def _enclosing_function(before: str) -> str | None:
    """The word before the innermost bracket that is still open, unless a subquery is in it."""
    opened: list[str | None] = []
    for bracket in re.finditer(r"(\w*) ?\(( ?select\b)?|\)", before):
        if bracket[0] != ")":
            opened.append(None if bracket[2] else bracket[1] or "(")
        elif opened:
            opened.pop()
    return opened[-1] if opened else None


def _about_dates(code: str, strings: Sequence[str], column: Column) -> Iterator[Notice]:
    is_spelled_otherwise = any(looks_like_a_date(s) and not _ISO_DAY.match(s) for s in strings)
    name = re.escape(column.name.lower())
    meets_a_number = re.search(rf"\b{name} ?(?:=|{_RANGE}) ?\d{{5}}", code)
    if is_spelled_otherwise or meets_a_number or _ISO_DAY.search(code):
        raise InputError(f"{column.name} holds ISO dates; write one in quotes, as '2024-05-31'.")
    has_times = any(len(str(value)) > DAY_LENGTH for value in column.values[:_SAMPLED])
    ends_at_a_day = re.search(rf"\b{name} ?(?:=|<=|> ?'|in\b|(?:not )?between\b)", code)
    if has_times and ends_at_a_day and any(map(_ISO_DAY.fullmatch, strings)):
        yield Say.HAS_TIMES(column.name)


def _refuse_times_spelled_otherwise(statement: str, column: Column) -> None:
    """SQLite compares times as text, in which "T09:00" comes after " 20:00"."""
    name, time = re.escape(column.name), r"'(\d{4}-\d\d-\d\d[T ]\d\d[^']*)'"
    tests = re.findall(rf"(?i)\b{name} ?([<>]=?|=) ?{time}", statement)
    for first, last in re.findall(rf"(?i)\b{name} between {time} and {time}", statement):
        tests += [(">=", first), ("<=", last)]
    meets_datetime = re.search(rf"(?i)\b{name} ?(?:=|{_RANGE}) ?datetime ?\(", statement)
    if not tests and not meets_datetime:
        return
    times = sorted({str(value) for value in column.values if len(str(value)) > DAY_LENGTH})
    if times and (
        (meets_datetime and "T" in times[0]) or any(_misjudges(times, *test) for test in tests)
    ):
        raise InputError(
            f"{column.name} is compared as text; write a time just as it does, such as "
            f"'{times[0]}', or use datetime() on both sides."
        )


def _misjudges(times: Sequence[str], sign: str, bound: str) -> bool:
    passes = _SIGNS.get(sign, operator.eq)
    try:
        moment = moment_beside(bound, times[0])
    except ValueError:
        return False  # no time, but a bound for text, such as '2024-05-31T99'
    return any(passes(each, bound) != passes(moment_beside(each, each), moment) for each in times)


def _about_extracts(code: str, strings: Sequence[str]) -> Iterator[Notice]:
    if _EXTRACT_AS_NUMBER.search(code):
        raise InputError("regexp_extract gives text; CAST it AS REAL to compare it as a number.")
    takes_a_number = any(re.search(r"\((?:-\?)?(?:\\d|\[[\d.\\d-]+\])", each) for each in strings)
    if takes_a_number and _COMPARES.search(code) and not re.search(r"\bcast ?\(", code):
        yield Say.EXTRACT_IS_TEXT()


def _compares_with_a_word(statement: str, column: Column) -> bool:
    pattern = rf"\b{re.escape(column.name)}\W{{0,2}} *(?:=|<>|is) *'(?:true|false)'"
    return bool(re.search(pattern, statement, re.IGNORECASE))
