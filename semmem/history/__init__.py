"""Keeping tool results out of a prompt, and conversations on record."""
