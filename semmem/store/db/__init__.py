"""The SQL engines, and the schema that they share."""
