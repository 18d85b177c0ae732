"""Wrapping a tool, sync or async, so that its results are offloaded."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from semmem.errors import InputError
from semmem.runtime.worker import in_thread

Offload = Callable[..., str]


def offloading(tool: Callable[..., Any], offload: Offload) -> Callable[..., Any]:
    if not callable(tool) or inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise InputError("offloaded wraps a function that returns its result in one piece.")
    signature = inspect.signature(tool)
    defaults = {
        p.name: p.default for p in signature.parameters.values() if p.default is not p.empty
    }
    name = getattr(tool, "__name__", type(tool).__name__)

    def digest(result: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        given = {**signature.bind(*args, **kwargs).arguments, **kwargs}
        return offload(name, given, result, defaults=defaults)

    def call(*args: Any, **kwargs: Any) -> str:
        return digest(tool(*args, **kwargs), args, kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> str:
        return await in_thread(digest)(await tool(*args, **kwargs), args, kwargs)

    is_async = any(map(inspect.iscoroutinefunction, (tool, type(tool).__call__)))
    wrapper: Any = functools.wraps(tool)(call_async if is_async else call)
    # Frameworks build a tool's schema from its signature, so declare the new return type.
    wrapper.__signature__ = signature.replace(return_annotation=str)
    wrapper.__annotations__ = {**wrapper.__annotations__, "return": str}
    return wrapper  # type: ignore[no-any-return]
