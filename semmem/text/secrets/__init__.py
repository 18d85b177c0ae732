"""Finding keys, tokens, passwords and card numbers: by their own shape, or by where they stand."""
