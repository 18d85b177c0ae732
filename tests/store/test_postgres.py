"""What only a shared store does. The tests marked both_record_stores cover the rest."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import pytest

from semmem import AgentMemory, StoreError
from semmem.store.db.postgres import Postgres
from semmem.store.ids import fingerprint
from tests.provider import Provider
from tests.support import ROOT, free_port, records, running, survey, texts

pytestmark = pytest.mark.extras

WORKER = """
import logging, sys
from semmem import AgentMemory

logging.basicConfig(stream=sys.stdout, format="warning: %(message).200s")
url, backend, name = sys.argv[1:]
with AgentMemory(url, backend=backend) as memory:
    for stage in sys.stdin:
        for number in range(8):
            text = f"Worker {name} tagged heron {name}{stage.strip()}{number}."
            memory.remember(text)
            assert memory.search(text, k=1)[0].text == text
        print("done", flush=True)
"""


def test_four_workers_lose_nothing_while_the_index_is_killed(postgres, tmp_path):
    import chromadb

    port = free_port()
    backend = f"chroma+http://127.0.0.1:{port}"
    chroma = [Path(sys.executable).with_name("chroma"), "run", "--path", tmp_path / "chroma"]
    chroma += ["--host", "127.0.0.1", "--port", str(port)]

    def stage(name):
        """Has every worker write and search, and gives the warnings of each."""
        for worker in workers:
            print(name, file=worker.stdin, flush=True)
        said = []
        for worker in workers:
            said.append("")
            while (line := worker.stdout.readline()) != "done\n":
                assert line, "a worker failed"
                said[-1] += line
        return said

    with ExitStack() as processes:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
        with running(chroma, port) as server:
            commands = ([sys.executable, "-c", WORKER, postgres, backend, n] for n in "abcd")
            workers = [processes.enter_context(subprocess.Popen(c, **pipes)) for c in commands]
            assert stage("before") == [""] * 4
            server.kill()
        assert all("keywords alone" in said for said in stage("during"))
        with running(chroma, port), AgentMemory(postgres) as memory:
            stage("after")
            memory.flush()
            assert len(set(texts(memory.search("wading bird", k=200)))) == 4 * 3 * 8
            (collection,) = chromadb.HttpClient("127.0.0.1", port).list_collections()
            assert collection.count() == 4 * 3 * 8


def test_concurrent_writers_number_their_changes_without_a_gap(postgres, open_memory):
    # Another spelling of the URL gets its own connections, as another machine would.
    memories = [open_memory(f"{postgres}&application_name=w{n}") for n in range(4)]
    writers = [
        threading.Thread(target=lambda m=m, n=n: [m.remember(f"Note {n}-{i}.") for i in range(10)])
        for n, m in enumerate(memories)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert sorted(row[0] for row in records(postgres)["changes"]) == [*range(1, 41)]
    assert all(len(memory.search("memo", k=100)) == 40 for memory in memories)


def test_two_workers_never_pay_for_one_extraction_twice(postgres, open_memory):
    provider = Provider()
    memories = [
        open_memory(f"{postgres}&application_name=w{n}", extractor=provider.model("openai:gpt-5"))
        for n in range(2)
    ]
    for topic in "ABCDEF":
        for number, memory in enumerate(memories):
            memory.offload(survey(topic, 20), source=f"{topic}{number}")
    for memory in memories:
        memory.flush()
    assert len(provider.asked("extraction")) == 6


def test_a_dropped_connection_is_replaced(postgres, open_memory):
    if postgres.startswith(os.environ.get("SEMMEM_TEST_PGBOUNCER_URL", "no pooler")):
        pytest.skip("a pooler's server connections are shared with the tests that run beside this")
    memory = open_memory(f"{postgres}&application_name=doomed")
    memory.remember("Ravens cache food.")
    memory.flush()
    other = Postgres(postgres)
    with other.read() as sql:
        ended = sql.all(
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE application_name = 'doomed'"""
        )
    other.close()
    assert ended
    assert texts(memory.search("birds")) == ["Ravens cache food."]


@pytest.mark.parametrize(
    "url",
    ["postgresql://me:hunter%402@127.0.0.1:{}/db", "postgres://127.0.0.1:{}?password=hunter2"],
)
def test_an_error_never_shows_the_password(url):
    with pytest.raises(StoreError, match=r"127\.0\.0\.1") as error:
        AgentMemory(url.format(free_port()))
    assert "hunter" not in str(error.value)
    assert error.value.__cause__ is None


def test_two_stores_behind_pgbouncer_each_see_only_their_own(postgres, open_memory):
    if not (pooler := os.environ.get("SEMMEM_TEST_PGBOUNCER_URL")):
        pytest.skip("SEMMEM_TEST_PGBOUNCER_URL is not set")
    schema = postgres.rpartition("=")[2]
    memories = {name: open_memory(f"{pooler}?schema={schema}{name}") for name in ("", "_other")}
    for number in range(8):
        for name, memory in memories.items():
            memory.remember(f"Note {number} of store{name}.")
    memories[""].erase(fact=memories[""].search("Note 7")[0])
    found = {name: {t[10:] for t in texts(m.search("note", k=99))} for name, m in memories.items()}
    assert found == {"": {"store."}, "_other": {"store_other."}}
    for memory in memories.values():
        memory.close()
    with psycopg.connect(pooler) as session:
        assert schema not in session.execute("SHOW search_path").fetchone()[0]
        session.execute(f"DROP SCHEMA {schema}_other CASCADE")


def test_many_threads_share_a_few_connections(postgres, open_memory):
    name = postgres.rpartition("=")[2]
    memory, together = open_memory(f"{postgres}&application_name={name}"), threading.Barrier(120)

    def work(number):
        together.wait(60)
        with memory._scope.read() as sql:
            sql.all("SELECT pg_sleep(0.1)")
        return memory.thread(f"t{number}").add("user", "Hello.").number

    with ThreadPoolExecutor(120) as pool:
        assert [*pool.map(work, range(120))] == [1] * 120
    with memory._scope.read() as sql:
        held = sql.value("SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = ?", name)
    assert held <= 14


def test_a_job_keeps_its_lock_past_the_servers_limit_on_idle_transactions(postgres, open_memory):
    if postgres.startswith(os.environ.get("SEMMEM_TEST_PGBOUNCER_URL", "no pooler")):
        pytest.skip("a pooler takes no settings in the URL")
    rival = open_memory(postgres)
    rival.remember("Ravens cache food.")
    rival.flush()
    strict = Postgres(f"{postgres}&options=-c%20idle_in_transaction_session_timeout%3D200")
    with closing(strict), strict.lock("reindex"):
        time.sleep(0.6)
        with pytest.raises(StoreError, match="Another process is reindexing"):
            rival.reindex(quantization="int8")


def test_a_job_whose_lock_is_cut_stops_and_changes_nothing(postgres, open_memory):
    if postgres.startswith(os.environ.get("SEMMEM_TEST_PGBOUNCER_URL", "no pooler")):
        pytest.skip("a pooler's server connections are shared with the tests that run beside this")
    name = postgres.rpartition("=")[2]
    memory = open_memory(f"{postgres}&application_name={name}")
    memory.remember("Ravens cache food.")
    memory.flush()

    def cut(*_):
        with psycopg.connect(postgres.rpartition("schema=")[0][:-1], autocommit=True) as admin:
            admin.execute(
                """SELECT pg_terminate_backend(pid, 5000) FROM pg_locks
                JOIN pg_stat_activity USING (pid) WHERE application_name = %s AND objid = %s""",
                (name, fingerprint(name, "reindex") % 2**32),
            )

    with pytest.raises(StoreError, match="held its lock"):
        memory.reindex(quantization="int8", progress=cut)
    assert memory.stats().quantization == "4bit"
    assert texts(memory.search("birds")) == ["Ravens cache food."]
    memory.reindex(quantization="int8")
    assert memory.stats().quantization == "int8"
