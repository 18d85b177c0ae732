"""The record types that the public API returns, which `__init__.pyi` lists.

Each loads on first use, since a dataclass is slow to build and a short command needs few.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
