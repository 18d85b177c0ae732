"""How many spoiled sentences the check of a report's claims flags, and how many sound ones."""

from __future__ import annotations

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from benchmarks import reporting, suites
from benchmarks.spoiling import SPOILERS
from semmem.research.citations import Flag, checked_claims
from semmem.research.excerpts import Excerpt
from semmem.text.sentences import sentence_spans

# Model-written, by the hash of the sentence that each restates. They share its set's licence.
PARAPHRASES = Path(__file__).with_name("paraphrases.json")
_SUITES = ("hotpotqa", "squad", "qasper", "tatqa")
_FOR_EACH_SPOILER = 60


class Paragraph(NamedTuple):
    title: str | None
    sentences: list[str]


class Sample(NamedTuple):
    """A sentence of the first paragraph. The next two in its set are the other sources."""

    spoiler: str
    sentence: str
    evidence: list[Paragraph]

    @property
    def key(self) -> str:
        return sha256(self.sentence.encode()).hexdigest()[:12]

    def flags(self, claim: str) -> list[Flag]:
        said = [(n, p.title, text) for n, p in enumerate(self.evidence, 1) for text in p.sentences]
        excerpts = [
            Excerpt(number=number, label=f"S{label}", source="", title=title, text=text)
            for number, (label, title, text) in enumerate(said, 1)
        ]
        return [flag for each in checked_claims(claim, excerpts, "") for flag in each.flags]

    def spoiled(self, claim: str) -> str | None:
        shown = " ".join(text for each in self.evidence for text in each.sentences)
        return SPOILERS[self.spoiler](claim, shown, random.Random(self.key))


class Case(NamedTuple):
    kind: str
    is_spoiled: bool
    claim: str
    sample: Sample


def cited(sentence: str) -> str:
    return f"{sentence.removesuffix('.')} [S1]."


def cases(chosen: Sequence[Sample]) -> Iterator[Case]:
    """Each sample once sound and once spoiled: as its paraphrase, where that can be done."""
    paraphrases = json.loads(PARAPHRASES.read_bytes())
    for sample in chosen:
        sound = cited(paraphrases.get(sample.key, sample.sentence))
        yield Case("paraphrased" if sample.key in paraphrases else "verbatim", False, sound, sample)
        spoiled = sample.spoiled(sound) or sample.spoiled(cited(sample.sentence))
        yield Case(sample.spoiler, True, spoiled or "", sample)


def flagged(found: Iterable[Case]) -> dict[str, list[bool]]:
    outcomes: dict[str, list[bool]] = {"sound": [], "spoiled": []}
    for case in found:
        is_flagged = bool(case.sample.flags(case.claim))
        outcomes["spoiled" if case.is_spoiled else "sound"].append(is_flagged)
        outcomes.setdefault(case.kind, []).append(is_flagged)
    return outcomes


def samples(data: Path) -> list[Sample]:
    """As many for each spoiler, from the sets in turn."""
    pools = [[*_sentences(data, suite)] for suite in _SUITES]
    for pool in pools:
        random.Random(0).shuffle(pool)
    in_turns = sorted((at, n) for n, pool in enumerate(pools) for at in range(len(pool)))
    chosen: dict[str, Sample] = {}
    for spoiler in SPOILERS:
        wanted = len(chosen) + _FOR_EACH_SPOILER
        for at, number in in_turns:
            sample = Sample(spoiler, *pools[number][at])
            if len(chosen) < wanted and sample.spoiled(cited(sample.sentence)):
                chosen.setdefault(sample.key, sample)
    return [*chosen.values()]


def _sentences(data: Path, suite: str) -> Iterator[tuple[str, list[Paragraph]]]:
    paragraphs = [
        Paragraph(source.title, [text[start:end] for start, end in sentence_spans(text)][:8])
        for corpus in suites.load(data, suite)
        for source in corpus.sources
        for text in source.content.split("\n")
        if len(text) > 100 and text[0] not in "#|"
    ]
    for at, paragraph in enumerate(paragraphs[:-2]):
        for sentence in paragraph.sentences:
            is_plain = sentence[0].isupper() and not any(
                s in sentence for s in ("REF", "FORM", "[")
            )
            if is_plain and 60 <= len(sentence) <= 260 and sentence.endswith("."):
                yield sentence, paragraphs[at : at + 3]


def main() -> None:
    options = reporting.arguments(__doc__).parse_args()
    chosen = samples(options.data)
    # The rules were written with the first half in view, and not the second.
    halves = {"Seen": flagged(cases(chosen[::2])), "Held out": flagged(cases(chosen[1::2]))}
    kinds = ("sound", "verbatim", "paraphrased", "spoiled", *SPOILERS)
    rows = [
        [kind, *(f"{sum(half[kind])} of {len(half[kind])}" for half in halves.values())]
        for kind in kinds
    ]
    reporting.print_table("Sentences flagged", ["", *halves], rows)
    reporting.write_json(options.out, "claims", rows)


if __name__ == "__main__":
    main()
