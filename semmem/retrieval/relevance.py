"""Which candidates deserve a place in a prompt."""

from __future__ import annotations

from semmem.retrieval.ranking import Ranking


def worth_showing(ranked: Ranking) -> list[int]:
    return ranked.order
