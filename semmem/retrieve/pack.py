"""Choosing the passages that fit a budget."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse

from semmem.models.tokens import Tokenizer
from semmem.present import Notice, fit
from semmem.retrieve.passages import Built, Passage, parts_of
from semmem.text.pronouns import is_interjection, opens_with_pronoun

# Given the passages shown and the number left out, what to say after the evidence.
Footer = Callable[[Sequence[Passage], int], Iterable[Notice]]
# The ids of a passage and of those that it needs, which are shown together or not at all.
_Group = tuple[int, ...]

_PATIENCE = 8
# So many small tables are shown whole, if there is room after all that is wanted.
_WHOLE_TABLES = 2


@dataclass(frozen=True)
class Packed:
    text: str
    tokens: int
    passages: list[Passage]
    left_out: list[Passage]


def pack(
    wanted: Sequence[Passage],
    known: Mapping[int, Passage],
    budget: int,
    count: Tokenizer,
    footer: Footer,
    most: int | None = None,
) -> Packed:
    """Take `wanted` in order while they fit. `known` has the context that each may need."""
    distinct = _without_repeats([*wanted[:1], *filterfalse(_is_filler, wanted[1:])], known)

    def passages_in(groups: Sequence[_Group]) -> list[Passage]:
        return [known[id_] for id_ in dict.fromkeys(id_ for group in groups for id_ in group)]

    def left_out(shown: Sequence[Passage]) -> list[Passage]:
        ids = {passage.row.id for passage in shown}
        return [passage for passage in distinct if passage.row.id not in ids]

    def mark(shown: Sequence[Passage]) -> Iterable[Notice]:
        return footer(shown, len(left_out(shown)))

    @cache
    def least(group: _Group) -> int:
        row = known[group[0]].row
        return count(" ".join(cell.value for cell in row.cells()) or row.text)

    groups = [*_groups(distinct, known, most)]
    small = dict.fromkeys(filter(None, (each.row.small_table() for each in distinct)))
    for table in [*small][:_WHOLE_TABLES] if most is None else ():
        rows = tuple(id_ for id_ in table if id_ in known)
        # The best fact's table comes before other facts, unless it would crowd them out.
        is_first = groups[0][0] in table and 2 * sum(least((id_,)) for id_ in rows) <= budget
        groups.insert(1 if is_first else len(groups), rows)
    built: Built = {}
    fitted = fit(
        groups,
        lambda groups: parts_of(passages_in(groups), count_rows=True, built=built),
        budget,
        count,
        mark=lambda groups: mark(passages_in(groups)),
        patience=_PATIENCE,
        least=least,
    )
    if fitted.chosen or not distinct:
        shown = passages_in(fitted.chosen)
        return Packed(fitted.text, fitted.tokens, shown, left_out(shown))
    # The best passage has no room with what it needs, so it is shown alone, as far as it fits.
    start = fit(
        _beginnings(distinct[0]),
        lambda forms: parts_of(forms[-1:]),
        budget,
        count,
        mark=lambda forms: mark(forms[-1:]),
    )
    return Packed(start.text, start.tokens, start.chosen[-1:], left_out(start.chosen))


def _groups(
    distinct: Sequence[Passage], known: Mapping[int, Passage], most: int | None
) -> Iterator[_Group]:
    taken: set[int] = set()
    for passage in distinct:
        own = passage.row.id
        needed = (*passage.row.companions(), *(rival.row.id for rival in passage.rivals))
        others = (id_ for id_ in needed if id_ != own and id_ in known)
        group = (own, *(id_ for id_ in others if not _is_filler(known[id_])))
        if most is not None and len(taken.union(group)) > most:
            if taken:
                continue
            group = (own,)
        taken.update(group)
        yield group
        if passage.row.type == "line" and len(group) > 1:
            yield (own,)


def _beginnings(passage: Passage) -> list[Passage]:
    """Ever longer forms of a passage: for code, one for each line."""
    if not passage.row.is_verbatim:
        return [passage]
    ends = (match.start() for match in re.finditer(r"(?<=[^\n])\n", passage.row.text))
    return [*(passage.cut(0, end) for end in ends), passage]


def _is_filler(passage: Passage) -> bool:
    row = passage.row
    return (
        row.type == "prose"
        and row.speaker is not None
        and row.block_size > 1
        and is_interjection(row.text)
    )


def _without_repeats(wanted: Sequence[Passage], known: Mapping[int, Passage]) -> list[Passage]:
    """Drop repeats within a source. Of a model's fact and its quote, keep the better ranked."""
    passages: list[Passage] = []
    seen: set[tuple[object, ...]] = set()
    # Of two copies, the one that a pronoun refers to will be shown in any case.
    subjects = (known.get(p.row.id - p.row.antecedent) for p in wanted if p.row.antecedent)
    needed = {(p.capture.label_number, p.row.fact): p for p in subjects if p and not p.row.speaker}
    for each in wanted:
        passage = needed.get((each.capture.label_number, each.row.fact), each)
        row = passage.row
        keys: list[tuple[object, ...]] = [
            (passage.capture.label_number, row.heading, row.speaker, row.text, passage.told_at)
        ]
        if row.antecedent and (subject := known.get(row.id - row.antecedent)):
            if not opens_with_pronoun(row.text):
                keys = []  # the same field in a different parent record is not a repeat
            # A pronoun with the same referent is a repeat.
            keys.append((subject.row.fact, row.text))
        if seen.isdisjoint(keys):
            passages.append(passage)
            seen.update(keys)
    if all(passage.row.origin != "model" for passage in passages):
        return passages
    distinct: list[Passage] = []
    for passage in passages:
        if not any(_restates(passage, other) for other in distinct):
            distinct.append(passage)
    return distinct


def _restates(one: Passage, other: Passage) -> bool:
    a, b = one.row, other.row
    return a.overlaps(b) and (a.origin == "model") != (b.origin == "model")
