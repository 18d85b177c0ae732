import os
import sys
from contextlib import closing

import pytest

from semmem_backends import read_ahead
from semmem_backends.qdrant_embedded import QdrantEmbedded
from tests.index_contract import SIZE, IndexContract, points, unit_vectors


class TestEmbeddedQdrant(IndexContract):
    @pytest.fixture
    def backend(self):
        return QdrantEmbedded()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked to read ahead")
class TestReadingAhead:
    @pytest.fixture
    def asked(self, monkeypatch):
        """What each request to the system covers."""
        covered, advise = [], os.posix_fadvise

        def record(file, offset, length, advice):
            advise(file, offset, length, advice)
            covered.append(os.pread(file, length, offset))

        monkeypatch.setattr(os, "posix_fadvise", record)
        return covered

    def test_searching_a_reopened_index_brings_back_its_vectors(self, tmp_path, asked):
        vectors = unit_vectors(2000)
        with closing(QdrantEmbedded().open(str(tmp_path), SIZE, "4bit")) as index:
            index.upsert(points(vectors))
            index.flush()
        with closing(QdrantEmbedded().open(str(tmp_path), SIZE, "4bit")) as index:
            assert not asked
            index.search(vectors[0], 5, ["a"])
        covered = b"".join(asked)
        assert all(vector.tobytes() in covered for vector in vectors)

    def test_a_step_asks_for_only_a_part(self, tmp_path, asked):
        content = unit_vectors(20_000).tobytes()
        (tmp_path / "vectors").write_bytes(content)
        steps = read_ahead.read_ahead([tmp_path / "vectors"])
        next(steps)
        assert 0 < len(b"".join(asked)) < len(content)
        list(steps)
        assert b"".join(asked) == content

    def test_a_large_index_is_left_on_disk(self, tmp_path, asked, monkeypatch):
        monkeypatch.setattr(read_ahead, "_MOST_BYTES", 100_000)
        (tmp_path / "vectors").write_bytes(unit_vectors(2000).tobytes())
        list(read_ahead.read_ahead([tmp_path / "vectors"]))
        assert not asked
