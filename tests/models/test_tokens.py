import os
import socket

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


def test_the_tokenizer_named_estimate_is_still_accepted(open_memory):
    assert open_memory(tokenizer="estimate").count_tokens("Exactly four tokens.") == 4


def test_claude_is_counted_with_a_margin(open_memory):
    text = "Tokenizers differ between providers. " * 20
    plain = open_memory().count_tokens(text)
    assert open_memory(tokenizer="anthropic:claude-sonnet-5-5").count_tokens(text) >= 1.5 * plain


def test_a_function_can_count(open_memory):
    memory = open_memory(tokenizer=len)
    memory.ingest(" ".join(f"Ferry {n} sails at noon." for n in range(40)), source="ferries")
    assert 60 < len(memory.recall("ferry", budget=120).text) <= 120
