"""Quantization and HNSW settings shared by embedded Qdrant and Qdrant servers."""

# Candidates fetched per wanted result, before rescoring with the original vectors.
# Coarser quantization needs more. The first entry is the default quantization.
OVERSAMPLING = {"4bit": 2.0, "none": 1.0, "int8": 2.0, "2bit": 4.0, "1bit": 10.0}

# HNSW m, ef_construct and ef. Queries lie far from the stored vectors, which lowers recall:
# with Qdrant's default m=16, ef must be doubled to keep recall@10 at 0.99.
GRAPH_LINKS = 32
GRAPH_BUILD_BEAM = 200
GRAPH_SEARCH_BEAM = 768
