"""Ingestion: `pipeline` turns content into facts, and `write` stores them."""
