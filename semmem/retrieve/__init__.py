"""Retrieval: `search` finds candidates, scores them, and packs the best into a budget."""
