"""Benchmarks. Each is run as `python -m benchmarks.NAME`; docs/benchmarks.md has the methods."""
