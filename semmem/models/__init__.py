"""Embedders, rerankers, chat models, token counts and prices."""
