"""Names that SQL takes without quotes, and that differ even when case is ignored."""

import re
from collections.abc import Iterable, Sequence

# The words that SQLite does not take for a column's name, or takes for something else.
_KEYWORDS = """add all alter and as autoincrement between case cast check collate commit constraint
create current_date current_time current_timestamp default deferrable delete distinct drop else
escape except exists false foreign from group having in index insert intersect into is isnull join
limit not nothing notnull null on or order primary raise references returning select set table then
to transaction true union unique update using values when where"""
_RESERVED = frozenset(_KEYWORDS.split())
_LONGEST = 80


def identifier(label: str) -> str:
    words = re.findall(r"\w+", label)
    name = "_".join(words)[-_LONGEST:]
    if name[:1].isdigit():
        return f"_{name}"
    return f"{name}_" if name.casefold() in _RESERVED else name


def distinct_names(labels: Sequence[str], reserved: Iterable[str]) -> list[str]:
    """A name for each label. Of two that collide, the later or the altered one gets a number."""
    wanted = [identifier(label) or f"column_{at}" for at, label in enumerate(labels, 1)]
    taken, names = {name.casefold() for name in reserved}, [""] * len(labels)
    for at in sorted(range(len(labels)), key=lambda at: wanted[at] != labels[at]):
        if wanted[at].casefold() not in taken:
            names[at] = wanted[at]
            taken.add(wanted[at].casefold())
    numbers: dict[str, int] = {}
    for at, name in enumerate(wanted):
        while not names[at]:
            number = numbers[name] = numbers.get(name, 1) + 1
            if (numbered := f"{name}_{number}").casefold() not in taken:
                names[at] = numbered
                taken.add(numbered.casefold())
    return names
