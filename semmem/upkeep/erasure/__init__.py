"""Erasing a fact, a source or a namespace, along with its copies and derived data."""
