"""Quantization and HNSW settings shared by embedded Qdrant and Qdrant servers."""

# The datatype that holds each setting's vectors; the first is the default. An index keeps no
# originals, since the caller rescores. Below 4 bits there is no datatype, so searches scan
# smaller codes that are made from the 4-bit ones.
DATATYPES = {
    "4bit": "Turbo4",
    "none": "Float32",
    "int8": "Turbo8",
    "2bit": "Turbo4",
    "1bit": "Turbo4",
}
# Candidates that those smaller codes propose for each result, for the 4-bit ones to put in order.
OVERSAMPLING = {"2bit": 2.0, "1bit": 5.0}

# HNSW m, ef_construct and ef. Queries lie far from the stored vectors, which lowers recall,
# so the search is much wider than Qdrant's default.
GRAPH_LINKS = 24
GRAPH_BUILD_BEAM = 128
GRAPH_SEARCH_BEAM = 768
