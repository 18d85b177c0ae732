"""Adapters for agent frameworks, each with an extra of its name, and the coding agents' hook."""
