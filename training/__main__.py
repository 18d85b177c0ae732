"""Trains the evidence scorer and the line scorer on the training files, with fixed seeds."""

import argparse
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from semmem.context.digests.trouble import scorer as line_scorer
from semmem.retrieve import trees
from semmem.retrieve.features import Features
from semmem.retrieve.scorer import ANSWERABLE, SETTLED, STAGES, probability, starting_log_odds
from semmem.retrieve.trees import PARTS, Trees, as_table
from training import lines, validation
from training.boosting import fit
from training.examples import Asked, Example, ask_all, examples
from training.sets import SETS

# For each stage: how many trees, and the learning rate.
_SIZES = ((140, 0.1), (150, 0.06), (60, 0.05))


def fit_stages(found: list[Example], count: int) -> dict[str, Trees]:
    """Each set weighs alike, however many questions it has."""
    sizes = Counter(each.set for each in found)
    shares = {name: (len(found) / len(sizes) / size) ** 0.7 for name, size in sizes.items()}
    weights = np.concatenate([np.full(len(each.labels), shares[each.set]) for each in found])
    labels = np.concatenate([each.labels for each in found])
    so_far = [starting_log_odds(each.features) for each in found]
    model: dict[str, Trees] = {}
    for stage, size in zip(STAGES[:count], _SIZES, strict=False):
        features = [
            each.features | each.links.features(probability(log_odds)) if model else each.features
            for each, log_odds in zip(found, so_far, strict=True)
        ]
        names, counts = [*features[0]], [*map(len, so_far)]
        table = np.hstack([*map(as_table, features, [names] * len(counts), counts)])
        fitted = model[stage] = fit(names, table, labels, weights, np.concatenate(so_far), *size)
        leaves = map(fitted.leaves, features, counts)
        so_far = [
            before + fitted.total(reached, np.ones(len(PARTS)))
            for before, reached in zip(so_far, leaves, strict=True)
        ]
    return model


def fit_questions(asked: list[Asked], model: dict[str, Trees]) -> dict[str, Trees]:
    found: dict[str, list[tuple[Features, bool]]] = {ANSWERABLE: [], SETTLED: []}
    for each in asked:
        if (ranking := each.ranking(model)).pool.rows:
            features, best = ranking.about_question, ranking.pool.rows[ranking.order[0]]
            found[ANSWERABLE].append((features, each.has_answer))
            if each.has_answer:
                found[SETTLED].append((features, each.question.score(best.text) == 1))
    fitted = {}
    for name, pairs in found.items():
        names, labels = [*pairs[0][0]], np.array([label for _, label in pairs])
        table = np.hstack([as_table(features, names, 1) for features, _ in pairs])
        fitted[name] = fit(names, table, labels, np.ones(len(pairs)), np.zeros(len(pairs)), 70, 0.1)
    return fitted


def train(asked: list[Asked]) -> dict[str, Trees]:
    """Each round of candidates needs the stages before it, so the stages are fitted three times."""
    model: dict[str, Trees] = {}
    for count in range(1, len(STAGES) + 1):
        sample = asked if count == len(STAGES) else asked[::3]
        model = fit_stages([*examples(sample, model)], count)
    return model | fit_questions(asked, model)


def write_evidence_scorer(options: argparse.Namespace) -> None:
    with ExitStack() as resources:
        asked = ask_all(options.data, resources, 3 if options.quick else None)
        for name in options.without:
            rest = [each for each in asked if name not in each.sets]
            trees.save(options.out.with_stem(f"without-{name}"), train(rest))
        if not options.without:
            trees.save(options.out, train(asked))


def write_line_scorer(options: argparse.Namespace) -> None:
    path = line_scorer.SHIPPED
    if options.out != trees.SHIPPED:
        path = options.out.with_name(path.name)
    lines.train([*lines.examples(options.data, 16 if options.quick else 1)]).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument(
        "--out",
        type=Path,
        default=trees.SHIPPED,
        help="the evidence scorer's file; if it is given, the line scorer is written beside it",
    )
    parser.add_argument("--only", choices=("evidence", "lines"), help="fit one of the scorers")
    parser.add_argument("--without", nargs="+", default=[], choices=SETS, help="a file for each")
    parser.add_argument("--validate", action="store_true", help="cross-validate the line scorer")
    parser.add_argument("--quick", action="store_true", help="a small run that only shows it works")
    options = parser.parse_args()
    if options.validate:
        scorers = validation.scorers_by_fold(options.data)
        for name, value in validation.validate(options.data, scorers).items():
            print(f"{name}: {value:.3f}")
        return
    if options.only != "lines":
        write_evidence_scorer(options)
    if options.only != "evidence" and not options.without:
        write_line_scorer(options)


if __name__ == "__main__":
    main()
