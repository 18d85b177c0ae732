"""Reading all that a wrapped server lists. One faulty item does not cost the others."""

import logging
from typing import Any, Literal

from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp.types.methods import validate_server_result
from mcp.types.version import LATEST_HANDSHAKE_VERSION, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from semmem.context.interception import Json

_log = logging.getLogger("semmem")

Listing = Literal["tools", "prompts", "resources", "resource_templates"]
# The field that holds the items of each method's result.
_FIELDS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


async def list_all(client: Client, listing: Listing) -> list[Any]:
    capability = "resources" if listing == "resource_templates" else listing
    found: list[Any] = []
    cursors: list[str | None] = [None] if getattr(client.server_capabilities, capability) else []
    for cursor in cursors:
        try:
            page = await getattr(client, f"list_{listing}")(cursor=cursor)
        except MCPError as error:
            # Many servers have no templates, and some end a list with a cursor that they refuse.
            if error.code == types.METHOD_NOT_FOUND or (
                cursor == "" and error.code == types.INVALID_PARAMS
            ):
                break
            raise
        found += getattr(page, listing)
        if page.next_cursor not in cursors:  # an empty cursor is one like any other
            cursors.append(page.next_cursor)
    return found


async def mending_lists(message: MCPMessage, send: SendNext) -> Json:
    """Middleware, since the SDK refuses a whole page for one item that breaks the schema."""
    page = await send(message)
    if not (field := _FIELDS.get(message.method)):
        return page
    kept = []
    for listed in page.get(field) or ():
        item = checked = listed
        if field == "tools" and isinstance(listed, dict):
            item = checked = _mended(listed)
            schema = listed.get("outputSchema")
            if not isinstance(schema, dict) or schema.get("type") != "object":
                # Only protocol 2026-07-28 has output schemas of other types.
                checked = item | {"outputSchema": None}
                if message.context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                    item = checked
        try:
            # By the stricter version, which the host may speak.
            validate_server_result(message.method, LATEST_HANDSHAKE_VERSION, {field: [checked]})
        except ValidationError as error:
            _log.warning("One of a server's %s is left out: %.100r: %s", field, listed, error)
        else:
            kept.append(item)
    return page | {field: kept}


def _mended(tool: Json) -> Json:
    """Arguments are always an object, which servers say with `{}`, `[]` or no schema at all."""
    schema = tool.get("inputSchema") or {}
    if not isinstance(schema, dict):
        return tool
    stated = {key: value for key, value in schema.items() if value is not None}
    if stated.get("properties") == []:
        stated["properties"] = {}
    return tool | {"inputSchema": {"type": "object"} | stated}
