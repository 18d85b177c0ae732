"""Fitting the cues: a softmax over each question's candidates, on top of the plain match."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse  # type: ignore[import-untyped]

from semmem.retrieve.cues import Cues, asking_terms, heading_terms
from semmem.retrieve.features import scaled
from semmem.retrieve.keywords import Scores
from semmem.store.occurrence import Occurrence
from semmem.text.terms import is_loose
from training.examples import Example

# A term counts if it was asked, or was evidence, in this many papers.
_LEAST_ASKED, _LEAST_STATED = 6, 10
_PENALTY, _STEPS = 12.0, 25


class CueFitter:
    """Holds the examples as matrices, so that fitting again on some of them is quick."""

    def __init__(self, found: Sequence[Example]) -> None:
        asked = [asking_terms(each.pool.query) for each in found]
        evidence = [
            [*chain(*map(_stated, compress(each.pool.rows, each.is_evidence)))] for each in found
        ]
        self._groups = np.array([each.group for each in found])
        self._asked = self._widespread(asked, _LEAST_ASKED) or {"": 0}
        self._stated = self._widespread(evidence, _LEAST_STATED) or {"": 0}
        self._questions = _matrix(asked, self._asked)
        sizes = [len(each.pool.rows) for each in found]
        self._owners = np.repeat(np.arange(len(found)), sizes)
        rows = _matrix((_stated(row) for each in found for row in each.pool.rows), self._stated)
        # A column for each question and term, so that one product scores every candidate.
        columns = rows.indices + np.repeat(self._owners, np.diff(rows.indptr)) * len(self._stated)
        shape = len(self._owners), len(found) * len(self._stated)
        self._rows = sparse.csr_array((rows.data, columns, rows.indptr), shape)
        self._match = np.concatenate([_match(each) for each in found])
        self._wanted = np.concatenate([each.is_evidence / each.is_evidence.sum() for each in found])

    def fit(self, without: int | None = None, folds: int = 1) -> Cues:
        """From all examples but those of the fold `without`."""
        is_used = (self._groups % folds != without)[self._owners]
        shape = len(self._asked), len(self._stated)

        def loss(flat: Scores) -> tuple[float, Scores]:
            weights, of_match = flat[:-2].reshape(shape), flat[-2:]
            odds = np.exp(self._rows @ (self._questions @ weights).ravel() + self._match @ of_match)
            chances = odds / np.bincount(self._owners, odds)[self._owners]
            errors = np.where(is_used, chances - self._wanted, 0)
            by_question = (self._rows.T @ errors).reshape(-1, shape[1])
            slope = self._questions.T @ by_question + _PENALTY * weights
            total = -self._wanted[is_used] @ np.log(chances[is_used])
            penalty = _PENALTY / 2 * np.square(weights).sum()
            return total + penalty, np.append(slope, errors @ self._match)

        start = np.append(np.zeros(shape), [2.0, 2.0])
        options = {"maxiter": _STEPS, "maxcor": 5}
        best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        # Rounded, so that the file compresses.
        weights = (best[:-2].reshape(shape) * 256).round() / 256
        return Cues(np.array([*self._asked]), np.array([*self._stated]), weights.astype(np.float16))

    def _widespread(self, terms: list[list[str]], least: int) -> dict[str, int]:
        pairs = {(g, term) for g, own in zip(self._groups, terms, strict=True) for term in own}
        counts = Counter(term for _, term in pairs)
        kept = sorted(term for term in counts if counts[term] >= least and not is_loose(term))
        return {term: at for at, term in enumerate(kept)}


def _stated(row: Occurrence) -> list[str]:
    return [*row.terms.split(), *heading_terms(row.heading)]


def _match(example: Example) -> NDArray[np.float64]:
    pool = example.pool
    return np.stack([scaled(pool.cosines), scaled(pool.shares @ pool.held)], axis=1)


def _matrix(rows: Iterable[list[str]], numbers: dict[str, int]) -> sparse.csr_array:
    held = [[numbers[term] for term in row if term in numbers] for row in rows]
    ends, columns = np.cumsum([0, *map(len, held)]), np.fromiter(chain(*held), np.int64)
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(held), len(numbers)))
