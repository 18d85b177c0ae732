"""LangChain and LangGraph."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import is_dataclass, replace
from functools import wraps
from typing import Any, TypeAlias

from semmem import limits
from semmem.errors import InputError, needs_extra
from semmem.ingest.readers.content import as_text
from semmem.integrations.bridge import PREFIX, Bridge
from semmem.memory import AgentMemory

with needs_extra("langchain", "The LangChain adapter"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.documents import Document
    from langchain_core.messages import ToolMessage
    from langchain_core.tools import StructuredTool, Tool
    from langgraph.types import Command

__all__ = ["MemoryMiddleware"]

_Outcome: TypeAlias = ToolMessage | Command[Any]


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Gives an agent the memory's `tools`, and offloads the results of those not in `skip`."""

    def __init__(
        self,
        memory: AgentMemory,
        *,
        prefix: str = PREFIX,
        budget: int = limits.BUDGET,
        digest_budget: int = limits.BUDGET,
        skip: Collection[str] = (),
    ) -> None:
        self._bridge = Bridge(memory, prefix, budget, digest_budget, skip)
        self.tools = [
            StructuredTool.from_function(function, parse_docstring=True)
            for function in self._bridge.tools.functions
        ]

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Outcome]
    ) -> _Outcome:
        if not self._offloads(request):
            return handler(request)
        return self._offloaded(request, handler(_answering_in_json(request)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        if not self._offloads(request):
            return await handler(request)
        outcome = await handler(_answering_in_json(request))
        return await asyncio.to_thread(self._offloaded, request, outcome)

    def _offloads(self, request: ToolCallRequest) -> bool:
        goes_to_the_user = request.tool is not None and request.tool.return_direct
        return not goes_to_the_user and self._bridge.offloads(request.tool_call["name"])

    def _offloaded(self, request: ToolCallRequest, outcome: _Outcome) -> _Outcome:
        if isinstance(outcome, ToolMessage):
            return self._digested(request, outcome)
        update = outcome.update if isinstance(outcome, Command) else None
        if not isinstance(update, dict) or not isinstance(update.get("messages"), list):
            return outcome
        messages = [
            self._digested(request, each) if isinstance(each, ToolMessage) else each
            for each in update["messages"]
        ]
        return replace(outcome, update=update | {"messages": messages})

    def _digested(self, request: ToolCallRequest, message: ToolMessage) -> ToolMessage:
        call = request.tool_call
        if message.status == "error" or message.tool_call_id != call["id"]:
            return message
        blocks = [message.content] if isinstance(message.content, str) else message.content
        texts = [text for block in blocks if (text := _text_of(block)) is not None]
        digest = self._bridge.digest(call["name"], call["args"], "\n\n".join(texts))
        if digest is None:
            return message
        others = [block for block in blocks if _text_of(block) is None]
        content = [{"type": "text", "text": digest}, *others] if others else digest
        return message.model_copy(update={"content": content})


def _answering_in_json(request: ToolCallRequest) -> ToolCallRequest:
    """Make the tool return objects as JSON. LangChain would use `repr`, which escapes newlines."""
    tool: Any = request.tool
    if not isinstance(tool, StructuredTool | Tool) or tool.response_format != "content":
        return request
    function, coroutine = tool.func, tool.coroutine
    wrapped: dict[str, object] = {}
    if function:
        wrapped["func"] = wraps(function)(lambda *a, **k: _as_json(function(*a, **k)))
    if coroutine:

        async def awaited(*args: Any, **kwargs: Any) -> object:
            return _as_json(await coroutine(*args, **kwargs))

        wrapped["coroutine"] = wraps(coroutine)(awaited)
    return request.override(tool=tool.model_copy(update=wrapped))


def _as_json(result: object) -> object:
    items = result if isinstance(result, list) else [result]
    has_objects = any(is_dataclass(item) or hasattr(item, "model_dump") for item in items)
    if not has_objects or any(isinstance(item, ToolMessage | Command) for item in items):
        return result
    plain = [_search_result(item) if isinstance(item, Document) else item for item in items]
    try:
        return as_text(plain if isinstance(result, list) else plain[0])
    except InputError:
        return result  # it has no JSON form, so its `repr` is stored


def _search_result(document: Document) -> dict[str, Any]:
    details = dict(document.metadata)
    return {"url": details.pop("source", None), **details, "content": document.page_content}


def _text_of(block: str | dict[Any, Any]) -> str | None:
    if isinstance(block, str):
        return block
    return block.get("text") if block.get("type") == "text" else None
