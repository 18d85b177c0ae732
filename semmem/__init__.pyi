# The public names. `__init__.py` reads this file, so a name is added here alone.
from .context.tools import Tools as Tools
from .errors import BudgetError as BudgetError
from .errors import ConfigurationError as ConfigurationError
from .errors import CostError as CostError
from .errors import InputError as InputError
from .errors import ModelError as ModelError
from .errors import NotFoundError as NotFoundError
from .errors import PolicyError as PolicyError
from .errors import SemmemError as SemmemError
from .errors import StoreError as StoreError
from .memory import AgentMemory as AgentMemory
from .models.chat import ChatModel as ChatModel
from .models.embedders.openai import OpenAIEmbedder as OpenAIEmbedder
from .models.embedders.protocol import Embedder as Embedder
from .models.embedders.sentence_transformers import (
    SentenceTransformerEmbedder as SentenceTransformerEmbedder,
)
from .models.prices import Price as Price
from .models.rerankers import Reranker as Reranker
from .records import Bill as Bill
from .records import BillLine as BillLine
from .records import Consolidation as Consolidation
from .records import Context as Context
from .records import Diagnosis as Diagnosis
from .records import Erasure as Erasure
from .records import Fact as Fact
from .records import Hit as Hit
from .records import Message as Message
from .records import NamespaceInfo as NamespaceInfo
from .records import Page as Page
from .records import Quote as Quote
from .records import Receipt as Receipt
from .records import Rows as Rows
from .records import SourceInfo as SourceInfo
from .records import Stats as Stats
from .records import Sync as Sync
from .records import ThreadInfo as ThreadInfo
from .records import ThreadPrompt as ThreadPrompt
from .research.fetcher import Fetcher as Fetcher
from .research.report import Report as Report
from .research.researcher import Researcher as Researcher
from .research.sources import WebSearch as WebSearch
from .runtime.scope import Weights as Weights
from .text.policy import Policy as Policy
from .threads.thread import Thread as Thread

__version__: str
