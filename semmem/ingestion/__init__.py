"""From content to records: formats, clean text, facts, duplicates, vectors."""
