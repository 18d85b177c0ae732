"""How a hit is scored. Boosted trees turn `features` into the log-odds that a fact is evidence.

The first stage sees each candidate alone. Each later one adds to the stage before, from the
`link_features`. Every step down a tree is credited to the part of the score whose feature it
tested, and the user's `Weights` scale those parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from semmem.retrieve import trees
from semmem.retrieve.adjustments import adjustments
from semmem.retrieve.conversation import Messages, as_wholes, speakers_asked
from semmem.retrieve.corrections import Successors
from semmem.retrieve.cues import Cues
from semmem.retrieve.disputes import rivals_in
from semmem.retrieve.features import Features, own_features
from semmem.retrieve.keywords import Scores
from semmem.retrieve.link_features import Links
from semmem.retrieve.pool import Pool
from semmem.retrieve.question_features import question_features
from semmem.retrieve.trees import PARTS, Trees, probability
from semmem.runtime.scope import Weights
from semmem.store.db.protocol import Ids
from semmem.store.tables.occurrences import Occurrence

STAGES = 3
# Log-odds added to `answerable` when the query names a speaker; BM25 gives such names little.
_SPEAKER_ASKED = 3.0
# Log-odds per point of a hit's score.
_LOG_ODDS = 4.0
# The features and weights of the base score that the trees add to. It also breaks their ties.
_START = {"meaning": ("meaning.relative", 0.25), "keywords": ("keywords.bm25", 0.5)}
# The fraction of a paragraph's best reranker score that is added to each of its sentences.
_LENT_TO_PARAGRAPH = 0.15
_ADJUSTED = ("recency", "importance", "fading")


@dataclass(frozen=True)
class Bars:
    """The thresholds, which are fitted on held-out training questions."""

    # Matches are weak if the odds that the memory has evidence are lower.
    weak: float
    # A fact is left out if its probability for each token is a lower share of the best fact's.
    fact: float


@dataclass(frozen=True)
class Model:
    cues: Cues
    stages: Sequence[Trees]
    # Judges the question as a whole: whether the memory has evidence for it.
    gate: Trees
    bars: Bars


@cache
def _loaded(path: Path) -> Model:
    parts: dict[str, dict[str, Any]] = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            number, _, name = key.partition("/")
            parts.setdefault(number, {})[name] = array
    cues, gate, bars, *stages = parts.values()
    return Model(Cues(**cues), [Trees(**each) for each in stages], Trees(**gate), Bars(**bars))


def shipped() -> Model:
    return _loaded(trees.SHIPPED)


@dataclass
class Ranking:
    """A pool's scores after the stages that have been run so far."""

    pool: Pool
    model: Model
    weights: Weights
    # A reranker's part of each score, if there is one.
    opinion: Scores | None = None
    _reached: list[tuple[Trees, Ids]] = field(default_factory=list)
    _stages: list[Scores] = field(default_factory=list)

    @cached_property
    def features(self) -> Features:
        return self._without_unwanted(own_features(self.pool, self.model.cues))

    @cached_property
    def links(self) -> Links:
        return Links.of(self.pool)

    def inputs(self, stage: int) -> tuple[Features, Scores]:
        """What a stage's trees see, and the log-odds that they add to. Training reads them too."""
        if stage == 0:
            return self.features, _LOG_ODDS * (np.sum([*self._added.values()], 0) - self._usual)
        so_far = self.log_odds(stage - 1)
        linked = self._without_unwanted(self.links.features(probability(so_far)))
        return self.features | linked, so_far

    def log_odds(self, stage: int | None = None) -> Scores:
        """After a stage of the trees, or else in the end."""
        if not self.pool.rows:
            return np.zeros(0)
        if stage is None:
            return sum(self._in_conversation.values(), self.log_odds(STAGES - 1))
        for number in range(len(self._stages), stage + 1):
            own = self.model.stages[number]
            features, so_far = self.inputs(number)
            leaves = own.leaves(features, len(so_far))
            self._reached.append((own, leaves))
            self._stages.append(so_far + own.total(leaves, self._part_weights))
        return self._stages[stage]

    @cached_property
    def chances(self) -> Scores:
        """The probability that each candidate is evidence, if the memory has any."""
        return probability(self.log_odds())

    @cached_property
    def about_question(self) -> Features:
        # The gate was trained on what the trees alone give.
        order = self.order_after(STAGES - 1) if self._in_conversation else self.order
        chances = probability(self.log_odds(STAGES - 1))
        return question_features(self.pool, self.features, chances, order)

    @cached_property
    def answerable(self) -> float:
        """The probability that the memory has evidence for the query."""
        if not self.pool.rows:
            return 0.0
        gate = self.model.gate
        log_odds = gate.total(gate.leaves(self.about_question, 1), np.ones(len(PARTS)))
        if speakers_asked(self.pool):
            log_odds += _SPEAKER_ASKED
        return float(probability(log_odds)[0])

    def parts(self, positions: Sequence[int]) -> list[dict[str, float]]:
        """Each candidate's score by part. The sum ranks candidates as their probability does."""
        self.log_odds()
        learned = sum(each.parts(leaves[:, positions]) for each, leaves in self._reached)
        by_part = dict(zip(PARTS, (learned * self._part_weights / _LOG_ODDS).T, strict=True))
        for name, values in self._added.items():
            by_part[name] = by_part.get(name, 0) + values[[*positions]]
        for name, values in self._in_conversation.items():
            by_part[name] = values[[*positions]] / _LOG_ODDS
        columns = [values.tolist() for values in by_part.values()]
        return [dict(zip(by_part, row, strict=True)) for row in zip(*columns, strict=True)]

    @cached_property
    def rivals(self) -> dict[int, list[Occurrence]]:
        return rivals_in(self.pool)

    @cached_property
    def order(self) -> list[int]:
        return self.order_after(None)

    def order_after(self, stage: int | None) -> list[int]:
        """Positions in the pool, best first, with each fact once."""
        rows = self.pool.rows
        best: dict[int, int] = {}
        for position in np.argsort(-self.log_odds(stage).round(5), kind="stable").tolist():
            known = best.setdefault(rows[position].fact, position)
            if rows[known].valid_to is not None and rows[position].valid_to is None:
                best[rows[position].fact] = position
        return [*best.values()]

    @cached_property
    def _part_weights(self) -> Scores:
        return np.array([getattr(self.weights, part, 1.0) for part in PARTS], np.float32)

    @cached_property
    def _added(self) -> dict[str, Scores]:
        """The parts of the score that do not come from the trees."""
        added = {
            part: np.asarray(self.features[name]) * share for part, (name, share) in _START.items()
        }
        match = sum(added.values()) / sum(share for _, share in _START.values())
        for part, values in adjustments(self.pool, np.asarray(match)).items():
            added[part] = added.get(part, 0) + values
        if self.opinion is not None:
            lent = _LENT_TO_PARAGRAPH * self.pool.blocks.best(self.opinion)
            added["neighbours"] = added.get("neighbours", 0) + lent
        added = {part: values * getattr(self.weights, part) for part, values in added.items()}
        return added if self.opinion is None else added | {"reranker": self.opinion}

    @cached_property
    def _in_conversation(self) -> dict[str, Scores]:
        """The log-odds that messages and notes get after the trees, by part."""
        messages = Messages.of(self.pool)
        if not messages:
            return {}
        learned = self.log_odds(STAGES - 1)
        change = as_wholes(messages, learned, self.weights)
        return {"conversation": change, "later": Successors(messages).lift(learned + change)}

    @cached_property
    def _usual(self) -> float:
        """The median adjustment, subtracted so that a boost common to all raises no probability."""
        unlearned = [self._added[name] for name in (*_ADJUSTED, "reranker") if name in self._added]
        return float(median(np.sum(unlearned, axis=0).tolist()))

    def _without_unwanted(self, features: Features) -> Features:
        """Zero the features of any part whose weight is 0, so that they cannot affect splits."""
        off = tuple(f"{part}." for part in PARTS if not getattr(self.weights, part, 1))
        if not off:
            return features
        blank = np.zeros(len(self.pool.rows))
        return features | {name: blank for name in features if name.startswith(off)}
