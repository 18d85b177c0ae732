"""Semantic memory for research agents: cited evidence within a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING

from semmem.errors import (
    BudgetError,
    ConfigurationError,
    CostError,
    InputError,
    ModelError,
    NotFoundError,
    PolicyError,
    SemmemError,
    StoreError,
)
from semmem.history.threads import Thread
from semmem.memory import AgentMemory
from semmem.models.chat import ChatModel
from semmem.models.embedders import Embedder
from semmem.models.openai_embedder import OpenAIEmbedder
from semmem.models.prices import Price
from semmem.models.rerankers import Reranker
from semmem.models.sentence_transformer import SentenceTransformerEmbedder
from semmem.policy import Policy
from semmem.records import (
    Bill,
    BillLine,
    Consolidation,
    Context,
    Diagnosis,
    Erasure,
    Fact,
    Hit,
    Message,
    Page,
    Quote,
    Receipt,
    Stats,
    ThreadInfo,
    ThreadPrompt,
)
from semmem.scope import Weights
from semmem.tools import Tools

if TYPE_CHECKING:
    from semmem.research.fetching import Fetcher
    from semmem.research.report import Report
    from semmem.research.researcher import Researcher
    from semmem.research.sources import WebSearch

# Loaded on first use, so that a search does not wait for the networking modules.
_RESEARCH = {
    "Fetcher": "fetching",
    "Report": "report",
    "Researcher": "researcher",
    "WebSearch": "sources",
}

__all__ = [
    "AgentMemory",
    "Bill",
    "BillLine",
    "BudgetError",
    "ChatModel",
    "ConfigurationError",
    "Consolidation",
    "Context",
    "CostError",
    "Diagnosis",
    "Embedder",
    "Erasure",
    "Fact",
    "Fetcher",
    "Hit",
    "InputError",
    "Message",
    "ModelError",
    "NotFoundError",
    "OpenAIEmbedder",
    "Page",
    "Policy",
    "PolicyError",
    "Price",
    "Quote",
    "Receipt",
    "Report",
    "Reranker",
    "Researcher",
    "SemmemError",
    "SentenceTransformerEmbedder",
    "Stats",
    "StoreError",
    "Thread",
    "ThreadInfo",
    "ThreadPrompt",
    "Tools",
    "WebSearch",
    "Weights",
]


def __getattr__(name: str) -> object:
    if name not in _RESEARCH:
        raise AttributeError(f"module 'semmem' has no attribute {name!r}")
    return getattr(import_module(f"semmem.research.{_RESEARCH[name]}"), name)
