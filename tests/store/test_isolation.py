"""One failure stays one failure, and shows."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from semmem import AgentMemory, ModelError
from semmem_backends import IndexFailedError
from tests.support import BAKERY, LIGHTHOUSE, CountingEmbedder, survey

pytestmark = pytest.mark.both_record_stores


class Choosy(CountingEmbedder):
    """Fails on any text about poison, and hangs on any about tar until it is released."""

    def __init__(self):
        super().__init__()
        self.stuck, self.released = threading.Event(), threading.Event()

    def embed(self, texts):
        if any("poison" in text for text in texts):
            raise RuntimeError("cannot embed that")
        if any(" tar " in text for text in texts):
            self.stuck.set()
            assert self.released.wait(120)
        return super().embed(texts)


@pytest.fixture
def embedder():
    choosy = Choosy()
    yield choosy
    choosy.released.set()


@pytest.fixture
def soon(embedder):
    """Runs a call that must not wait for the hung embedder."""
    with ThreadPoolExecutor() as pool:
        yield lambda call, *arguments: pool.submit(call, *arguments).result(30)
        embedder.released.set()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_job_that_always_fails_holds_up_no_other(open_memory):
    ours, theirs = open_memory(), open_memory(namespace="theirs")
    for memory, topic in ((ours, "poison"), (ours, "auk"), (theirs, "tern")):
        memory.offload(survey(topic, 30), source=topic)
    eventually(lambda: (ours.stats().pending, theirs.stats().pending) == (1, 0))
    ours.ingest(BAKERY)
    with pytest.raises(ModelError, match="cannot embed that"):
        ours.flush()
    assert ours.search("auk")[0].similarity is not None


def test_work_left_by_an_earlier_process_gets_past_a_failing_job(open_memory, embedder):
    embedder.failure = RuntimeError("not now")
    for namespace, topic in (("first", "poison"), ("second", "auk")):
        with open_memory(namespace=namespace) as memory:
            memory.offload(survey(topic, 30))
    embedder.failure = None
    open_memory(namespace="idle")
    eventually(lambda: any("auk" in text for text in embedder.embedded))


def test_a_hung_embedder_holds_up_no_other_namespace(open_memory, embedder, soon):
    ours, theirs = open_memory(), open_memory(namespace="theirs")
    ours.offload(survey("tar", 30))
    assert embedder.stuck.wait(30)
    assert soon(theirs.ingest, BAKERY).pending == 0
    theirs.offload(survey("auk", 30))
    eventually(lambda: theirs.stats().pending == 0)


def test_a_store_that_is_slow_to_close_holds_up_no_other(open_memory, embedder, soon, tmp_path):
    memory = open_memory()
    memory.offload(survey("tar", 30))
    assert embedder.stuck.wait(30)
    closing = threading.Thread(target=memory.close)
    closing.start()
    time.sleep(0.2)
    assert soon(open_memory, tmp_path / "other").ingest(BAKERY).stored == 3
    assert closing.is_alive()
    embedder.released.set()
    closing.join()


def test_a_search_says_that_embedding_is_pending(memory, embedder):
    memory.ingest(BAKERY, source="bread")
    memory.offload(f"Hurricanes wreck piers.\n\n{survey('tar', 30)}")
    notice = "[semmem: partial search, by keyword alone: 1 source(s) await embedding]"
    memory.thread("t").add("user", "cyclone")
    unembedded = memory.recall("cyclone")
    assert unembedded.weak and unembedded.text.endswith(notice)
    assert memory.tools().call("search", {"query": "yeast"}).endswith(notice)
    assert notice in memory.thread("t").render().text
    assert "partial" not in memory.recall("yeast", where={"source": "bread"}).text
    embedder.released.set()
    memory.flush()
    assert "partial" not in memory.recall("cyclone").text


class Unreachable:
    name, embedded, quantizations = "custom+http://127.0.0.1", False, ("none",)

    def open(self, *_):
        raise IndexFailedError("connection refused")

    drop = open


def test_a_search_says_that_the_index_is_away(open_memory):
    memory = open_memory(backend=Unreachable())
    memory.ingest(LIGHTHOUSE)
    for query in ("cyclone", "whale oil"):
        assert (
            "partial search, by keyword alone: the vector index is away"
            in memory.recall(query).text
        )


def test_each_memory_uses_the_embedder_object_that_it_was_given(open_memory, embedder):
    first, other = open_memory(), CountingEmbedder()
    second = open_memory(embedder=other, namespace="second")
    first.ingest(BAKERY)
    second.ingest(LIGHTHOUSE)
    assert (len(embedder.embedded), len(other.embedded)) == (3, 6)


def test_an_embedder_of_your_own_can_be_given_after_the_store_was_opened_without(store):
    own = CountingEmbedder()
    own.name = "own"
    AgentMemory(store, embedder=own).close()
    with AgentMemory(store), AgentMemory(store, embedder=own) as second:
        assert second.ingest(BAKERY).pending == 0
