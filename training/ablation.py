"""What each amount that is set by hand is worth: LoCoMo's score with that one switched off.

No training set has dates or speakers, so these cannot be learned.
"""

from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import reporting, suites
from benchmarks.cached import CachedEmbedder
from semmem import AgentMemory

# Each amount, and the value at which it has no effect.
_AMOUNTS = {
    "adjustments._IN_PERIOD": 0,
    "adjustments._SPEAKER_ASKED": 0,
    "adjustments._REPLY": 0,
    "adjustments._ANSWER": 0,
    "conversation._SCORER": 1,
    "conversation._MEANING": 0,
    "conversation._OWN_TERMS": 0,
    "conversation._TERMS_AROUND": 0,
    "conversation._ANOTHER_SPEAKER": 0,
    "conversation._ASKING": 0,
    "corrections._GAIN": 0,
    "corrections._CROWDED": 0,
    "scorer._SPEAKER_ASKED": 0,
}


def ablate(data: Path) -> None:
    embedder, asked = CachedEmbedder(), []
    with ExitStack() as memories:
        for corpus in suites.load(data, "locomo"):
            memory = memories.enter_context(AgentMemory(":memory:", embedder=embedder))
            corpus.fill(memory)
            asked += [(memory, question) for question in corpus.questions]

        def scores() -> list[float]:
            return [each.score(memory.recall(each.text).text) for memory, each in asked]

        usual, rows = scores(), []
        for name, neutral in _AMOUNTS.items():
            with patch(f"semmem.retrieve.{name}", neutral):
                changes = np.subtract(scores(), usual)
            error = changes.std() / len(changes) ** 0.5
            rows.append([name, f"{changes.mean():+.3f}", f"{error:.3f}"])
    header = ["Without", "Change", "Standard error"]
    reporting.print_table(f"LoCoMo at 500 tokens: {np.mean(usual):.3f}", header, rows)
