"""Keeping tool results out of a prompt: offload, purge, and the model's own tools."""
