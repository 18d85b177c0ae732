import os
import socket

import pytest

from semmem import ConfigurationError
from semmem.models.tokens import resolve_tokenizer
from tests.support import run_python

PROGRAM = """
import logging, semmem
logging.basicConfig()
with semmem.AgentMemory(":memory:") as memory:
    assert memory.count_tokens("Counted exactly, this is nine tokens.") == 9
    memory.ingest(" ".join(f"Ferry {n} sails at noon." for n in range(40)))
    assert 180 < memory.recall("ferry", budget=200).tokens <= 200
"""


def test_offline_tokens_are_exact_and_a_budget_is_filled(memory, tmp_path):
    memory.remember("The embedder is downloaded before the network goes.")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        proxy = f"http://127.0.0.1:{silent.getsockname()[1]}"
        offline = {"TIKTOKEN_CACHE_DIR": str(tmp_path), "https_proxy": proxy, "no_proxy": ""}
        result = run_python("-c", PROGRAM, env=os.environ | offline)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", ["estimate", "gpt-2", "text-davinci-003", "openai:smollm2"])
def test_a_name_whose_vocabulary_is_not_installed_is_refused(open_memory, name):
    with pytest.raises(ConfigurationError, match="Unknown tokenizer"):
        open_memory(tokenizer=name)


@pytest.mark.parametrize(
    ("encoding", "models"),
    [
        ("cl100k_base", "gpt-4 openai:gpt-4-turbo gpt-35-turbo ft:gpt-3.5-turbo-0125:acme::1"),
        ("cl100k_base", "openai:text-embedding-3-small text-embedding-ada-002 davinci-002"),
        ("o200k_base", "gpt-4o-mini gpt-4.1 o3 o4-mini chatgpt-4o-latest openai:gpt-6-luna"),
    ],
)
def test_a_model_is_counted_with_its_own_encoding(encoding, models):
    text = "Маяк впервые зажгли в 1871 году."
    counts = {name: resolve_tokenizer(name)(text) for name in ("cl100k_base", "o200k_base")}
    assert counts["cl100k_base"] > counts["o200k_base"]
    assert {resolve_tokenizer(model)(text) for model in models.split()} == {counts[encoding]}


def test_claude_is_counted_with_a_margin(open_memory):
    text = "Tokenizers differ between providers. " * 20
    plain = open_memory().count_tokens(text)
    assert open_memory(tokenizer="anthropic:claude-sonnet-5-5").count_tokens(text) >= 1.5 * plain


def test_a_function_can_count(open_memory):
    memory = open_memory(tokenizer=len)
    memory.ingest(" ".join(f"Ferry {n} sails at noon." for n in range(40)), source="ferries")
    assert 60 < len(memory.recall("ferry", budget=120).text) <= 120
