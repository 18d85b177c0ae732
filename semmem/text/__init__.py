"""Pure functions on words, sentences, numbers, dates and secrets."""
