"""Identifiers. They come from content or position, so they mean the same in any copy."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b

# An occurrence's id is its capture's id in the high bits and its position in the low bits. So its
# neighbours are at id - 1 and id + 1, and its capture is known with no lookup.
POSITION_BITS = 24
# First position for model-extracted facts. The gap keeps them from being a sentence's neighbour.
FIRST_DISTILLED = 1 << (POSITION_BITS - 1)


def fingerprint(*parts: object) -> int:
    """A positive 63-bit hash, which fits an SQL integer."""
    return hashed(framed(*parts))


def framed(*parts: object) -> bytes:
    """Each part after its length, so that no other parts give the same bytes."""
    return b"".join([len(each := str(part).encode()).to_bytes(8) + each for part in parts])


def hashed(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1


def occurrence_id(capture: int, position: int) -> int:
    return capture << POSITION_BITS | position


def capture_of(occurrence: int) -> int:
    return occurrence >> POSITION_BITS


def id_range(capture: int) -> tuple[int, int]:
    """The first and last id that an occurrence in `capture` can have."""
    return occurrence_id(capture, 0), occurrence_id(capture + 1, 0) - 1


def id_ranges(ids: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive ids."""
    ranges: list[tuple[int, int]] = []
    for id_ in sorted(ids):
        if ranges and ranges[-1][1] == id_ - 1:
            ranges[-1] = ranges[-1][0], id_
        else:
            ranges.append((id_, id_))
    return ranges


def fact_name(fact: int) -> str:
    return f"{fact:016x}"


def fact_number(name: object) -> int | None:
    """The fact that `fact_name` calls so, or `None` if this is no such name."""
    if isinstance(name, str) and re.fullmatch("[0-7][0-9a-f]{15}", name):
        return int(name, 16)
    return None


@lru_cache(maxsize=256)
def partition(namespace: int, *, closed: bool) -> str:
    """Index partition name. Closed facts get their own, so they never crowd out open ones."""
    return f"{namespace:016x}{'c' if closed else 'o'}"


@dataclass(frozen=True)
class Namespace:
    name: str

    @cached_property
    def id(self) -> int:
        return fingerprint("namespace", self.name)

    def source_id(self, source: str) -> int:
        return fingerprint("source", self.id, source)
