"""Keeping a memory true over time."""
