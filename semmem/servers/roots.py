"""The project that an MCP client is working in, from its roots."""

import logging
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server import ServerRequestContext

from semmem.runtime import projects

_log = logging.getLogger("semmem")

_WAIT_SECONDS = 2


async def project_in_roots(context: ServerRequestContext[Any]) -> str | None:
    """`None` unless they are all in one project. They may change, so each call asks."""
    session = context.session
    if not (session.client_capabilities and session.client_capabilities.roots):
        return None
    if not session.can_send_request:  # as from protocol 2026-07-28, or over plain HTTP
        return None
    try:
        with anyio.fail_after(_WAIT_SECONDS):
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
    except (MCPError, TimeoutError, ValueError) as error:
        _log.warning("The client did not give its roots, which name its project: %r", error)
        return None
    folders = (url2pathname(urlsplit(str(root.uri)).path) for root in answer.roots)
    found = {projects.if_telling(projects.project_at(folder)) for folder in folders if folder}
    found.discard(None)
    return found.pop() if len(found) == 1 else None
