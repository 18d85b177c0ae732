import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from semmem import ModelError
from semmem.models.embedders import cores, fast, minilm
from semmem.models.embedders.minilm import MiniLM

TEXT = "The Varde lighthouse stands on a basalt reef."
TWICE = f"""
import json
from semmem.models.embedders.minilm import MiniLM
print(json.dumps([MiniLM().embed_query({TEXT!r}).tolist() for _ in range(2)]))
"""


def assert_a_new_process_embeds_alike(**variables):
    inherited = {name: v for name, v in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    printed = subprocess.check_output([sys.executable, "-c", TWICE], env=environment)
    assert np.allclose(json.loads(printed), MiniLM().embed_query(TEXT), atol=1e-5)


def test_a_vector_does_not_depend_on_the_texts_beside_it():
    others = ["12,345 / 9 = 1,371.67", "No.", "The reef is of basalt, and the tower is white."]
    assert (MiniLM().embed([*others, TEXT])[-1] == MiniLM().embed_query(TEXT)).all()


def test_it_embeds_while_the_program_is_ending():
    program = "import atexit\nfrom semmem.models.embedders.minilm import MiniLM\n"
    program += "atexit.register(lambda: print(len(MiniLM().embed(['A reef.', 'A tower.']))))"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"2"


def test_its_runtime_keeps_no_record_of_use(tmp_path):
    from huggingface_hub.constants import HF_HOME

    assert_a_new_process_embeds_alike(HF_HOME=HF_HOME, HOME=tmp_path, XDG_CACHE_HOME=tmp_path)
    assert [*tmp_path.iterdir()] == []


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache that has the model, and nothing made from it."""
    MiniLM().embed_query(TEXT)
    (tmp_path / "snapshots").symlink_to(minilm.MODEL.folder / "snapshots")
    monkeypatch.setattr(type(minilm.MODEL), "folder", tmp_path)
    monkeypatch.setattr(minilm._encoder, "_session", minilm._int8_session)
    return tmp_path


def test_a_cache_with_no_room_for_the_optimized_copy_embeds_alike(empty_cache, monkeypatch):
    with monkeypatch.context() as patch:
        full = shutil.disk_usage(empty_cache)._replace(free=0)
        patch.setattr(shutil, "disk_usage", lambda _: full)
        without = MiniLM().embed_query(TEXT)
    assert [path.name for path in empty_cache.iterdir()] == ["snapshots"]
    assert np.allclose(MiniLM().embed_query(TEXT), without, atol=1e-6)
    assert len([*empty_cache.iterdir()]) == 2


def test_a_damaged_copy_of_the_model_is_named(empty_cache):
    MiniLM().embed_query(TEXT)
    next(empty_cache.glob("semmem-*/weights")).write_bytes(b"cut short")
    with pytest.raises(ModelError, match=f"delete {empty_cache}"):
        MiniLM().embed_query(TEXT)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_what_is_added_to_the_cache_is_as_readable_as_the_model(empty_cache, monkeypatch):
    empty_cache.chmod(0o755)
    noise = np.random.default_rng(0).random((2_000, minilm.DIMENSIONS), np.float32)
    umask = os.umask(0o077)
    try:
        MiniLM().embed_query(TEXT)
        # The real table takes most of a minute, and its numbers do not matter here.
        monkeypatch.setattr(fast, "_each_token_alone", lambda: noise)
        fast._table.__wrapped__()
    finally:
        os.umask(umask)
    model = minilm.MODEL.file(minilm._INT8)
    table, (folder,) = empty_cache / "semmem-static-1.npy", empty_cache.glob("semmem-int8*")
    assert {file.stat().st_mode for file in (table, *folder.iterdir())} == {model.stat().st_mode}
    assert folder.stat().st_mode == empty_cache.stat().st_mode


ON_ONE_CORE = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
from semmem.models.embedders.minilm import MiniLM
from semmem.models.embedders import minilm
import threading
threads, pooled = set(), minilm.pooled
minilm._encoder._run = lambda *arguments: threads.add(threading.get_ident()) or pooled(*arguments)
MiniLM().embed([f"Reef {number}." for number in range(9)])
print(len({core for id in os.listdir("/proc/self/task") for core in os.sched_getaffinity(int(id))}))
print(len(threads) * minilm._encoder._session().get_session_options().intra_op_num_threads)
"""


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs CPU affinity")
def test_it_keeps_to_the_cores_that_it_was_given():
    assert subprocess.check_output([sys.executable, "-c", ON_ONE_CORE]).split() == [b"1", b"1"]


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/jobs/a", {"jobs/cpu.max": "50000 100000", "jobs/a/cpu.max": "max 100000"}, 1),
        ("4:cpu,cpuacct:/pod", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
        ("4:cpu,cpuacct:/pod", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_it_keeps_to_a_containers_quota(tmp_path, monkeypatch, membership, files, threads):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    assert cores.usable_cores() == threads
