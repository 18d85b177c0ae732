"""Semantic memory for research agents: cited evidence within a token budget."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
        NamespaceInfo,
        Page,
        Quote,
        Receipt,
        SourceInfo,
        Stats,
        Sync,
        ThreadInfo,
        ThreadPrompt,
    )
    from semmem.research.fetcher import Fetcher
    from semmem.research.report import Report
    from semmem.research.researcher import Researcher
    from semmem.research.sources import WebSearch
    from semmem.runtime.scope import Weights
    from semmem.text.policy import Policy
    from semmem.threads.thread import Thread

__version__ = "0.2.0"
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
    "NamespaceInfo",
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
    "SourceInfo",
    "Stats",
    "StoreError",
    "Sync",
    "Thread",
    "ThreadInfo",
    "ThreadPrompt",
    "Tools",
    "WebSearch",
    "Weights",
]

# Names load on first use, so that `semmem hook` can look at a small result and leave at once.
# These are searched in order, the quickest to import first.
_HOMES = (
    *("errors", "records", "text.policy", "models.prices", "models.chat", "models.rerankers"),
    *("models.embedders.protocol", "models.embedders.openai"),
    *("models.embedders.sentence_transformers", "runtime.scope", "memory"),
    *("context.tools", "threads.thread"),
    *("research.fetcher", "research.sources", "research.report", "research.researcher"),
)

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> object:
        if name in __all__:
            homes = (import_module(f"semmem.{home}") for home in _HOMES)
            globals()[name] = next(getattr(home, name) for home in homes if hasattr(home, name))
            return globals()[name]
        if not name.startswith("_") and name.isidentifier() and find_spec(f"semmem.{name}"):
            return import_module(f"semmem.{name}")
        raise AttributeError(f"module 'semmem' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
