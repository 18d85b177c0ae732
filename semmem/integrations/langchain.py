"""LangChain and LangGraph."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any, TypeAlias

from semmem.errors import needs_extra
from semmem.history.offloading import DIGEST_BUDGET
from semmem.integrations.bridge import PREFIX, REPLY_BUDGET, Bridge
from semmem.memory import AgentMemory

with needs_extra("langchain", "The LangChain adapter"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.messages import ToolMessage
    from langchain_core.tools import StructuredTool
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
        budget: int = REPLY_BUDGET,
        digest_budget: int = DIGEST_BUDGET,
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
        return self._offloaded(request, handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Outcome]]
    ) -> _Outcome:
        return await asyncio.to_thread(self._offloaded, request, await handler(request))

    def _offloaded(self, request: ToolCallRequest, outcome: _Outcome) -> _Outcome:
        if request.tool and request.tool.return_direct:
            return outcome  # it goes to the user, and not to the model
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


def _text_of(block: str | dict[Any, Any]) -> str | None:
    if isinstance(block, str):
        return block
    return block.get("text") if block.get("type") == "text" else None
