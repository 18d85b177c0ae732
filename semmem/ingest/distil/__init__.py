"""The optional extraction of further facts by a chat model."""
