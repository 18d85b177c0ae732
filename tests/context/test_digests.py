"""Digests of code and documents, and what holds for every digest."""

import json
import random
import re

import pytest

from tests.support import ConstantEmbedder, survey


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


def test_code_gives_an_outline_and_what_the_query_asks_for(memory):
    body = "    total = 0\n    for each in items:\n        total += each\n    return total\n"
    code = "".join(f"def step{n}(items):\n{body}" for n in range(12))
    digest = memory.offload(
        f"{code}def retry_budget():\n    return 3\n", source="a.py", query="retry", budget=250
    )
    assert "| 56 | def step11(items) |" in digest
    assert "line 61:\ndef retry_budget():\n    return 3\n```" in digest


def test_an_outline_with_little_room_has_the_main_class_before_the_small_ones(memory):
    errors = "".join(f"class Error{n}(Exception):\n    pass\n\n" for n in range(30))
    methods = "".join(f"    def send{n}(self):\n        return {n}\n\n" for n in range(30))
    assert "| class Client |" in memory.offload(f"{errors}class Client:\n{methods}", source="a.py")


def test_a_document_without_a_query_gives_its_opening_and_headings(memory):
    parts = "".join(f"## {name}\n\n{survey(name, 9)}\n\n" for name in ("Auks", "Gulls", "Terns"))
    digest = memory.offload(f"# Birds\n\nThis is the census.\n\n{parts}")
    assert digest.startswith("[S1] Birds (")
    assert "> This is the census." in digest
    assert "> Auks … Gulls … Terns" in digest


def random_result(rng):
    def value():
        return f"{rng.choice('abc')}{rng.randrange(10**4)}z"

    def record(depth):
        fields = {name: value() for name in rng.sample(["id", "name", "error", "a", "next"], 3)}
        return fields | ({"parts": [record(0) for _ in range(rng.randint(0, 4))]} if depth else {})

    lines = range(rng.randint(20, 60))
    return rng.choice(
        [
            json.dumps([record(1) for _ in lines]),
            json.dumps(record(1) | {"text": " ".join(f"It was {value()}." for _ in lines)}),
            json.dumps(
                [{"url": f"https://{value()}.org", "text": f"See {value()}."} for _ in lines]
            ),
            "\n".join(f"10:00:00 {rng.choice(['INFO', 'ERROR'])} got {value()}" for _ in lines),
            "\n".join(f"def {value()}():\n    return {value()}" for _ in lines),
            "\n\n".join(f"## {value()}\n\nThe tide was {value()}." for _ in lines),
            "\n".join(f"src/{value()}.py:1:{value()}" for _ in lines),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_digest_fits_invents_nothing_is_stable_and_is_never_stored_again(open_memory, seed):
    rng = random.Random(seed)
    cases = [
        (random_result(rng), rng.randint(16, 400), rng.choice([None, "tide"])) for _ in range(7)
    ]
    with open_memory(embedder=ConstantEmbedder()) as memory:
        first = [memory.offload(text, budget=budget, query=query) for text, budget, query in cases]
    memory = open_memory(embedder=ConstantEmbedder())
    for (text, budget, query), digest in zip(cases, first, strict=True):
        assert memory.count_tokens(digest) <= budget
        assert set(re.findall(r"\b\w+\dz\b", digest)) <= set(re.findall(r"\w+", text))
        assert memory.offload(text, budget=budget, query=query) == digest
        assert digest == text or memory.ingest(digest).stored == 0


def test_an_error_above_a_document_never_looks_like_a_success(memory):
    result = f"Error: the disk is full.\n\n{survey('auk')}"
    digest = memory.offload(result, query="HA007 cliff number 7", budget=150)
    assert "the disk is full" in digest
    assert "it reports errors" in digest
    assert "it reports errors" in memory.offload(result, budget=20)
