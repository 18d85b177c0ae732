"""Where SQLite would give a wrong number without a word, a query is refused or says so."""

import re
from collections.abc import Collection, Iterator, Sequence

from semmem.errors import InputError
from semmem.present import Notice, Say
from semmem.retrieve.query.databases import Queryable
from semmem.tables import Column

_FIGURE = re.compile(r"\W{0,3}\d")
_STRING = re.compile(r"'(?:[^']|'')*'")
_SAMPLED = 200
_RANGE = r"(?:<(?!>)=?|(?<![<>-])>(?!>)=?|\bbetween\b)"
_EXTRACT_AS_NUMBER = re.compile(
    rf"\b(?:min|max) ?\( ?regexp_extract|regexp_extract ?\([^()]*\) ?(?:{_RANGE}|=) ?-?\d",
    re.IGNORECASE,
)


def about(
    statement: str, used: Sequence[Queryable], read: Collection[tuple[str, str]]
) -> Iterator[Notice]:
    """The notices for a statement that read these columns.

    Raises:
        InputError: It adds up text, or takes a range of it as if it were numbers or dates.
    """
    code = " ".join(re.sub(r'["`]', "", _STRING.sub("''", statement)).split())
    for table in (table for each in used for table in each.tables):
        names = {column for name, column in read if name == table.name}
        if names and table.totals:
            yield Say.TOTALS_LEFT_OUT(table.name)
        for column in (each for each in table.columns if each.name in names):
            if column.type == "text" and column.obstacle is not None:
                yield from _about_text(code, column)
            elif column.type == "boolean" and _compares_with_a_word(statement, column):
                raise InputError(f"{column.name} is true or false; write those without quotes.")
    if _EXTRACT_AS_NUMBER.search(code):
        raise InputError("regexp_extract gives text; CAST it AS REAL to compare it as a number.")


def not_a_figure(column: Column) -> InputError:
    return InputError(
        f"{column.name} is text, since its value {str(column.obstacle)[:60]!r} is not surely a "
        "number or a date like the others, or is in another unit."
    )


def _about_text(code: str, column: Column) -> Iterator[Notice]:
    name = rf"\b(?:\w+\.)?{re.escape(column.name)}\b"
    sample = [str(value) for value in column.values[:_SAMPLED] if value is not None]
    looks_like_figures = 2 * sum(bool(_FIGURE.match(value)) for value in sample) > len(sample)
    misuses = [
        rf"\b(?:sum|avg|total) ?\( ?(?:distinct )?(?:{name}) ?\)",
        rf"(?:{name}) ?(?:[*/+-] ?[\w(]|{_RANGE} ?-?\d)|[\w)] ?[*/+-] ?(?:{name})",
    ]
    if looks_like_figures:
        misuses.append(rf"(?:{name}) ?{_RANGE}|{_RANGE} ?(?:{name})")
    if re.search("|".join(misuses), code, re.IGNORECASE):
        raise InputError(f"{not_a_figure(column)} Clean it in the query, and CAST it.")
    if looks_like_figures and re.search(
        rf"(?:\b(?:min|max|cast) ?\( ?|\border by (?:[\w. ]+, ?)*)(?:{name})", code, re.IGNORECASE
    ):
        yield Say.IS_TEXT(column.name, str(column.obstacle)[:60])


def _compares_with_a_word(statement: str, column: Column) -> bool:
    pattern = rf"\b{re.escape(column.name)}\W{{0,2}} *(?:=|<>|is) *'(?:true|false)'"
    return bool(re.search(pattern, statement, re.IGNORECASE))
