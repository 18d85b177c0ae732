"""A coding agent's `PostToolUse` event: which results to digest, and the reply that does it."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semmem.context.interception import Budgets, Digester, Json, Text, with_digests
from semmem.errors import InputError

if TYPE_CHECKING:
    from semmem.ingest.session import Session

# The fields to digest in each built-in tool's result. Any other tool, such as Read, is left alone.
_FIELDS = {
    "Bash": ("stdout", "stderr"),
    "PowerShell": ("stdout", "stderr"),
    "Grep": ("content",),
    "WebFetch": ("result",),
}
_RUNS_SEMMEM = re.compile(
    r"(?:^|[\s/|;&(])semmem['\"]?\s+(?:search|recall|read|run|offload|overview)\b"
)


def reply_to(payload: bytes, budgets: Budgets, session: Callable[[], Session]) -> Json | None:
    """The reply that replaces the event's result with a digest, or `None` to leave it.

    Args:
        session: Opens the store.
    """
    event = _event(payload)
    tool, response = event["tool_name"], event.get("tool_response")
    arguments = event["tool_input"] if isinstance(event.get("tool_input"), dict) else {}
    is_mcp = tool.startswith("mcp__")
    name = tool.split("__", 2)[-1] if is_mcp else tool
    budget = budgets.of_call(arguments, name, tool)
    # Codex, whose events have a `turn_id`, lets a hook replace only an MCP tool's result.
    is_fixed = not is_mcp and "turn_id" in event
    if budget is None or is_fixed or _is_our_own(tool, arguments):
        return None
    if is_mcp:
        field = "updatedMCPToolOutput"
        changed = _mcp_result(response, budget, Digester(session, name, arguments))
    else:
        field = "updatedToolOutput"
        digester = Digester(session, name, arguments, "tool" if tool == "WebFetch" else "command")
        changed = _built_in_result(response, budget, digester)
    if changed == response:
        return None
    return {"hookSpecificOutput": {"hookEventName": "PostToolUse", field: changed}}


def _event(payload: bytes) -> Json:
    try:
        event = json.loads(payload.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"Standard input is not the JSON of a hook's event: {error}.") from error
    if not isinstance(event, dict) or not isinstance(event.get("tool_name"), str):
        raise InputError("The event has no tool_name; use this as a PostToolUse hook.")
    if event.get("hook_event_name", "PostToolUse") != "PostToolUse":
        raise InputError("The event is not PostToolUse; use this as a PostToolUse hook.")
    return event


def _is_our_own(tool: str, arguments: Json) -> bool:
    if tool.startswith("mcp__"):
        # The gateway has already digested its tools' results, or was told to exempt them.
        return "semmem" in tool.split("__")[1]
    return bool(_RUNS_SEMMEM.search(str(arguments.get("command", ""))))


def _mcp_result(response: Any, budget: int, digester: Digester) -> Any:
    """Hosts give an MCP result whole, as its list of blocks, or as text."""
    if isinstance(response, str):
        return digester.shown([Text(response)], budget)[0]
    if isinstance(response, list) and all(isinstance(block, dict) for block in response):
        return with_digests({"content": response}, None, budget, digester)["content"]
    if isinstance(response, dict) and isinstance(response.get("content"), list):
        return with_digests(response, None, budget, digester)
    return response


def _built_in_result(response: Any, budget: int, digester: Digester) -> Any:
    """The result in its own shape, since the host ignores a reply in any other."""
    fields = _FIELDS.get(digester.tool)
    if fields and isinstance(response, str):
        return _built_in_result({fields[0]: response}, budget, digester)[fields[0]]
    if not fields or not isinstance(response, dict) or response.get("isImage"):
        return response
    if response.get("interrupted"):
        budget = sys.maxsize  # it passes whole
    texts = {key: text for key in fields if isinstance(text := response.get(key), str)}
    if saved := response.get("persistedOutputPath"):  # the host has cut a long output short
        texts["stdout"] = Path(saved).read_bytes().decode(errors="replace")
    if digester.tool == "WebFetch":
        texts = {key: _as_an_answer(text) for key, text in texts.items()}
    shown = zip(texts, digester.shown([*map(Text, texts.values())], budget), strict=True)
    digests = {key: text for key, text in shown if text != texts[key]}
    if "stdout" in digests:  # or the host would present the digest as a preview of its file
        response = {key: value for key, value in response.items() if "persisted" not in key}
    return response | digests


def _as_an_answer(text: str) -> str:
    """A model's answer in JSON is stored as code, or each URL in it would be cited as a page."""
    return f"```json\n{text}\n```" if re.match(r'\s*(?:\[\s*)?\{\s*"', text) else text
