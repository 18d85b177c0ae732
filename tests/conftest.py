import hashlib
import json
import logging
import os
import socket
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, settings

from semmem import AgentMemory, billing, cli
from tests.support import Clock, CountingEmbedder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
HAS_VOCABULARY = Path(
    os.environ.get("TIKTOKEN_CACHE_DIR", "missing"),
    hashlib.sha1(VOCABULARY_URL.encode()).hexdigest(),
).exists()


@pytest.fixture(autouse=True, scope="session")
def isolated(tmp_path_factory):
    """No test sees the user's store or keys, or any host but loopback and the model hub."""
    resolve = socket.getaddrinfo
    routes = ("HTTPS_PROXY", "https_proxy", "HF_ENDPOINT", "SEMMEM_TEST_QDRANT_URL")
    allowed = {"localhost", "127.0.0.1", "::1", None}
    allowed |= {urlsplit(os.environ.get(name, "")).hostname for name in routes}

    def guarded(host, *args, **kwargs):
        assert host in allowed or host.endswith(("huggingface.co", "hf.co")), f"reached {host}"
        return resolve(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        patch.setattr(billing, "FIRST_WAIT_SECONDS", 0)
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "ANTHROPIC_")) or name in (
                "SEMMEM_PATH",
                "SEMMEM_TOKENIZER",
            ):
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        if not HAS_VOCABULARY:
            patch.setenv("SEMMEM_TOKENIZER", "estimate")
        yield


@pytest.fixture
def embedder():
    return CountingEmbedder()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def open_memory(store, embedder, clock):
    """Opens memories on the test's store, and closes them afterwards."""
    opened = []

    def open_(path=store, **options):
        opened.append(AgentMemory(path, **{"embedder": embedder, "clock": clock} | options))
        return opened[-1]

    yield open_
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def semmem(store, monkeypatch, capsys):
    """Runs the command in this process, on the test's store."""

    def run(*arguments, store=store):
        place = ["--store", str(store)] if store else []
        monkeypatch.setattr(sys, "argv", ["semmem", *map(str, arguments), *place])
        monkeypatch.setattr(logging.getLogger("semmem"), "handlers", [])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(status=exit_.value.code, out=out, err=err, json=parsed)

    return run
