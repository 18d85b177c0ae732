import os
import socket

from tests.support import run_python

PROGRAM = """
import logging, semmem, semmem.models.tokens as tokens
logging.basicConfig()
tokens._DOWNLOAD_SECONDS = 1
with semmem.AgentMemory(":memory:") as memory:
    memory.ingest(" ".join(f"Ferry {n} sails at noon." for n in range(40)))
    for budget in (60, 200):
        context = memory.recall("ferry", budget=budget)
        assert context.hits and context.tokens <= budget
"""


def test_without_the_vocabulary_there_is_one_warning_and_no_hang(memory, tmp_path):
    memory.remember("The embedder is downloaded before the network goes.")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        proxy = f"http://127.0.0.1:{silent.getsockname()[1]}"
        offline = {"TIKTOKEN_CACHE_DIR": str(tmp_path), "SEMMEM_TOKENIZER": "", "no_proxy": ""}
        result = run_python("-c", PROGRAM, env=os.environ | offline | {"https_proxy": proxy})
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("tokens are estimated") == 1


def test_claude_is_counted_with_a_margin(open_memory):
    text = "Tokenizers differ between providers. " * 20
    plain = open_memory().count_tokens(text)
    assert open_memory(tokenizer="anthropic:claude-sonnet-5-5").count_tokens(text) >= 1.5 * plain


def test_a_function_can_count(open_memory):
    memory = open_memory(tokenizer=len)
    memory.ingest(" ".join(f"Ferry {n} sails at noon." for n in range(40)), source="ferries")
    assert 60 < len(memory.recall("ferry", budget=120).text) <= 120
