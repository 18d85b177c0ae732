"""Destroying a fact, a source or a namespace, with all that came from it or copies it."""
