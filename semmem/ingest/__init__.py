"""The way in. `pipeline` turns content into facts, and `write` stores them."""
