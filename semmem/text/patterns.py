"""Patterns that are compiled on first use. A short command needs few of the package's hundreds."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)  # later calls go straight to it
        return method


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but call its own methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
