"""Fitting the line scorer, on logs of failed builds and on tools' output with planted faults."""

import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.builds import builds, marked_words, shows, words
from semmem.context.digests.output import Output
from semmem.context.digests.trouble.features import Scored, tokens
from semmem.context.digests.trouble.scorer import EVERY_LINE, PARTS, LineScorer
from semmem.ingest.readers.decode import printed_lines
from semmem.models.tokens import resolve_tokenizer
from semmem.present import Source
from semmem.retrieve.keywords import Scores
from semmem.retrieve.trees import as_table
from training.boosting import Design, fit
from training.planted import recordings

FOLDS = 4
_DESIGN = Design(PARTS, ("form.",), {"lambda_l2": 50, "min_data_in_leaf": 100, "extra_trees": True})
_TREES, _RATE = 200, 0.1
_REGULARIZATION = 0.9
# A token counts if so many projects have it. The planted ones share their words, so count for few.
_FEWEST_PROJECTS, _MOST_TOOLS = 6, 4
# A marked line that occurs more often than this cannot be told from its like.
_MOST_REPEATS = 4
# A log's marked lines share this much weight at most, so that a long cause does not outweigh all.
_MOST_MARKED = 6
# In tokens. A longer cause is mostly stack frames and listings, which no digest has room for.
_LONGEST_CAUSE = 400
_count = resolve_tokenizer("o200k_base")
# Quoted source that has a failed test's name, but does not say that it failed.
_DEFINITION = re.compile(r"[\s\d|]*(?:def|fn) ")
_SHARE_FOLLOWED = 0.2
# So many of the unmarked lines are sampled, to save time.
_SHARE_OF_UNMARKED = 0.4


@dataclass(frozen=True)
class Example:
    # The project or the tool. Examples of one are alike, so they stay in one fold.
    group: str
    is_planted: bool
    lines: Scored
    labels: NDArray[np.bool_]
    failed: bool
    # If not, it only teaches whether a run failed.
    teaches_lines: bool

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
    size = _count("\n".join(spellings[0] for spellings in cause))
    teaches_lines = is_planted or 0 < size <= _LONGEST_CAUSE
    return Example(group, is_planted, lines, labels, bool(cause), teaches_lines)


def examples(data: Path, step: int = 1) -> Iterator[Example]:
    """Builds are also cut short before their failure, or given more output after it."""
    rng = random.Random(0)
    failed = builds(data, "train")[::step]

    def varied(log: str, group: str) -> str:
        if rng.random() > _SHARE_FOLLOWED:
            return log
        others = [each for each in failed if fold_of(project(each["name"])) == fold_of(group)]
        opening = rng.choice(others or failed)["log"].split("\n")[: rng.randint(20, 120)]
        return "\n".join([log, *opening])

    for number, build in enumerate(failed):
        group = project(build["name"])
        found = example(group, False, varied(build["log"], group), build["cause"])
        if not found.labels.any():
            continue
        yield found
        if number % 3 == 1:
            yield _without_totals(found)
        sound = found.lines.output.texts[: found.lines.positions[found.labels.argmax()] // 2][:300]
        if number % 3 == 0 and len(sound) > 40:
            yield example(group, False, "\n".join(sound), [])
    for each in recordings(held_out=False)[::step]:
        if (log := varied(each["log"], each["tool"])).strip():
            cause = [[line] for line in each["cause"] if not _DEFINITION.match(line)]
            yield (found := example(each["tool"], True, log, cause))
            if found.lines.totals:
                yield _without_totals(found)


def _without_totals(found: Example) -> Example:
    """Many tools give no totals and no status, so those must not be the only sign of failure."""
    lines = found.lines
    end = len(lines.bodies)
    if found.failed:
        end = len(found.labels) - int(found.labels[::-1].argmax()) + 10
    kept = zip(lines.positions[:end], lines.bodies, strict=False)
    log = "\n".join([body for at, body in kept if at not in lines.totals][-200:])
    short = example(found.group, found.is_planted, log or "done", [])
    return replace(short, failed=found.failed, teaches_lines=False)


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def project(name: str) -> str:
    return "/".join(name.split("/")[1:3])


def train(found: Sequence[Example]) -> LineScorer:
    """The trees learn from word scores for projects that those weights were not fitted on."""
    vocabulary = _vocabulary(found)
    encode = CountVectorizer(analyzer=list, vocabulary=vocabulary).transform
    matrix = normalize(encode(line for each in found for line in each.tokens))
    labels = np.concatenate([each.labels for each in found])
    weights = np.concatenate([each.weights for each in found])
    sizes = [len(each.labels) for each in found]
    folds = np.repeat([each.fold for each in found], sizes)
    sampled = labels | (np.random.default_rng(0).random(len(labels)) < _SHARE_OF_UNMARKED)
    sampled &= np.repeat([each.teaches_lines for each in found], sizes)
    weights = np.where(labels, weights, weights / _SHARE_OF_UNMARKED)

    def linear(rows: NDArray[np.bool_]) -> LogisticRegression:
        model = LogisticRegression(
            C=_REGULARIZATION, solver="liblinear", intercept_scaling=3, random_state=0
        )
        return model.fit(matrix[rows], labels[rows], weights[rows])

    unseen = np.zeros(len(labels))
    for fold in np.unique(folds):
        model = linear(sampled & (folds != fold))
        unseen[folds == fold] = model.decision_function(matrix[folds == fold])
    scores = np.split(unseen, np.cumsum(sizes)[:-1])
    features = [each.lines.features(own) for each, own in zip(found, scores, strict=True)]
    names = [*features[0]]
    table = np.hstack([*map(as_table, features, [names] * len(sizes), sizes)])
    start = np.zeros(sampled.sum())
    trees = fit(
        names, table[:, sampled], labels[sampled], weights[sampled], start, _TREES, _RATE, _DESIGN
    )
    whole = linear(sampled)
    by_token = dict(zip(vocabulary, whole.coef_[0].tolist(), strict=True))
    by_token[EVERY_LINE] = float(whole.intercept_[0])
    return LineScorer(by_token, trees, _fit_failure(found, scores))


def _fit_failure(found: Sequence[Example], scores: Sequence[Scores]) -> Scores:
    """Failed and sound runs weigh alike, and so do builds and planted faults."""
    summaries = [each.lines.summary(own) for each, own in zip(found, scores, strict=True)]
    classes = [(each.failed, each.is_planted) for each in found]
    sizes = Counter(classes)
    weights = [len(found) / len(sizes) / sizes[each] for each in classes]
    model = LogisticRegression(C=0.3, max_iter=1000)
    model.fit(summaries, [each.failed for each in found], weights)
    return np.append(model.coef_[0], model.intercept_)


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
