import pytest

from semmem_backends.qdrant_embedded import QdrantEmbedded
from tests.backends.contract import IndexContract


class TestEmbeddedQdrant(IndexContract):
    @pytest.fixture
    def backend(self):
        return QdrantEmbedded()
