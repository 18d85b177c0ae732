import sys
from pathlib import Path

import numpy as np
import pytest
import qdrant_edge as edge

from semmem_backends import page_cache
from semmem_backends.qdrant_embedded import _config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux evicts them")


@pytest.fixture
def folder(tmp_path):
    """The engine's own files, so that a change in its layout is noticed."""
    shard = edge.EdgeShard.create(str(tmp_path), _config(8, "4bit"))
    vectors = np.random.default_rng(0).normal(size=(1_000, 8)).tolist()
    shard.update(edge.UpdateOperation.upsert_points([edge.Point(*p) for p in enumerate(vectors)]))
    shard.optimize()
    shard.close()
    return tmp_path


def mapped_in(folder):
    return [
        line for line in Path("/proc/self/maps").read_text().splitlines() if f"{folder}/" in line
    ]


def test_the_vectors_are_mapped_only_while_held(folder, monkeypatch):
    monkeypatch.setattr(page_cache, "_LEAST_BYTES", 0)
    with page_cache.held(folder):
        assert any("vector_storage" in line for line in mapped_in(folder))
    assert not mapped_in(folder)


def test_a_small_index_is_not_read(folder):
    with page_cache.held(folder):
        assert not mapped_in(folder)
