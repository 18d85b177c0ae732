"""`semmem serve`: the memory over HTTP, for any language."""
