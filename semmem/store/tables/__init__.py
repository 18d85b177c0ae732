"""The queries. Each table is changed by one module only."""
