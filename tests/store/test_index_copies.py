"""Each process has its own copy of the embedded index, which goes when the process has ended."""

import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE, Popen

import numpy as np
import pytest

from semmem.store.ids import Namespace, partition
from semmem.store.index import slots
from semmem.store.index.slots import Slot
from semmem.store.store import Store
from tests.support import LIGHTHOUSE, ConstantEmbedder

HOLD = """
import sys
from semmem.store.store import Store
Store(sys.argv[1], None, None, "constant").local_index.catch_up()
print(flush=True)
sys.stdin.read()"""


@pytest.fixture
def start(open_memory, store):
    """Opens the store as another process would, with an index of its own."""
    with open_memory(embedder=ConstantEmbedder()) as memory:
        memory.ingest(LIGHTHOUSE)
        memory.flush()

    def start_():
        opened = Store(str(store), None, None, "constant")
        opened.local_index.catch_up()
        return opened

    return start_


def copies(store):
    return sorted(path for path in store.glob("index/*/*") if path.is_dir())


def found_by(opened):
    everything = [partition(Namespace("default").id, closed=False)]
    return len(opened.local_index.search(np.ones(8, np.float32), 50, everything, None))


def test_one_copy_is_left_when_all_have_ended_and_the_next_process_uses_it(start, store, caplog):
    running = [start() for _ in range(4)]
    while running:
        assert len(copies(store)) == len(running)
        assert found_by(running[-1]) == 6
        running.pop(0).close()
    (left,) = copies(store)
    following = start()
    assert copies(store) == [left]
    following.close()
    assert caplog.text == ""


def test_the_copy_of_a_killed_process_goes(start, store):
    first = start()
    own = copies(store)
    with Popen([sys.executable, "-c", HOLD, store], stdin=PIPE, stdout=PIPE) as child:
        child.stdout.readline()
        child.kill()
    assert len(copies(store)) == 2
    first.close()
    assert copies(store) == own


def test_one_spare_stays_beside_a_running_process_if_it_is_slow_to_build(start, store, monkeypatch):
    monkeypatch.setattr(slots, "_SLOW_TO_BUILD", 6)
    server, *commands = (start() for _ in range(4))
    for command in commands:
        command.close()
    assert len(copies(store)) == 2
    server.close()
    assert len(copies(store)) == 1


def test_a_sweep_never_takes_the_slot_of_a_process_that_is_starting(tmp_path):
    def come_and_go(_):
        slot = Slot.claim(tmp_path)
        (place := slot.new_place()).mkdir()
        Slot.sweep(tmp_path)
        assert place.is_dir()
        slot.release()
        Slot.sweep(tmp_path)
        return int(slot.folder.name)

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(come_and_go, range(60))) < 4
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["0"]
