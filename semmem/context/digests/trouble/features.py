"""What the line scorer knows of a line. Training calls the same functions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, compress, groupby, pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from semmem.context.digests.output import Output
from semmem.context.digests.trouble.wording import (
    LIBRARY,
    PLACE,
    QUOTED,
    SUCCESS,
    TROUBLE,
    TROUBLE_WORD,
    VERDICT,
    is_bad_total,
    is_total,
)

if TYPE_CHECKING:
    from semmem.retrieve.features import Features
    from semmem.retrieve.keywords import Scores

# However long the output is, only so many lines are scored: its end, and those near trouble.
_MOST_LINES = 2_000
_TAIL = 150
_BEFORE, _AFTER = 6, 14
_MOST_ALIKE = 20
_ENDING = 12
# The score of a line that is not there.
_NO_LINE = -12.0
_WORD = re.compile(r"[\W_]*([A-Za-z][A-Za-z']*?)([\W_]*)")
_LAST_HUMP = re.compile(r"[a-z]([A-Z][a-z]+)\W*$")
_SHAPES = (re.compile(r"[^\W\d]\w*(?:[-./\\]+\w+)*"), "a"), (re.compile(r"\d+"), "9")
_THIRD_IN_A_ROW = re.compile(r"(.)(?=\1\1)")
_NAME = re.compile(r"\b[^\W_]*?(?:_|[a-z][A-Z])\w*")
_MOST_HOLDERS = 8


@dataclass(frozen=True)
class Scored:
    """The lines of an output that are worth scoring."""

    output: Output
    positions: list[int]
    bodies: list[str]

    @classmethod
    def of(cls, output: Output) -> Self:
        count = len(output.texts)
        chosen = set(range(max(count - _TAIL, 0), count))
        for at in _troubled(output):
            if len(chosen) >= _MOST_LINES:
                break
            chosen.update(range(max(at - _BEFORE, 0), min(at + _AFTER + 1, count)))
        bodies = {at: body for at in sorted(chosen) if (body := output.body(at))}
        return cls(output, [*bodies], [*bodies.values()])

    @cached_property
    def totals(self) -> dict[int, bool]:
        """The lines that give totals or a status, and whether each tells of failure."""
        lines = zip(self.positions, self.bodies, strict=True)
        return {at: is_bad_total(body) for at, body in lines if is_total(body)}

    @cached_property
    def has_verdict(self) -> bool:
        """Whether a line says outright that something failed, other than in what it quotes."""
        return not all(map(QUOTED.match, compress(self.bodies, self._verdicts)))

    @cached_property
    def _verdicts(self) -> list[bool]:
        return [bool(body and VERDICT.search(body)) for body in self._troubles]

    @cached_property
    def _troubles(self) -> list[str]:
        """Each line, or "" if it has no word for trouble. Slower patterns need try only these."""
        return [body if TROUBLE.search(body.lower()) else "" for body in self.bodies]

    def features(self, words: Scores) -> Features:
        """`words` is each line's score by its own tokens."""
        return {**self._wording(words), **self._likeness(words), **self._form}

    def summary(self, words: Scores) -> Scores:
        """What tells whether the run failed at all."""
        best, trouble = np.sort(words)[::-1], self._form["signs.trouble"]
        last = len(self.output.texts)
        late = [is_bad for at, is_bad in self.totals.items() if at >= last - _ENDING]
        is_quoted = [bool(QUOTED.match(body)) for body in self.bodies]
        unquoted = np.where(is_quoted, _NO_LINE, words)
        return np.array(
            [
                best[0],
                best[:3].mean(),
                best[:10].mean(),
                max(unquoted.max(), -6),
                max(unquoted[-_ENDING:].max(), -6),
                np.mean(is_quoted),
                any(self.totals.values()),
                any(late),
                bool(late) and not any(self.totals.values()),
                np.mean(trouble),
                np.any(trouble[-_ENDING:]),
                self.has_verdict,
            ]
        )

    def _wording(self, words: Scores) -> Features:
        count, best = len(words), words.max()
        found: Features = {"words.own": words, "words.best": np.full(count, best)}
        padded = np.pad(words, 12, constant_values=_NO_LINE)
        nearby = sliding_window_view(padded, 25)
        for step in (-2, -1, 1, 2):
            found[f"words.at{step:+}"] = nearby[:, 12 + step]
        for reach in (4, 12):
            found[f"words.best_before{reach}"] = nearby[:, 12 - reach : 12].max(axis=1)
            found[f"words.best_after{reach}"] = nearby[:, 13 : 13 + reach].max(axis=1)
        found["words.mean_nearby"] = nearby[:, 9:16].mean(axis=1)
        found["words.over_nearby"] = words - nearby.max(axis=1)
        found["words.over_best"] = words - best
        found["words.nearby_over_best"] = nearby[:, 6:16].max(axis=1) - best
        found["words.over_following"] = words - np.maximum.accumulate(words[::-1])[::-1]
        found["words.over_earlier"] = words - np.maximum.accumulate(words)
        found["form.from_best"] = np.arange(count, dtype=np.float64) - int(words.argmax())
        return found

    def _likeness(self, words: Scores) -> Features:
        """The best score of another line with the same rare name in it, such as a failed test's."""
        names = [set(_NAME.findall(body)) for body in self.bodies]
        holders: dict[str, list[int]] = {}
        for index, own in enumerate(names):
            for name in own:
                holders.setdefault(name, []).append(index)
        best = np.full(len(words), _NO_LINE)
        for indexes in holders.values():
            if 2 <= len(indexes) <= _MOST_HOLDERS:
                second, first = sorted(indexes, key=words.__getitem__)[-2:]
                for index in indexes:
                    best[index] = max(best[index], words[second if index == first else first])
        return {"words.same_name": best}

    @cached_property
    def _form(self) -> dict[str, Scores]:
        output, bodies, at = self.output, self.bodies, np.array(self.positions)
        trouble = np.array([*map(bool, self._troubles)])
        verdict = np.array(self._verdicts)
        place = np.array([bool(PLACE.search(body)) for body in bodies])
        library = np.array([bool(LIBRARY.search(body)) for body in bodies])
        bad_total = np.array([self.totals.get(each, False) for each in self.positions])
        indent = np.array([len(body) - len(body.lstrip()) for body in bodies])
        spacing = np.diff([output.numbers[each] for each in self.positions]) > 1
        openings = (_forms(body.split(maxsplit=1)[0][:40])[0] for body in bodies)
        runs = [len([*run]) for _, run in groupby(openings)]
        columns = {
            "signs.trouble": trouble,
            "signs.trouble_word": [bool(TROUBLE_WORD.search(b.lower())) for b in self._troubles],
            "signs.verdict": verdict,
            "signs.near_verdict": -_since(verdict),
            "signs.no_success": [not SUCCESS.search(body) for body in bodies],
            "form.until_verdict": _since(verdict[::-1])[::-1],
            "form.verdicts_before": np.cumsum(verdict),
            "signs.near_trouble": -_since(trouble),
            "signs.place": place & ~library,
            "signs.own_code": ~library,
            "signs.run_failed": np.full(len(at), bad_total.any()),
            "form.until_trouble": _since(trouble[::-1])[::-1],
            "form.since_place": _since(np.roll(place & ~library, 1)),
            "form.until_place": _since(np.roll((place & ~library)[::-1], 1))[::-1],
            "form.total": [each in self.totals for each in self.positions],
            "form.since_bad_total": _since(bad_total),
            "form.until_bad_total": _since(bad_total[::-1])[::-1],
            "form.alike": [len(output.alike[output.skeletons[each]]) for each in self.positions],
            "form.from_end": len(output.texts) - at,
            "form.trouble_after": np.cumsum(trouble[::-1])[::-1],
            "form.length": [len(body.strip()) for body in bodies],
            "form.indent": indent,
            "form.indented_by": np.diff(indent, prepend=0),
            "form.next_indented_by": np.diff(indent, append=0),
            "form.since_blank": _since(np.append(True, spacing)),
            "form.in_run": [*chain.from_iterable(map(range, runs))],
            "form.run": np.repeat(runs, runs),
        }
        return {name: np.asarray(column, float) for name, column in columns.items()}


def tokens(body: str) -> set[str]:
    """A line's words and pairs of words, the shapes of all else, and how it opens and ends."""
    forms = [_forms(run[:60]) for run in body.split()[:24]]
    plain = ["^", *(each[0] for each in forms), "$"]
    return {*chain.from_iterable(forms), *map(" ".join, pairwise(plain)), f"^{forms[0][-1]}"}


@lru_cache(maxsize=20_000)
def _forms(run: str) -> tuple[str, ...]:
    """The tokens for characters between spaces: the plainest first, and their shape last."""
    shape = run
    for pattern, sign in _SHAPES:
        shape = pattern.sub(sign, shape)
    shape = "=" + _THIRD_IN_A_ROW.sub("", shape)[:8]
    if hump := _LAST_HUMP.search(run):
        return f"~{hump[1]}", hump[1].lower(), shape
    if word := _WORD.fullmatch(run):
        return word[1].lower(), f"'{word[1]}{word[2][:1]}", shape
    return ("0",) if run.strip(",.;()") == "0" else (shape,)


def _since(marks: NDArray[np.bool_]) -> Scores:
    """How many lines ago the last mark was, up to 50."""
    index = np.arange(len(marks))
    since: Scores = np.minimum(index - np.maximum.accumulate(np.where(marks, index, -50)), 50.0)
    return since


def _troubled(output: Output) -> Iterator[int]:
    """Lines with a word for trouble: one of each skeleton, the latest first, then their like."""
    groups = [
        group
        for group in output.alike.values()
        if TROUBLE.search(output.texts[group[-1]][:400].lower())
    ]
    groups.sort(key=lambda group: -group[-1])
    # The first trouble often causes the rest.
    yield from sorted(group[0] for group in groups)[:_MOST_ALIKE]
    yield from (group[-1] for group in groups)
    for turn in range(_MOST_ALIKE):
        yield from (group[turn] for group in groups if turn < len(group))
