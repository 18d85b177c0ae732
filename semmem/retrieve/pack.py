"""Choosing the passages that fit a budget."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from semmem.models.tokens import Tokenizer
from semmem.retrieve.render import Passage, label_of, place_of, render, words_of
from semmem.text import markup
from semmem.text.pronouns import is_interjection, opens_with_pronoun

# Given the passages shown and the number left out, what to say after the evidence.
Footer = Callable[[Sequence[Passage], int], str]

_GIVE_UP_AFTER = 8
_SHORTEST_USEFUL = 5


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
    basket = _Basket(count)
    distinct = _without_repeats([*wanted[:1], *filterfalse(_is_filler, wanted[1:])], known)
    room = budget - count(footer((), len(distinct)))
    misses = 0
    for passage in distinct:
        if passage.row.id in basket.ids:
            continue
        together = (*passage.row.companions(), *(rival.row.id for rival in passage.rivals))
        missing = (id_ for id_ in together if id_ not in basket.ids)
        group = [known[id_] for id_ in missing if id_ in known]
        group = [each for each in group if each is distinct[0] or not _is_filler(each)]
        if most is not None and len(basket.ids) + len(group) > most:
            if basket.ids:
                continue
            group = [passage]
        if basket.add(group, room) or (passage.row.type == "line" and basket.add([passage], room)):
            continue
        misses += 1
        if misses > _GIVE_UP_AFTER or room - basket.tokens < _SHORTEST_USEFUL:
            break
    if not basket.groups and distinct:
        # Nothing fitted by the estimate, which can be too high, so try the best passage alone.
        basket.groups.append([_first_lines(distinct[0], lambda p: count(render([p])) <= room)])

    # Per-piece token counts are estimates, so count the full text and drop groups until it fits.
    while True:
        passages = [passage for group in basket.groups for passage in group]
        shown = {passage.row.id for passage in passages}
        left_out = [passage for passage in distinct if passage.row.id not in shown]
        text = "\n".join(filter(None, (render(passages), footer(passages, len(left_out)))))
        tokens = count(text)
        if tokens <= budget:
            return Packed(text, tokens, passages, left_out)
        if not basket.groups:
            return Packed("", 0, [], left_out)
        del basket.groups[-max(1, len(basket.groups) * (tokens - budget) // tokens) :]


def _first_lines(passage: Passage, fits: Callable[[Passage], bool]) -> Passage:
    """Code that is too long for the whole budget is shown as far as it fits, marked as cut."""
    if not passage.row.is_verbatim or fits(passage):
        return passage
    ends = [match.end() for match in re.finditer("\n", passage.row.text)]
    return next(filter(fits, (passage.cut(0, end) for end in reversed(ends))), passage)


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
    for passage in wanted:
        row = passage.row
        keys: list[tuple[object, ...]] = [
            (passage.capture.label_number, row.heading, row.speaker, row.text)
        ]
        if row.antecedent and (subject := known.get(row.id - row.antecedent)):
            if not opens_with_pronoun(row.text):
                keys = []  # the same field in a different parent record is not a repeat
            keys.append(
                (subject.row.fact, row.text)
            )  # a pronoun with the same referent is a repeat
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


class _Basket:
    def __init__(self, count: Tokenizer) -> None:
        self.groups: list[list[Passage]] = []
        self.ids: set[int] = set()
        self.tokens = 0
        self._count = count
        self._paid: set[tuple[object, ...]] = set()

    def add(self, group: list[Passage], room: int) -> bool:
        if self.tokens + sum(len(passage.row.text.split()) for passage in group) > room:
            return False  # plainly too long, so it is not worth counting
        pieces = {key: text for passage in group for key, text in self._pieces(passage).items()}
        unpaid = {key: text for key, text in pieces.items() if key not in self._paid}
        cost = self._count("".join(unpaid.values()))
        if self.tokens + cost > room:
            return False
        self.groups.append(group)
        self.ids |= {passage.row.id for passage in group}
        self._paid |= unpaid.keys()
        self.tokens += cost
        return True

    def _pieces(self, passage: Passage) -> dict[tuple[object, ...], str]:
        """The strings that `passage` adds, keyed so that a shared label or header counts once."""
        row, capture = passage.row, passage.capture
        pieces: dict[tuple[object, ...], str] = {}
        label = ("label", capture.label_number, capture.title, capture.date)
        if label not in self._paid:
            pieces[label] = label_of(capture) + "\n"
        if place := place_of(row):
            pieces["place", capture.id, place] = f"§ {place}\n"
        after_gap = not {row.id - 1, row.id + 1} & self.ids
        if row.is_verbatim:
            pieces["fence", capture.id, place] = "§ lines\n```\n```\n"
            pieces["words", row.id] = row.text + "\n" + f"{row.line}-{row.line},\n…\n" * after_gap
        elif cells := row.cells():
            names = markup.table_line(cell.name for cell in cells)
            pieces["header", capture.id, names] = f"{names}\n{markup.HEADER_RULE}\n"
            pieces["words", row.id] = markup.table_line(c.value for c in cells) + "\n…\n"
        else:
            paragraph = ("paragraph", capture.id, row.block)
            pieces[paragraph] = f"> {row.speaker}:" if row.speaker else ">"
            gap = " … " if after_gap and paragraph in self._paid else " "
            pieces["words", row.id] = gap + words_of(passage)
        return pieces
