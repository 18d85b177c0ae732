"""Conversations on record, and the prompts that they make."""
