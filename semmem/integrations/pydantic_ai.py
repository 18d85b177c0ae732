"""Pydantic AI."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from semmem import limits
from semmem.errors import needs_extra
from semmem.integrations.bridge import PREFIX, Bridge
from semmem.memory import AgentMemory

with needs_extra("pydantic-ai", "The Pydantic AI adapter"):
    from pydantic_ai import FunctionToolset, RunContext, ToolDefinition
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import ToolCallPart, ToolReturn, ToolReturnPart

__all__ = ["MemoryCapability"]


class MemoryCapability(AbstractCapability[Any]):
    """Gives an agent the memory's tools, and offloads the results of those not in `skip`."""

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

    @classmethod
    def get_serialization_name(cls) -> None:
        """Opt out of agent specs, since an open memory cannot be serialized."""

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(self._bridge.tools.functions)

    async def after_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        result: Any,
    ) -> Any:
        if tool_def.tool_kind:
            return result  # the framework reads the results of its own tools
        value = result.return_value if isinstance(result, ToolReturn) else result
        part = ToolReturnPart(call.tool_name, value)
        digest = await asyncio.to_thread(
            self._bridge.digest, call.tool_name, call.args_as_dict(), part.model_response_str()
        )
        if digest is None:
            return result
        shown = [digest, *part.files] if part.files else digest
        return replace(result, return_value=shown) if isinstance(result, ToolReturn) else shown
