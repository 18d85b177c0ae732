import gc
import io
import json
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

from semmem import AgentMemory, cli
from semmem.runtime import billing
from tests import shortcuts
from tests.support import ROOT, Clock, CountingEmbedder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

POSTGRES_URL = os.environ.get("SEMMEM_TEST_POSTGRES_URL")

# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# At the default of 700, collections take a sixth of the time that importing the extras does.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def isolated(tmp_path_factory):
    """No test sees the user's store, settings or keys, or a host but loopback and the hub."""
    resolve, cache = socket.getaddrinfo, tmp_path_factory.mktemp("cache")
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
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("host")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setattr(platformdirs, "user_cache_path", lambda *_, **__: cache)
        yield


@pytest.fixture(autouse=True, scope="session")
def known_vectors(tmp_path_factory):
    """CI names a folder for its runs to share, since the tests on PostgreSQL repeat the texts."""
    folder = os.environ.get("SEMMEM_TEST_VECTORS") or tmp_path_factory.mktemp("vectors")
    with shortcuts.kept_between_runs(CountingEmbedder._vectors, Path(folder)):
        yield


@pytest.fixture(autouse=True)
def quick_new_stores(request):
    """Migrating a new store takes longer than most tests do. The store's own tests still do it."""
    # Not the `monkeypatch` fixture, whose patches would then last until the memories have closed.
    with pytest.MonkeyPatch.context() as patch:
        if not request.path.is_relative_to(ROOT / "tests/store"):
            patch.setattr("semmem.store.store.upgrade", shortcuts.create_or_upgrade)
        yield


@pytest.fixture
def embedder():
    return CountingEmbedder()


@pytest.fixture
def clock():
    return Clock()


def pytest_configure():
    """Keep the stores in memory where there is room: waiting for a disk takes a third of a run."""
    if os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 4e9:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")


def pytest_addoption(parser):
    parser.addoption("--without-extras", action="store_true", help="skip files marked extras")


def pytest_ignore_collect(collection_path, config):
    """Such a file cannot be imported without its extra, so its marker is looked for as text."""
    if config.getoption("--without-extras") and collection_path.match("test_*.py"):
        return "pytest.mark.extras" in collection_path.read_text(encoding="utf-8") or None
    return None


def pytest_generate_tests(metafunc):
    is_marked = metafunc.definition.get_closest_marker("both_record_stores")
    if is_marked and POSTGRES_URL and "store" in metafunc.fixturenames:
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def store(request, tmp_path):
    if getattr(request, "param", None) == "postgres":
        return request.getfixturevalue("postgres")
    if request.node.get_closest_marker("on_disk"):
        tmp_path = Path(tempfile.mkdtemp())
        request.addfinalizer(lambda: shutil.rmtree(tmp_path))
    return tmp_path / "store"


@pytest.fixture
def postgres():
    """The URL of an empty store on the test server."""
    if not POSTGRES_URL:
        pytest.skip("SEMMEM_TEST_POSTGRES_URL is not set")
    import psycopg

    schema = f"test_{os.urandom(6).hex()}"
    yield f"{POSTGRES_URL}{'&' if '?' in POSTGRES_URL else '?'}schema={schema}"
    with psycopg.connect(POSTGRES_URL, autocommit=True) as connection:
        connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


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


@pytest.fixture
def piped(semmem, monkeypatch):
    """Runs the command with bytes, or the JSON of a value, as its standard input."""

    def run(given, *arguments, **options):
        sent = given if isinstance(given, bytes) else json.dumps(given).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(sent)))
        return semmem(*arguments, **options)

    return run
