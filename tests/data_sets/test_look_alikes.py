import re

from semmem import AgentMemory
from tests.support import ConstantEmbedder


def test_no_pair_of_different_meaning_merges(data):
    rows = [line.split("\t") for line in (data / "paws/pairs.tsv").read_text().splitlines()[1:]]
    different = [
        (one, other)
        for _, one, other, label in rows
        if label == "0" and re.findall(r"\w+", one.lower()) != re.findall(r"\w+", other.lower())
    ]
    assert len(different) > 500
    with AgentMemory(":memory:", embedder=ConstantEmbedder()) as memory:
        merged = [pair for pair in different if len({memory.remember(t).id for t in pair}) == 1]
    assert merged == []
