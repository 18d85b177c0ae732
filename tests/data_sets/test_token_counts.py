import base64
import json
import random
import uuid

import pytest

from benchmarks import suites
from semmem.models.tokens import resolve_tokenizer


def odd_texts(rng):
    blocks = [
        (0x21, 0x7F),
        (0x61, 0x7B),
        (0x41, 0x5B),
        (0xC0, 0x250),
        (0x370, 0x590),
        (0x590, 0x700),
        (0x900, 0x1100),
        (0x1200, 0x1380),
        (0x2190, 0x2800),
        (0x3041, 0x3100),
        (0x4E00, 0xA000),
        (0xAC00, 0xD7A4),
        (0x1F300, 0x1F650),
    ]
    for low, high in blocks:
        for spaces in (0, 0.2):
            yield "".join(
                " " if rng.random() < spaces else chr(rng.randrange(low, high)) for _ in range(300)
            )
    yield base64.b64encode(rng.randbytes(300)).decode()
    yield " ".join(str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(9))
    yield " ".join(str(rng.random()) for _ in range(30))


def test_tokens_are_counted_as_tiktoken_counts_them_in_any_script(data, monkeypatch):
    if not (data / "tiktoken").is_dir():
        pytest.skip("needs the o200k_base vocabulary in the folder tiktoken")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(data / "tiktoken"))
    import tiktoken

    exact = tiktoken.get_encoding("o200k_base").encode_ordinary
    samples = [text for seed in range(10) for text in odd_texts(random.Random(seed))]
    for name in suites.SUITES:
        for source in suites.load(data, name)[0].sources:
            content = source.content
            samples += content.split("\n\n") if isinstance(content, str) else [json.dumps(content)]
    count = resolve_tokenizer(None)
    assert [text[:40] for text in samples if count(text) != len(exact(text))] == []
