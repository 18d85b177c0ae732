"""The OpenAI Agents SDK."""

import asyncio
import json
from collections.abc import Collection
from copy import copy
from typing import Any, TypeVar

from semmem import limits
from semmem.context.formats.message import is_program, parse_arguments
from semmem.errors import InputError, needs_extra
from semmem.ingest.readers.content import as_text
from semmem.integrations.bridge import PREFIX, Bridge
from semmem.memory import AgentMemory

with needs_extra("openai-agents", "The OpenAI Agents adapter"):
    import agents

__all__ = ["offloading", "with_memory"]

_Context = TypeVar("_Context")


def with_memory(
    agent: agents.Agent[_Context],
    memory: AgentMemory,
    *,
    prefix: str = PREFIX,
    budget: int = limits.BUDGET,
    digest_budget: int = limits.BUDGET,
    skip: Collection[str] = (),
) -> agents.Agent[_Context]:
    """A copy of `agent` with the memory's tools, whose function tools' results are offloaded."""
    bridge = Bridge(memory, prefix, budget, digest_budget, skip)
    if taken := [tool.name for tool in agent.tools if tool.name in bridge.tools]:
        raise InputError(f"The agent already has {taken[0]}; add it once, or give another prefix.")
    own = [_guarded(tool, _guardrail(bridge)) for tool in agent.tools]
    added = [_memory_tool(bridge, schema) for schema in bridge.tools.schemas("responses")]
    return agent.clone(tools=[*own, *added])


def offloading(
    memory: AgentMemory, *, digest_budget: int = limits.BUDGET, skip: Collection[str] = ()
) -> agents.ToolOutputGuardrail[Any]:
    """A guardrail that offloads results, for the `tool_output_guardrails` of an MCP server."""
    return _guardrail(Bridge(memory, PREFIX, limits.BUDGET, digest_budget, skip))


def _memory_tool(bridge: Bridge, schema: dict[str, Any]) -> agents.FunctionTool:
    async def call(_: object, arguments: str) -> str:
        return await bridge.tools.acall(schema["name"], arguments)

    return agents.FunctionTool(schema["name"], schema["description"], schema["parameters"], call)


def _guarded(tool: agents.Tool, guardrail: agents.ToolOutputGuardrail[Any]) -> agents.Tool:
    if not isinstance(tool, agents.FunctionTool) or tool.output_json_schema:
        return tool
    # Ours runs last: the tool's guardrails see the full result, and what they block is not stored.
    guarded = copy(tool)
    guarded.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), guardrail]
    return guarded


def _guardrail(bridge: Bridge) -> agents.ToolOutputGuardrail[Any]:
    async def offload(data: agents.ToolOutputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
        tool, text, digest = data.context.tool_name, _text_of(data.output), None
        caller = getattr(data.context.tool_call, "caller", None)
        is_for_the_model = not is_program(caller) and not _ends_the_run(data.agent, tool)
        if text is not None and is_for_the_model:
            arguments = parse_arguments(data.context.tool_arguments)
            digest = await asyncio.to_thread(bridge.digest, tool, arguments, text)
        verdict = agents.ToolGuardrailFunctionOutput
        return verdict.allow() if digest is None else verdict.reject_content(digest)

    return agents.ToolOutputGuardrail(offload, "semmem")


def _ends_the_run(agent: agents.Agent[Any], tool: str) -> bool:
    """Whether the tool's result may be the run's final output, which the model never sees."""
    behaviour = agent.tool_use_behavior
    if isinstance(behaviour, dict):
        return tool in behaviour["stop_at_tool_names"]
    return behaviour != "run_llm_again"


def _text_of(output: object) -> str | None:
    """The output as text, or `None` if it has an image or a file: a guardrail returns only text."""
    try:
        text = as_text(output)
    except InputError:
        return str(output)  # as the SDK would show it
    data: Any = text if isinstance(output, str) else json.loads(text)
    parts = data if isinstance(data, list) else [data]
    kinds = [part.get("type") if isinstance(part, dict) else None for part in parts]
    if not parts or not all(kind in ("text", "image", "file") for kind in kinds):
        return text
    is_text = all(part.keys() == {"type", "text"} for part in parts)
    return "\n\n".join(str(part["text"]) for part in parts) if is_text else None
