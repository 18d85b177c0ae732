"""Stored conversations, and rendering them as prompts."""
