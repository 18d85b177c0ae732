"""A debug line and an OpenTelemetry span for each piece of work. They hold counts, never text."""

import functools
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any, ParamSpec, TypeVar

_log = logging.getLogger("semmem")
_P = ParamSpec("_P")
_T = TypeVar("_T")


@contextmanager
def span(name: str) -> Iterator[dict[str, Any]]:
    """Yields a dict for the span's attributes."""
    attributes: dict[str, Any] = {}
    started = time.perf_counter()
    with _opentelemetry_span(f"semmem.{name}", attributes):
        try:
            yield attributes
        except Exception as error:
            attributes["error.type"] = type(error).__name__  # its message may quote the input
            raise
        finally:
            _log.debug("%s: %.1f ms %s", name, 1000 * (time.perf_counter() - started), attributes)


def traced(call: Callable[_P, _T]) -> Callable[_P, _T]:
    @functools.wraps(call)
    def in_span(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        with span(call.__name__) as attributes:
            result = call(*args, **kwargs)
            attributes |= {f"semmem.{name}": count for name, count in _counts(result)}
            return result

    return in_span


def _counts(result: object) -> Iterator[tuple[str, int]]:
    parts = [("count", result)]
    if is_dataclass(result):
        parts = [(field.name, getattr(result, field.name)) for field in fields(result)]
    for name, value in parts:
        if isinstance(value, list | tuple):
            yield name, len(value)
        elif isinstance(value, int) and not isinstance(value, bool):
            yield name, int(value)


@contextmanager
def _opentelemetry_span(name: str, attributes: dict[str, Any]) -> Iterator[None]:
    # Use OpenTelemetry only if the program has already imported it, to avoid the import cost.
    trace: Any = sys.modules.get("opentelemetry.trace")
    if not hasattr(trace, "get_tracer"):
        yield
        return
    with trace.get_tracer("semmem").start_as_current_span(
        name, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield
        finally:
            current.set_attributes(attributes)
            if "error.type" in attributes:
                current.set_status(trace.StatusCode.ERROR)
