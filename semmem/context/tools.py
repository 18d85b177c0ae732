"""`Tools`: the tools as each API lists them, and as a model calls them."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Literal, get_args, get_type_hints

from semmem import checks, present
from semmem.context.places import Places
from semmem.context.tool_arguments import checked, describe
from semmem.context.tool_definitions import (
    SMALLEST_BUDGET,
    Memory,
    define,
    define_ingest,
    define_ingest_from,
    told,
)
from semmem.errors import BudgetError, InputError
from semmem.ingest.session import Session
from semmem.present import Notice, Say
from semmem.runtime.worker import in_thread

Api = Literal["openai", "responses", "anthropic"]

# The tools that change nothing.
READING = ("search", "read", "query")

_BUDGETS_AT_MOST = 8


class Tools:
    """A model's tools, from `AgentMemory.tools`. `functions` holds them as plain functions.

    A bad call gets a reply that tells the model how to fix it. `StoreError` and `ModelError` are
    raised, since the model can do nothing about them.
    """

    def __init__(
        self,
        memory: Memory,
        session: Session,
        prefix: str,
        budget: int,
        max_budget: int | None = None,
        *,
        with_ingest: bool = False,
        places: Places | None = None,
    ) -> None:
        if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z0-9_-]{0,40}", prefix):
            raise InputError("prefix may hold up to 40 letters, digits, _ and -.")
        self._session = session
        self._budget = checks.number(budget, "budget", SMALLEST_BUDGET)
        most = _BUDGETS_AT_MOST * budget if max_budget is None else max_budget
        definitions = define(memory, session, budget, checks.number(most, "max_budget", budget))
        if with_ingest:
            definitions.append(define_ingest(session))
        if places:
            definitions.append(define_ingest_from(session, places, budget))
        if session.scope.store.is_read_only:
            definitions = [tool for tool in definitions if tool.__name__ in READING]
        self._tools = {prefix + tool.__name__: tool for tool in definitions}
        self.functions: list[Callable[..., str]] = [
            self._as_function(name, tool) for name, tool in self._tools.items()
        ]

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def schemas(self, api: Api = "openai") -> list[Any]:
        """Strict definitions for Chat Completions ("openai"), Responses or Anthropic Messages."""
        if api not in get_args(Api):
            raise InputError(f"Unknown API {api!r}; use one of {', '.join(get_args(Api))}.")
        schemas: list[Any] = []
        for name, tool in self._tools.items():
            description, parameters = describe(tool)
            named = {"name": name, "description": description, "strict": True}
            if api == "anthropic":
                schemas.append({**named, "input_schema": parameters})
            elif api == "responses":
                schemas.append({"type": "function", **named, "parameters": parameters})
            else:
                function = {**named, "parameters": parameters}
                schemas.append({"type": "function", "function": function})
        return schemas

    def call(self, name: str, arguments: str | Mapping[str, Any] | None) -> str:
        """Run the tool `name` and return its reply. `arguments` is a dict, or JSON text."""
        try:
            if not isinstance(name, str) or name not in self._tools:
                raise InputError(f"There is no such tool; use one of {', '.join(self._tools)}.")
            tool = self._tools[name]
            return tool(**checked(name, tool, arguments))
        except (InputError, BudgetError) as error:
            return told(self._session, self._budget, Say.ERROR, str(error))

    async def acall(self, name: str, arguments: str | Mapping[str, Any] | None) -> str:
        """`call`, on a thread."""
        return await in_thread(self.call)(name, arguments)

    def _as_function(self, name: str, tool: Callable[..., str]) -> Callable[..., str]:
        @wraps(tool)
        def function(*args: Any, **kwargs: Any) -> str:
            names = inspect.signature(tool).parameters
            return self.call(name, dict(zip(names, args, strict=False)) | kwargs)

        function.__name__ = function.__qualname__ = name
        function.__annotations__ = get_type_hints(tool)
        return function


def is_error(reply: str) -> bool:
    notice = present.parse(reply)[0]
    return isinstance(notice, Notice) and notice.values(Say.ERROR) is not None
