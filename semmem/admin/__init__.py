"""Looking after a whole store: doctor, backup, export, reindex, statistics and sizing."""
