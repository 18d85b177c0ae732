"""Semantic memory for research agents: cited evidence within a token budget."""

from semmem.errors import (
    BudgetError,
    ConfigurationError,
    InputError,
    ModelError,
    NotFoundError,
    SemmemError,
    StoreError,
)
from semmem.memory import AgentMemory
from semmem.models.embedders import Embedder
from semmem.models.sentence_transformer import SentenceTransformerEmbedder
from semmem.records import Context, Fact, Hit, Page, Quote, Receipt, Stats
from semmem.scope import Weights
from semmem.tools import Tools

__all__ = [
    "AgentMemory",
    "BudgetError",
    "ConfigurationError",
    "Context",
    "Embedder",
    "Fact",
    "Hit",
    "InputError",
    "ModelError",
    "NotFoundError",
    "Page",
    "Quote",
    "Receipt",
    "SemmemError",
    "SentenceTransformerEmbedder",
    "Stats",
    "StoreError",
    "Tools",
    "Weights",
]
