"""MCP Apps: tools whose results a host draws in a view, which `_meta.ui` names."""

from collections.abc import Callable

from mcp import types
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from semmem.context.interception import Json

EXTENSION: Json = {EXTENSION_ID: {"mimeTypes": [APP_MIME_TYPE]}}
# The first servers with views name them under this key.
_FLAT_KEY = "ui/resourceUri"


def has_a_view(tool: types.Tool) -> bool:
    return bool(_ui(tool)) or _FLAT_KEY in (tool.meta or {})


def is_for_the_model(tool: types.Tool) -> bool:
    """Other tools are for a view alone, which a host without views would not know."""
    visibility = _ui(tool).get("visibility")
    return not visibility or "model" in visibility


def meta_with_uris(tool: types.Tool, offered: Callable[[str], str]) -> Json | None:
    """The tool's `_meta`, with its view under the URI that the gateway offers it by."""
    meta, ui = dict(tool.meta or {}), dict(_ui(tool))
    for holder, key in ((ui, "resourceUri"), (meta, _FLAT_KEY)):
        if isinstance(holder.get(key), str):
            holder[key] = offered(holder[key])
    if ui:
        meta["ui"] = ui
    return meta or None


def _ui(tool: types.Tool) -> Json:
    ui = (tool.meta or {}).get("ui")
    return ui if isinstance(ui, dict) else {}
