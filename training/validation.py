"""Cross-validation of the line scorer over the training projects, by which settings are chosen."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks.builds import builds, cause_shown, signs_shown
from semmem.context.digests.lines import plan
from semmem.context.digests.plan import Choice, Picks
from semmem.context.digests.trouble.scorer import LineScorer
from semmem.models.tokens import resolve_tokenizer
from semmem.present import Notice, Part, Say, fit
from training.lines import FOLDS, examples, fold_of, output_of, project, train
from training.planted import recordings

_BUDGET = 500
_count = resolve_tokenizer("o200k_base")


def digest(log: str, scorer: LineScorer) -> tuple[str, bool]:
    """What `offload` would show with this scorer, and whether it would report errors."""
    planned = plan(output_of(log), scorer)

    def picks(chosen: Sequence[Choice]) -> Picks:
        views = dict.fromkeys(view for view, _ in chosen)
        return {view: [pick for own, pick in chosen if own is view] for view in views}

    def show(chosen: Sequence[Choice]) -> Iterator[Part]:
        return (part for view, own in picks(chosen).items() for part in view.show(own))

    def mark(chosen: Sequence[Choice]) -> list[Notice]:
        told = planned.tell(picks(chosen))
        return [Say.REPORTS_ERRORS() + told + Say.STORED_AS("R1") + planned.advice]

    choices = [*islice(chain(planned.urgent, planned.rest), _BUDGET)]
    return fit(choices, show, _BUDGET, _count, mark=mark, patience=24).text, planned.failed


def scorers_by_fold(data: Path) -> list[LineScorer]:
    found = [*examples(data)]
    return [train([each for each in found if each.fold != fold]) for fold in range(FOLDS)]


def validate(data: Path, scorers: Sequence[LineScorer]) -> dict[str, float]:
    """Each log is digested by the scorer that saw nothing of its project or tool."""
    scores: dict[str, list[float]] = {}
    for build in builds(data, "train"):
        text, failed = digest(build["log"], scorers[fold_of(project(build["name"]))])
        scores.setdefault("Builds: the cause shown", []).append(cause_shown(build, text))
        scores.setdefault("Builds: errors reported", []).append(failed)
        scores.setdefault("Builds: tokens", []).append(_count(text))
    for each in recordings(held_out=False):
        if not each["log"].strip():  # `offload` makes no digest of nothing
            continue
        text, failed = digest(each["log"], scorers[fold_of(each["tool"])])
        if not each["signs"]:
            scores.setdefault("No fault: errors reported", []).append(failed)
        elif _count(each["log"]) > _BUDGET:
            scores.setdefault("Planted: shown", []).append(signs_shown(each["signs"], text))
            scores.setdefault("Planted: errors reported", []).append(failed)
    return {name: float(np.mean(values)) for name, values in scores.items()}
