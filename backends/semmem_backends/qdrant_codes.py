"""How Qdrant's quantized codes are searched, embedded or on a server."""

# How many times more candidates the codes pick than are wanted, before the original vectors
# rescore them. Coarser codes need more. The default comes first.
OVERSAMPLING = {"4bit": 2.0, "none": 1.0, "int8": 2.0, "2bit": 4.0, "1bit": 10.0}

# HNSW settings. Queries lie far from the stored vectors, which lowers the graph's recall.
# With the engine's usual 16 links, it takes twice the beam to keep recall@10 at 0.99.
GRAPH_LINKS = 32
GRAPH_BUILD_BEAM = 200
GRAPH_SEARCH_BEAM = 768
