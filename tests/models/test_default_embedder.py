import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from semmem import ModelError
from semmem.models.embedders import minilm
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


def test_its_runtime_keeps_no_record_of_use(tmp_path):
    from huggingface_hub.constants import HF_HOME

    assert_a_new_process_embeds_alike(HF_HOME=HF_HOME, HOME=tmp_path, XDG_CACHE_HOME=tmp_path)
    assert [*tmp_path.iterdir()] == []


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache that has the model, and nothing made from it."""
    MiniLM().embed_query(TEXT)
    (tmp_path / "snapshots").symlink_to(minilm.cache_folder() / "snapshots")
    monkeypatch.setattr(minilm, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(minilm, "_session", minilm._session.__wrapped__)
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
