"""The vector index, kept in step with the records by replaying their change log."""
