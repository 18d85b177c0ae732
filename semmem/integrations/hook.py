"""A coding agent's `PostToolUse` event: which results to digest, and the reply that does it."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from semmem.context.interception import (
    BYTES_A_TOKEN,
    Budgets,
    Json,
    Shorten,
    Shorteners,
    about,
    with_digests,
)
from semmem.errors import InputError

# The fields to digest in each built-in tool's result. Any other tool, such as Read, is left alone.
_FIELDS = {
    "Bash": ("stdout", "stderr"),
    "PowerShell": ("stdout", "stderr"),
    "Grep": ("content",),
    "WebFetch": ("result",),
}
_RUNS_SEMMEM = re.compile(
    r"(?:^|[\s/|;&(])semmem['\"]?\s+(?:search|recall|read|offload|overview)\b"
)


def reply_to(
    payload: bytes, budgets: Budgets, shortener: Callable[[str, Json], Shorten]
) -> Json | None:
    """The reply that replaces the event's result with a digest, or `None` to leave it.

    Args:
        shortener: Given a tool's name and arguments, opens the store to digest its result.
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

    def shorten(uri: str | None, text: str, tokens: int) -> str:
        if len(text.encode(errors="replace")) <= BYTES_A_TOKEN * tokens:
            return text  # without opening the store
        return shortener(name, about(uri, arguments))(text, tokens)

    if is_mcp:
        field = "updatedMCPToolOutput"
        changed = _mcp_result(response, budget, lambda uri: partial(shorten, uri))
    else:
        field = "updatedToolOutput"
        changed = _built_in_result(tool, response, budget, partial(shorten, None))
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


def _mcp_result(response: Any, budget: int, shorteners: Shorteners) -> Any:
    """Hosts give an MCP result whole, as its list of blocks, or as text."""
    if isinstance(response, str):
        return shorteners(None)(response, budget)
    if isinstance(response, list) and all(isinstance(block, dict) for block in response):
        return with_digests({"content": response}, None, budget, shorteners)["content"]
    if isinstance(response, dict) and isinstance(response.get("content"), list):
        return with_digests(response, None, budget, shorteners)
    return response


def _built_in_result(tool: str, response: Any, budget: int, shorten: Shorten) -> Any:
    """The result in its own shape, since the host ignores a reply in any other."""
    if tool not in _FIELDS:
        return response
    if tool == "WebFetch":
        shorten = partial(_as_an_answer, shorten)
    if isinstance(response, str):
        return shorten(response, budget)
    if not isinstance(response, dict) or response.get("isImage") or response.get("interrupted"):
        return response
    if saved := response.get("persistedOutputPath"):
        # The host has cut a long output short, and would present the digest as its preview.
        response = {key: value for key, value in response.items() if "persisted" not in key}
        response["stdout"] = Path(saved).read_text("utf-8", "replace")
    texts = {key: text for key in _FIELDS[tool] if isinstance(text := response.get(key), str)}
    digests = {key: shorten(text, budget) for key, text in texts.items()}
    return response | digests


def _as_an_answer(shorten: Shorten, text: str, budget: int) -> str:
    """A model's answer in JSON is stored as code, or each URL in it would be cited as a page."""
    is_json = re.match(r'\s*(?:\[\s*)?\{\s*"', text)
    stored = f"```json\n{text}\n```" if is_json else text
    digest = shorten(stored, budget)
    return text if digest == stored else digest
