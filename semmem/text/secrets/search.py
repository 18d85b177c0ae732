"""Every built-in rule, applied to one text."""

import re
from collections.abc import Iterable, Iterator

from semmem.text.secrets.columns import Tables
from semmem.text.secrets.logins import in_logins
from semmem.text.secrets.lowered import Lowered
from semmem.text.secrets.names import Mention, mentions
from semmem.text.secrets.places import beside
from semmem.text.secrets.shapes import by_shape
from semmem.text.secrets.sides import sides
from semmem.text.secrets.values import Secret

_COLOUR = re.compile(r"(\x1b\[[\d;]{0,20}[mK])")


def secrets_in(text: str) -> Iterator[Secret]:
    """The secrets in `text`, which may overlap. The time taken is in step with its length."""
    text = _as_displayed(text)
    lowered = Lowered(text)
    names = [*mentions(text, lowered)]
    yield from by_shape(text, lowered)
    yield from _named(text, names)
    yield from filter(None, in_logins(text, lowered))
    for side in sides(text, [name.end for name in names]):
        yield from map(side.in_diff, _named(side.text, mentions(side.text, Lowered(side.text))))


def _named(text: str, names: Iterable[Mention]) -> Iterator[Secret]:
    tables, end = Tables(text), 0
    for name in names:
        if name.start < end:
            continue
        in_column = [*filter(None, tables.under(name))]
        yield from in_column
        for found in () if in_column else beside(text, name):
            end = found.end
            yield found


def _as_displayed(text: str) -> str:
    """The text with the same offsets, but without colours, and with escaped line breaks broken."""
    pieces = _COLOUR.split(text)
    pieces[1::2] = [" " * len(colour) for colour in pieces[1::2]]
    text = "".join(pieces).replace("\u00a0", " ")
    # \x1f counts as white space, and tells a quoted string that the break is not its end.
    return text.replace("\\r\\n", "\x1f\x1f\x1f\n").replace("\\n", "\x1f\n")
