"""Trains the evidence scorer and the line scorer on the training files, with fixed seeds."""

import argparse
import gc
from pathlib import Path

from semmem.context.digests.trouble import scorer as line_scorer
from semmem.retrieve import trees
from training import ablation, evidence, lines, validation
from training.examples import examples
from training.sets import SETS


def write_evidence_scorer(options: argparse.Namespace) -> None:
    gc.set_threshold(100_000)  # collections would walk the millions of objects that are kept
    most = 3 if options.quick else None
    found = [each for name in SETS for each in examples(options.data, name, most, options.pools)]
    for name in options.without:
        model = evidence.train([each for each in found if each.set != name])
        evidence.save(model, options.out.with_stem(f"without-{name}"))
    if not options.without:
        evidence.save(evidence.train(found), options.out)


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
    parser.add_argument("--pools", type=Path, help="a folder that keeps candidates between runs")
    parser.add_argument("--validate", action="store_true", help="cross-validate the line scorer")
    parser.add_argument("--ablate", action="store_true", help="switch off each hand-set amount")
    parser.add_argument("--quick", action="store_true", help="a small run that only shows it works")
    options = parser.parse_args()
    if options.ablate:
        ablation.ablate(options.data)
        return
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
