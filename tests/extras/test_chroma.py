import pytest

from semmem import ConfigurationError
from semmem_backends.chroma import ChromaEmbedded
from tests.index_contract import IndexContract


class TestEmbeddedChroma(IndexContract):
    @pytest.fixture
    def backend(self):
        return ChromaEmbedded()


def test_quantization_on_chroma_points_to_qdrant(open_memory, store):
    with pytest.raises(ConfigurationError, match="use qdrant"):
        open_memory(backend="chroma", quantization="int8")
    assert not store.exists()
