"""The SQL record store, and the vector index that is derived from it."""
