"""Calling a wrapped server's tool, and seeing it through if the server runs it as a task."""

import logging
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import anyio
from mcp import Client, MCPError, Method, types
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp.shared.dispatcher import ProgressFnT
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import RootModel

from semmem.context.interception import Json
from semmem.servers.gateway import views

_log = logging.getLogger("semmem")

_TASKS = "io.modelcontextprotocol/tasks"
_POLL_MILLISECONDS = 1000
_CANCEL_SECONDS = 2


@dataclass(frozen=True)
class Call:
    tool: types.Tool
    arguments: Json | None
    meta: Any
    report: ProgressFnT
    host_shows_views: bool

    async def send(self, client: Client) -> types.CallToolResult:
        _CALL.set(self)
        name = self.tool.name
        return await client.call_tool(name, self.arguments, None, self.report, meta=self.meta)


# The SDK gives middleware only the message, but runs it in the caller's task.
_CALL: ContextVar[Call] = ContextVar("call")


async def completing_calls(message: MCPMessage[ClientSession], send: SendNext) -> Json:
    """Middleware that gives a call's final result. The SDK has no tasks of its own."""
    if message.method != "tools/call":
        return await send(message)
    call, session = _CALL.get(), message.context
    if session.protocol_version in MODERN_PROTOCOL_VERSIONS:
        result = await _send_with_extensions(call, message, send)
        task = result if result.get("resultType") == "task" else None
    elif call.tool.execution and call.tool.execution.task_support == "required":
        result = await send(replace(message, params={**message.params, "task": {}}))
        task = result.get("task")
    else:
        result, task = await send(message), None
    if task:
        result = {"resultType": "complete"} | await _result_of(task, session, call.report)
    # Some servers send structured content alone.
    return {"content": []} | result


async def _send_with_extensions(call: Call, message: MCPMessage, send: SendNext) -> Json:
    """From protocol 2026-07-28 each request says what its client can do."""

    def declaring(extensions: Json) -> MCPMessage:
        key = types.CLIENT_CAPABILITIES_META_KEY
        return message.with_meta({key: message.meta[key] | {"extensions": extensions}})

    extensions = views.EXTENSION if call.host_shows_views else {}
    try:
        return await send(declaring(extensions))
    except MCPError as error:
        if error.code != types.MISSING_REQUIRED_CLIENT_CAPABILITY or _TASKS not in str(error.data):
            raise
    return await send(declaring(extensions | {_TASKS: {}}))


async def _result_of(task: Json, session: ClientSession, report: ProgressFnT) -> Json:
    """Wait for a task. Each answer that it is still working counts as progress."""
    named = types.GetTaskRequestParams.model_validate({"taskId": task.get("taskId")})

    async def ask(verb: str) -> Json:
        method = Method(f"tasks/{verb}", type(named), RootModel[Json], name_param="taskId")
        return (await session.request(method, named)).root

    polls = 0
    try:
        while (task := await ask("get")).get("status") == "working":
            polls += 1
            await report(polls, None, task.get("statusMessage"))
            pause = task.get("pollIntervalMs") or task.get("pollInterval") or _POLL_MILLISECONDS
            await anyio.sleep(pause / 1000)
        if session.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return await ask("result")
    finally:
        if task.get("status") in ("working", "input_required"):
            with anyio.move_on_after(_CANCEL_SECONDS, shield=True):
                try:
                    await ask("cancel")
                except MCPError as error:
                    _log.warning("The task %s was not cancelled: %s", named.task_id, error)
    if isinstance(result := task.get("result"), dict):
        return result
    if task.get("error"):
        raise MCPError.from_error_data(types.ErrorData.model_validate(task["error"]))
    raise MCPError(types.INTERNAL_ERROR, f"The task has no result; it is {task.get('status')}.")
