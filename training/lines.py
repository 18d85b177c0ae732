"""Fitting the line scorer, on logs of failed builds and on tools' output with planted faults."""

import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer  # type: ignore[import-untyped]
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

from benchmarks.builds import builds, marked_words, shows, words
from semmem.context.digests.output import Output
from semmem.context.digests.trouble.features import Scored, tokens
from semmem.context.digests.trouble.scorer import EVERY_LINE, PARTS, LineScorer
from semmem.ingest.readers.decode import printed_lines
from semmem.present import Source
from semmem.retrieve.keywords import Scores
from semmem.retrieve.trees import as_table
from training.boosting import Design, fit
from training.planted import recordings

FOLDS = 4
_DESIGN = Design(PARTS, ("form.",), {"lambda_l2": 50, "min_data_in_leaf": 100})
_TREES, _RATE = 200, 0.06
_REGULARIZATION = 0.05
# A token counts if so many projects have it. The planted ones share their words, so count for few.
_FEWEST_PROJECTS, _MOST_TOOLS = 6, 4
# A marked line that occurs more often than this cannot be told from its like.
_MOST_REPEATS = 4
# A log's marked lines share this much weight at most, so that a long cause does not outweigh all.
_MOST_MARKED = 6


@dataclass(frozen=True)
class Example:
    # The project or the tool. Examples of one are alike, so they stay in one fold.
    group: str
    is_planted: bool
    lines: Scored
    labels: NDArray[np.bool_]

    @property
    def fold(self) -> int:
        return fold_of(self.group)

    @cached_property
    def tokens(self) -> list[set[str]]:
        return [*map(tokens, self.lines.bodies)]

    @cached_property
    def weights(self) -> Scores:
        marked = min(1, _MOST_MARKED / max(self.labels.sum(), 1))
        return np.where(self.labels, marked, 1.0) * (2 if self.is_planted else 1)


def output_of(log: str) -> Output:
    numbered = {n: line for n, line in enumerate(printed_lines(log).split("\n"), 1) if line.strip()}
    texts = [*numbered.values()]
    return Output(Source("S1", "build.log"), set(), texts, [*numbered], [None] * len(texts))


def example(group: str, is_planted: bool, log: str, cause: Sequence[Sequence[str]]) -> Example:
    lines = Scored.of(output_of(log))
    own = [words(body[:160]) for body in lines.bodies]
    labels = np.zeros(len(own), bool)
    for spellings in cause:
        marks = marked_words(spellings)
        same = [at for at, line in enumerate(own) if line in marks]
        same = same or [
            at
            for at, line in enumerate(own)
            if any(shows(line, mark) and len(line) <= 2 * len(mark) for mark in marks)
        ]
        if is_planted or len(same) <= _MOST_REPEATS:
            labels[same] = True
    return Example(group, is_planted, lines, labels)


def examples(data: Path, step: int = 1) -> Iterator[Example]:
    """Some failures get other output after them, since a build may go on or clean up."""
    rng = random.Random(0)
    failed, planted = builds(data, "train")[::step], recordings(held_out=False)[::step]

    def followed(log: str, group: str) -> str:
        opening = rng.choice([each for each in failed if project(each["name"]) == group] or failed)
        return "\n".join([log, *opening["log"].split("\n")[: rng.randint(20, 120)]])

    for build in failed:
        group = project(build["name"])
        log = followed(build["log"], group) if rng.random() < 0.25 else build["log"]
        if (found := example(group, False, log, build["cause"])).labels.any():
            yield found
    for each in planted:
        log = followed(each["log"], each["tool"]) if rng.random() < 0.15 else each["log"]
        if log.strip():
            yield example(each["tool"], True, log, [[line] for line in each["cause"]])


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def project(name: str) -> str:
    return "/".join(name.split("/")[1:3])


def train(found: Sequence[Example]) -> LineScorer:
    """The trees learn from word scores for projects that those weights were not fitted on."""
    vocabulary = _vocabulary(found)
    encode = CountVectorizer(analyzer=list, vocabulary=vocabulary).transform
    matrix = encode(line for each in found for line in each.tokens)
    labels = np.concatenate([each.labels for each in found])
    weights = np.concatenate([each.weights for each in found])
    sizes = [len(each.labels) for each in found]
    folds = np.repeat([each.fold for each in found], sizes)

    def linear(rows: NDArray[np.bool_]) -> LogisticRegression:
        model = LogisticRegression(C=_REGULARIZATION, max_iter=200)
        return model.fit(matrix[rows], labels[rows], weights[rows])

    unseen = np.zeros(len(labels))
    for fold in np.unique(folds):
        unseen[folds == fold] = linear(folds != fold).decision_function(matrix[folds == fold])
    scores = np.split(unseen, np.cumsum(sizes)[:-1])
    features = [each.lines.features(own) for each, own in zip(found, scores, strict=True)]
    names = [*features[0]]
    table = np.hstack([*map(as_table, features, [names] * len(sizes), sizes)])
    trees = fit(names, table, labels, weights, np.zeros(len(labels)), _TREES, _RATE, _DESIGN)
    whole = linear(np.ones(len(labels), bool))
    by_token = dict(zip(vocabulary, whole.coef_[0].tolist(), strict=True))
    return LineScorer(by_token | {EVERY_LINE: float(whole.intercept_[0])}, trees)


def _vocabulary(found: Sequence[Example]) -> list[str]:
    by_group: dict[tuple[bool, str], set[str]] = {}
    for each in found:
        by_group.setdefault((each.is_planted, each.group), set()).update(*each.tokens)
    projects, tools = Counter[str](), Counter[str]()
    for (is_planted, _), used in by_group.items():
        (tools if is_planted else projects).update(used)
    return sorted(
        token
        for token, count in projects.items()
        if count + min(tools[token], _MOST_TOOLS) >= _FEWEST_PROJECTS
    )
