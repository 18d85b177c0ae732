"""The default budget, and the largest inputs that semmem accepts, each far above real use."""

# In tokens, for a digest.
BUDGET = 500

SOURCE_BYTES = 64_000_000
UNPACKED_BYTES = 200_000_000
FACTS_PER_SOURCE = 2_000_000
FACT_CHARACTERS = 10_000
QUERY_CHARACTERS = 10_000
NAME_CHARACTERS = 2_000
METADATA_CHARACTERS = 64_000
JSON_DEPTH = 100
PDF_PAGES = 5_000
