"""Fitting the evidence scorer. Every feature comes from the `Ranking` that serves queries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from semmem.retrieve.keywords import Scores
from semmem.retrieve.scorer import STAGES, Bars, Model, Ranking
from semmem.retrieve.trees import Trees, as_table
from semmem.runtime.scope import Weights
from training import thresholds
from training.boosting import fit
from training.cues import CueFitter
from training.examples import Example, with_harder

# For each stage: how many trees, and the learning rate.
_SIZES = ((130, 0.1), (120, 0.08), (100, 0.1))
_GATE_SIZE = (120, 0.1)
_FOLDS = 4
# Of the candidates that are no evidence and rank below the first few, a share is enough.
_HARD, _SHARE_OF_EASY = 25, 0.35
_PAPERS = ("qasper", "covidqa")
# Few of a paper's sentences are evidence, and the other sets' easy gains would take all the splits.
_QASPER_WEIGHT = 4
# To the gate, another language looks like another topic, and doubting it wrongly costs more.
_TRANSLATED_WEIGHT = 4
_UNFITTED = cast(Any, None)


class Case(NamedTuple):
    example: Example
    ranking: Ranking

    def under(self, stages: Sequence[Trees]) -> "Case":
        """Ranked afresh by other trees, with the features that it has computed."""
        old = self.ranking
        new = Ranking(old.pool, replace(old.model, stages=stages), old.weights)
        new.features, new.links = old.features, old.links
        return Case(self.example, new)


def train(found: Sequence[Example]) -> Model:
    """Prints how questions fare that the trees did not see, by which settings are chosen."""
    papers = [each for each in found if each.set in _PAPERS and each.condition == "plain"]
    cues = CueFitter([each for each in papers if each.is_evidence.any()])
    cases = _cases(found, cues)
    unseen = held_out(cases)
    gate, odds = fit_gate(unseen)
    bars = thresholds.fitted(unseen, odds)
    return Model(cues.fit(), fit_stages(cases), gate, bars)


def save(model: Model, path: Path) -> None:
    parts: list[Any] = [model.cues, model.gate, model.bars, *model.stages]
    arrays = {f"{n}/{key}": v for n, part in enumerate(parts) for key, v in asdict(part).items()}
    np.savez_compressed(path, **arrays)


def _cases(found: Sequence[Example], cues: CueFitter) -> list[Case]:
    """The trees must see the cues as a new paper will, so a paper's are fitted without it."""
    models = [Model(cues.fit(n, _FOLDS), (), _UNFITTED, Bars(0, 0)) for n in range(_FOLDS)]
    return [
        Case(each, Ranking(each.pool, models[each.group % _FOLDS], Weights()))
        for each in with_harder(found)
    ]


def held_out(cases: Sequence[Case]) -> list[Case]:
    """Each half of the cases, as ranked by trees that were fitted on the other."""
    halves = [[each for each in cases if each.example.group % 2 == half] for half in (0, 1)]
    fitted = [fit_stages(half) for half in reversed(halves)]
    return [
        each.under(stages) for half, stages in zip(halves, fitted, strict=True) for each in half
    ]


def fit_stages(cases: Sequence[Case]) -> list[Trees]:
    stages: list[Trees] = []
    cases = [each.under(stages) for each in cases if each.example.is_evidence.any()]
    sizes, rng = Counter(each.example.set for each in cases), np.random.default_rng(0)
    for stage in range(STAGES):
        tables, labels, weights, starts = [], [], [], []
        for example, ranking in cases:
            features, so_far = ranking.inputs(stage)
            is_hard = example.is_evidence | (so_far >= np.sort(so_far)[-_HARD:][0])
            kept = is_hard | (rng.random(len(so_far)) < _SHARE_OF_EASY)
            own = _weights(example) * (len(cases) / len(sizes) / sizes[example.set]) ** 0.7
            tables.append(as_table(features, [*features], len(so_far))[:, kept])
            labels.append(example.is_evidence[kept])
            weights.append(np.where(is_hard, own, own / _SHARE_OF_EASY)[kept])
            starts.append(so_far[kept])
        table, label, weight, start = map(np.hstack, (tables, labels, weights, starts))
        stages.append(fit([*features], table, label, weight, start, *_SIZES[stage]))
    return stages


def _weights(example: Example) -> Scores:
    """A paper's questions weigh alike, whether one sentence was highlighted for them or twenty."""
    if example.set != "qasper" or example.condition == "no headings":
        return np.ones(len(example.is_evidence))
    return _QASPER_WEIGHT * np.where(example.is_evidence, 2 / example.is_evidence.sum(), 1)


def fit_gate(cases: Sequence[Case]) -> tuple[Trees, list[float]]:
    """The gate, and each case's odds by a gate that did not see it."""
    about = [each.ranking.about_question for each in cases]
    names = [*about[0]]
    table = np.hstack([as_table(features, names, 1) for features in about])
    labels = np.array([each.example.labels is not None for each in cases])
    folds = np.array([each.example.group % _FOLDS for each in cases])
    is_translated = np.array([each.example.condition == "translated" for each in cases])
    weights = np.where(labels & is_translated, _TRANSLATED_WEIGHT, 1.0)

    def fitted_without(fold: int | None) -> Trees:
        kept = folds != fold
        start = np.zeros(kept.sum())
        return fit(names, table[:, kept], labels[kept], weights[kept], start, *_GATE_SIZE)

    log_odds = np.zeros(len(cases))
    for fold in range(_FOLDS):
        gate = fitted_without(fold)
        leaves = gate.leaves(dict(zip(names, table, strict=True)), len(cases))
        log_odds[folds == fold] = gate.total(leaves, np.ones(gate.values.shape[-1]))[folds == fold]
    return fitted_without(None), np.exp(log_odds).tolist()
