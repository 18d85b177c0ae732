"""Semantic memory for research agents: cited evidence within a token budget."""

from importlib import import_module
from importlib.util import find_spec

import lazy_loader

__version__ = "0.2.0"

# The names in `__init__.pyi` load on first use, so that `semmem hook` can leave at once.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name.isidentifier() and not name.startswith("_") and find_spec(f"semmem.{name}"):
        return import_module(f"semmem.{name}")  # as in `semmem.errors.InputError`
    return _public(name)
