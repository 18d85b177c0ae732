"""Two simulated years of repeats, updates and events, with upkeep and without.

Then a year of changes that are told with no keys.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import changes, reporting
from benchmarks.cached import CachedEmbedder
from semmem import AgentMemory

PEOPLE = ("Maya", "Tomas", "Ingrid", "Kofi", "Yuki", "Pablo", "Noor", "Elena")
# For each thing that can change: how it is stated, how it is asked for, and its values.
ATTRIBUTES = {
    "home": ("{} lives in {}.", "Where does {} live?", "Oslo Paris Lima Accra Kyoto Perth Cork"),
    "job": ("{} works at {}.", "Where does {} work?", "Acme Globex Initech Hooli Vandelay Tyrell"),
    "car": ("{} drives a {}.", "What does {} drive?", "Volvo Fiat Honda Skoda Kia Renault Saab"),
}
ERRANDS = ("saw the dentist", "missed a train", "hosted a dinner", "had a cold", "ran a race")
HABITS = ("is vegetarian", "prefers trains to planes", "likes jazz", "avoids coffee")


@dataclass(frozen=True)
class Sample:
    day: int
    open_facts: int
    # The share of questions whose best hit is a value that no longer holds.
    stale_answers: float
    # Hits that were closed, or that upkeep should have closed, and yet came back as current.
    outdated_hits: int


def simulate(days: int, upkeep: bool, embedder: CachedEmbedder) -> Iterator[Sample]:
    """Without upkeep the same statements are stored, but with no key and no `forget`."""
    chance, now = random.Random(0), datetime(2025, 1, 1, tzinfo=UTC)
    truth: dict[tuple[str, str], str] = {}
    with AgentMemory(":memory:", embedder=embedder, clock=lambda: now) as memory:

        def state(person: str, attribute: str, *, changed: bool) -> None:
            form, _, values = ATTRIBUTES[attribute]
            if changed or (person, attribute) not in truth:
                truth[person, attribute] = form.format(person, chance.choice(values.split()))
            memory.remember(
                truth[person, attribute], key=f"{person}.{attribute}" if upkeep else None
            )

        for day in range(days + 1):
            now += timedelta(days=1)
            for _ in range(3):
                state(
                    chance.choice(PEOPLE),
                    chance.choice([*ATTRIBUTES]),
                    changed=chance.random() < 0.1,
                )
            memory.remember(f"{chance.choice(PEOPLE)} {chance.choice(HABITS)}.", kind="preference")
            errand = f"{chance.choice(PEOPLE)} {chance.choice(ERRANDS)} on {now:%d %B %Y}."
            memory.remember(errand, kind="event", importance=chance.random())
            if upkeep and day % 5 == 0:
                memory.forget()
            if day % 30 == 0:
                yield _sample(memory, day, truth)


def _sample(memory: AgentMemory, day: int, truth: dict[tuple[str, str], str]) -> Sample:
    stale = outdated = 0
    for (person, attribute), current in truth.items():
        form, question, values = ATTRIBUTES[attribute]
        untrue = {form.format(person, value) for value in values.split()} - {current}
        hits = memory.search(question.format(person))
        stale += hits[0].text in untrue
        outdated += sum(hit.closed or hit.text in untrue for hit in hits)
    return Sample(day, memory.stats().facts, stale / len(truth), outdated)


def report_changes(embedder: CachedEmbedder, out: Path, *, quick: bool) -> None:
    halves = ["tuning"] if quick else ["tuning", "unseen"]
    outcomes = {half: changes.simulate(half, embedder, quick=quick) for half in halves}
    header = ["Questions", "Current value shown", "Outdated one alone"]
    reporting.print_table(
        f"A year with no keys, at {changes.BUDGET} tokens",
        ["Stories", *header, "Best hit is current", "Best hit is outdated"],
        [
            [half, outcome.questions, *(f"{share:.3f}" for share in astuple(outcome)[1:])]
            for half, outcome in outcomes.items()
        ],
    )
    reporting.write_json(out, "changes", {half: asdict(each) for half, each in outcomes.items()})


def main() -> None:
    options = reporting.arguments(__doc__, data=False).parse_args()
    days, embedder = 60 if options.quick else 720, CachedEmbedder()
    runs = {
        name: [*simulate(days, upkeep, embedder)]
        for name, upkeep in (("With upkeep", True), ("Without", False))
    }
    reporting.print_table(
        f"After {days // 2} and {days} days",
        ["", "Open facts", "Best hit is stale", "Outdated hits, all samples"],
        [
            [
                name,
                f"{samples[len(samples) // 2].open_facts} / {samples[-1].open_facts}",
                f"{samples[len(samples) // 2].stale_answers:.2f} / {samples[-1].stale_answers:.2f}",
                sum(sample.outdated_hits for sample in samples),
            ]
            for name, samples in runs.items()
        ],
    )
    reporting.write_json(options.out, "ageing", {k: [*map(asdict, v)] for k, v in runs.items()})
    with reporting.plot(options.out, "ageing", 2, 9) as (size, stale):
        for name, samples in runs.items():
            when = [sample.day for sample in samples]
            size.plot(when, [sample.open_facts for sample in samples], label=name)
            stale.plot(when, [sample.stale_answers for sample in samples])
        size.set(xlabel="Day", ylabel="Open facts")
        stale.set(xlabel="Day", ylabel="Share of answers that are stale")
        size.legend(frameon=False)
    report_changes(embedder, options.out, quick=options.quick)
    if any(sample.outdated_hits for sample in runs["With upkeep"]):
        raise SystemExit("An outdated fact was returned as current.")


if __name__ == "__main__":
    main()
