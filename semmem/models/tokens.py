"""Token counts. A budget is only as hard as its count."""

from __future__ import annotations

import logging
import math
import os
import re
import threading
from collections.abc import Callable
from typing import TypeAlias

from semmem.background import beside
from semmem.errors import ConfigurationError
from semmem.models.token_estimate import estimate

Tokenizer: TypeAlias = Callable[[str], int]

_log = logging.getLogger("semmem")
_ENCODINGS = ("o200k_base", "cl100k_base")
# Claude's tokenizer is not public; published comparisons put it at up to 1.6 times o200k_base.
_CLAUDE_MARGIN = 1.6
_DOWNLOAD_SECONDS = 10
# tiktoken's pattern overflows its stack on a long enough run of one kind of character.
_LONG_RUN = re.compile(r"(?<!\S)\S{20000,}|(?<!\s)\s{20000,}")

_loaded: dict[str, Tokenizer] = {}
_loading = threading.Lock()


def resolve_tokenizer(tokenizer: str | Tokenizer | None) -> Tokenizer:
    """The counter for an encoding's name, a model's name or "estimate". It loads on first use."""
    if callable(tokenizer):
        return tokenizer
    name = tokenizer or os.environ.get("SEMMEM_TOKENIZER") or "o200k_base"
    if name == "estimate":
        return estimate
    if name in _ENCODINGS:
        return lambda text: _load(name)(text)
    if isinstance(name, str) and re.match(r"anthropic:|claude", name):
        base = resolve_tokenizer(_default_encoding())
        return lambda text: math.ceil(base(text) * _CLAUDE_MARGIN)
    if isinstance(name, str) and re.match(r"openai:|gpt-", name):
        return resolve_tokenizer(_default_encoding())
    raise ConfigurationError(
        f"Unknown tokenizer {name!r}; use o200k_base, cl100k_base, claude, estimate or a function."
    )


def longest_prefix(text: str, fits: Callable[[str], bool]) -> int:
    """The length of a longest start of `text` that fits, in time that grows with that length."""
    low, high = 0, 256
    while high < len(text) and fits(text[:high]):
        low, high = high, high * 2
    if high >= len(text) and fits(text):
        return len(text)
    high = min(high, len(text))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(text[:middle]) else (low, middle)
    return low


def within(text: str, budget: int, count: Tokenizer) -> bool:
    """Whether `text` fits, without counting all of a text that is far too long."""
    head = text[: 40 * budget + 1000]
    return count(head) <= budget and (len(head) == len(text) or count(text) <= budget)


def _default_encoding() -> str:
    return "estimate" if os.environ.get("SEMMEM_TOKENIZER") == "estimate" else "o200k_base"


def _load(name: str) -> Tokenizer:
    if name not in _loaded:
        with _loading:
            if name not in _loaded:
                _loaded[name] = _load_or_estimate(name)
    return _loaded[name]


def _load_or_estimate(name: str) -> Tokenizer:
    import tiktoken

    # tiktoken downloads with no timeout, so the wait happens here and the thread may be left.
    try:
        encoding = beside(lambda: tiktoken.get_encoding(name)).result(_DOWNLOAD_SECONDS)
    except (OSError, ValueError) as error:
        _log.warning(
            "The %s vocabulary could not be downloaded (%s), so tokens are estimated on the high "
            "side. For exact counts, point TIKTOKEN_CACHE_DIR at a copy.",
            name,
            type(error).__name__,
        )
        return estimate

    def count(text: str) -> int:
        if len(text) < 20_000 or not _LONG_RUN.search(text):
            return len(encoding.encode_ordinary(text))
        cuts = range(0, len(text), 10_000)
        return sum(len(encoding.encode_ordinary(text[at : at + 10_000])) + 2 for at in cuts)

    return count
