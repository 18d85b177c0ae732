"""Real tools' output on small projects with planted faults, as `__main__` recorded it."""

import json
import lzma
from pathlib import Path
from typing import TypedDict

RECORDED = Path(__file__).with_name("recorded.jsonl.xz")


class Recording(TypedDict):
    tool: str
    # Whether the tool is kept out of training, to be measured.
    held_out: bool
    log: str
    # A pattern for each thing that the output says of a fault: what failed, why and where.
    signs: list[str]
    # The lines that have a sign, and are not printed without the fault.
    cause: list[str]


def recordings(*, held_out: bool) -> list[Recording]:
    with lzma.open(RECORDED, "rt", encoding="utf-8") as lines:
        return [each for each in map(json.loads, lines) if each["held_out"] == held_out]
