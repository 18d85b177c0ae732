"""Semantic memory for research agents: cited evidence within a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING

from semmem.context.tools import Tools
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
from semmem.memory import AgentMemory
from semmem.models.chat import ChatModel
from semmem.models.embedders.openai import OpenAIEmbedder
from semmem.models.embedders.protocol import Embedder
from semmem.models.embedders.sentence_transformers import SentenceTransformerEmbedder
from semmem.models.prices import Price
from semmem.models.rerankers import Reranker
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
from semmem.runtime.scope import Weights
from semmem.text.policy import Policy
from semmem.threads.thread import Thread

if TYPE_CHECKING:
    from semmem.research.fetcher import Fetcher
    from semmem.research.report import Report
    from semmem.research.researcher import Researcher
    from semmem.research.sources import WebSearch

# Loaded on first use, so that a search does not wait for the networking modules.
_RESEARCH = {
    "Fetcher": "fetcher",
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
