"""Counting tokens exactly, with vocabularies that are installed and never downloaded."""

import math
import os
import re
import threading
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from semmem.checks import storable
from semmem.errors import ConfigurationError

if TYPE_CHECKING:
    from splintr import AnyTokenizer

Tokenizer: TypeAlias = Callable[[str], int]

# Each encoding's models, as tiktoken lists them. Later generations are taken to keep the newest.
_MODELS = {
    "cl100k_base": r"gpt-(4|3\.?5)($|[-:])|(davinci|babbage)-002|text-embedding-(3|ada-002)",
    "o200k_base": r"(chat)?gpt-(4o|4\.\d|[5-9]|oss)|o\d($|[-:])|codex-",
}
# Claude's tokenizer is not public; published comparisons put it at up to 1.6 times o200k_base.
_CLAUDE_MARGIN = 1.6


def resolve_tokenizer(tokenizer: str | Tokenizer | None) -> Tokenizer:
    """The token counter for an encoding or model name. Its vocabulary loads on first use."""
    if callable(tokenizer):
        return tokenizer
    encoding, margin = _encoding_for(tokenizer)

    def count(text: str) -> int:
        return math.ceil(margin * len(_vocabulary(encoding).encode_ordinary(storable(text))))

    return count


def start_loading() -> None:
    """Have another core load the default vocabulary, for a short command that is about to count."""
    # Most of it is built for the first unknown word, and only a batch lets other threads run.
    encode_batch = _vocabulary(_encoding_for(None)[0]).encode_batch
    threading.Thread(target=encode_batch, args=[["xqzjkw"]]).start()


def _encoding_for(tokenizer: str | None) -> tuple[str, float]:
    """An encoding, and what to multiply its counts by."""
    name = str(tokenizer or os.environ.get("SEMMEM_TOKENIZER") or "o200k_base")
    if re.search(r"^anthropic:|\bclaude", name):
        return "o200k_base", _CLAUDE_MARGIN
    model = re.sub(r"^(openai[:/])?(ft:)?", "", name)
    for encoding, models in _MODELS.items():
        if name == encoding or re.match(models, model):
            return encoding, 1
    raise ConfigurationError(
        f"Unknown tokenizer {name!r}; use o200k_base, cl100k_base, a function, "
        "or the name of a current OpenAI or Claude model."
    )


def longest_prefix(text: str, fits: Callable[[str], bool]) -> int:
    """The length of the longest prefix of `text` that fits. Long texts are not scanned in full."""
    low, high = 0, 256
    while high < len(text) and fits(text[:high]):
        low, high = high, high * 2
    if high >= len(text) and fits(text):
        return len(text)
    longer = range(low + 1, min(high, len(text)))
    return low + bisect_left(longer, True, key=lambda size: not fits(text[:size]))


def within(text: str, budget: int, count: Tokenizer) -> bool:
    """Whether `text` fits, without counting all of a text that is far too long."""
    head = text[: 40 * budget + 1000]
    return count(head) <= budget and (len(head) == len(text) or count(text) <= budget)


@cache
def _vocabulary(encoding: str) -> "AnyTokenizer":
    from splintr import Tokenizer

    return Tokenizer.from_pretrained(encoding)
