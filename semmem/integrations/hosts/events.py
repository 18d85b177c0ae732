"""Each host's event after a tool call, as a `Call`, and the reply that replaces its result."""

import json
import mmap
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from semmem.context.interception import Json
from semmem.errors import InputError
from semmem.text.patterns import lazy

# The fields to digest in each of Claude Code's own tools. Any other, such as Read, is left alone.
_FIELDS = {
    "Bash": ("stdout", "stderr"),
    "PowerShell": ("stdout", "stderr"),
    "Grep": ("content",),
    "WebFetch": ("result",),
}
_OWN_TOOLS = ("search", "read", "query")

_CLAUDE_FAILURE = lazy(r"Exit code (\d+)\n?(.*)", re.DOTALL)
_CLAUDE_CUT = lazy(r"^\.\.\. \[\d+ characters truncated\] \.\.\.$", re.MULTILINE)
_COPILOT_SHELL = lazy(r"(.*?)(\n?<shellId: \S+ completed with exit code (\d+)>)", re.DOTALL)
_COPILOT_SAVED = lazy(
    r"Output too large to read at once \(.*?\)\. Saved to: (.+-copilot-tool-output-[\w-]+\.txt)\n"
)
_GEMINI_TEXT = lazy(r"<untrusted_context[^>\n]*>\n(.*)\n</untrusted_context>", re.DOTALL)
_GEMINI_SHELL = lazy(
    r"Output: (.*?)((?:\nExit Code: (\d+))?(?:\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?"
    r"(?:\nProcess Group PGID: \d+)?)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Call:
    """A finished call. `server` is that of an MCP tool, or "" if the host does not name it."""

    tool: str
    arguments: Json
    # The call's texts, or an MCP result.
    result: Any
    # Makes the reply from a changed `result`. Without it, the host's result stays.
    reply: Callable[[Any], Json] | None
    server: str | None = None
    status: int | None = None
    # Whether the model may have no way to follow a digest up.
    stays_whole: bool = False
    # Whether the host has dropped part of a result that cannot be replaced.
    is_cut: bool = False
    # Whether the event gives the shell's folder as the command left it, and not as it found it.
    has_moved: bool = False


def call_in(event: Json) -> Call | None:
    """The call that the event tells of, unless its result is of a kind that is left alone."""
    name = event.get("hook_event_name", "PostToolUse")
    if isinstance(event.get("toolName"), str):
        return _copilot(event)
    if not isinstance(event.get("tool_name"), str):
        raise InputError("The event has no tool_name; `semmem install` sets up the hook.")
    if name == "PostToolUse":
        return _codex(event) if "turn_id" in event else _claude(event)
    readers = {"PostToolUseFailure": _claude_failure, "AfterTool": _gemini, "postToolUse": _cursor}
    if name not in readers:
        raise InputError("The event is not PostToolUse or its like; `semmem install` sets it up.")
    return readers[name](event)


def folder_of(event: Json) -> str | None:
    folders = [event.get("cwd"), *(event.get("workspace_roots") or ())]
    return next((each for each in folders if each and isinstance(each, str)), None)


def _claude(event: Json) -> Call | None:
    tool, response = event["tool_name"], event.get("tool_response")
    arguments = _object(event.get("tool_input"))

    def reply(field: str, value: Any) -> Json:
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", field: value}}

    if tool.startswith("mcp__"):
        call = _mcp(tool, arguments, response, lambda new: reply("updatedMCPToolOutput", new))
    else:
        call = _built_in(tool, arguments, response, lambda new: reply("updatedToolOutput", new))
        call = call and replace(call, has_moved=True)
    # A subagent may lack semmem's tools, and only a command shows that it has a shell.
    if call and ("agent_id" in event or "agent_type" in event) and not is_shell(call):
        return replace(call, stays_whole=True)
    return call


def is_shell(call: Call) -> bool:
    return call.server is None and "command" in call.arguments


def _mcp(name: str, arguments: Json, response: Any, reply: Callable[[Any], Json]) -> Call | None:
    """Hosts give an MCP result whole, as its list of blocks, or as text."""
    server, _, tool = name.removeprefix("mcp__").partition("__")
    if isinstance(response, str):
        return Call(tool, arguments, [response], lambda texts: reply(texts[0]), server)
    if isinstance(response, list) and all(isinstance(block, dict) for block in response):
        result = {"content": response}
        return Call(tool, arguments, result, lambda new: reply(new["content"]), server)
    if isinstance(response, dict) and isinstance(response.get("content"), list):
        return Call(tool, arguments, response, reply, server)
    return None


def _built_in(
    tool: str, arguments: Json, response: Any, reply: Callable[[Any], Json]
) -> Call | None:
    """The reply has the result's own shape, since the host ignores any other."""
    if tool in _FIELDS and isinstance(response, str):
        return Call(tool, arguments, [response], lambda texts: reply(texts[0]))
    if tool not in _FIELDS or not isinstance(response, dict):
        return None
    if response.get("isImage") or response.get("interrupted") or response.get("backgroundTaskId"):
        return None
    texts = {key: text for key in _FIELDS[tool] if isinstance(text := response.get(key), str)}
    if saved := response.get("persistedOutputPath"):  # the host has cut a long output short
        texts["stdout"] = _text_in(saved)
    if tool == "WebFetch":
        texts = {key: _as_an_answer(text) for key, text in texts.items()}

    def with_texts(shown: list[str]) -> Json:
        changed = {key: text for key, text in zip(texts, shown, strict=True) if text != texts[key]}
        kept = response
        if "stdout" in changed:  # or the host would present the digest as a preview of its file
            kept = {key: value for key, value in response.items() if "persisted" not in key}
        return reply(kept | changed)

    return Call(tool, arguments, [*texts.values()], with_texts)


def _as_an_answer(text: str) -> str:
    """A model's answer in JSON is fenced, since an answer is read as Markdown."""
    return f"```json\n{text}\n```" if re.match(r'\s*(?:\[\s*)?\{\s*"', text) else text


def _claude_failure(event: Json) -> Call | None:
    """No reply can replace this result, and the event holds only what the model is shown."""
    failure = _CLAUDE_FAILURE.fullmatch(str(event.get("error")))
    if not failure or event.get("is_interrupt") or event["tool_name"] not in _FIELDS:
        return None
    status, text = int(failure[1]), failure[2]
    arguments, is_cut = _object(event.get("tool_input")), bool(_CLAUDE_CUT.search(text))
    return Call(event["tool_name"], arguments, [text], None, status=status, is_cut=is_cut)


def _codex(event: Json) -> Call | None:
    """The reply's text stands for the whole result, with its exit status or any image."""
    tool, response = event["tool_name"], event.get("tool_response")
    arguments = _object(event.get("tool_input"))

    def reply(text: str) -> Json:
        return {"continue": False, "reason": text}

    if tool.startswith("mcp__"):
        response = _object(response)
        blocks = response.get("content") or []
        if not blocks or any(block.get("type") != "text" for block in blocks):
            return None
        opening = "The tool reported an error.\n" if response.get("isError") else ""
        return _mcp(tool, arguments, response, lambda new: reply(opening + _joined(new["content"])))
    if tool != "Bash" or not isinstance(response, str):
        return None
    ended = _in_codex_transcript(event)
    status, text = ended.get("exit_code"), ended.get("aggregated_output")
    if not isinstance(status, int) or not isinstance(text, str):
        return Call(tool, arguments, [response], None)
    opening = f"Process exited with code {status}\nOutput:\n"
    return Call(tool, arguments, [text], lambda texts: reply(opening + texts[0]), status=status)


def _in_codex_transcript(event: Json) -> Json:
    """The record of the command's end. The event lacks its status, and cuts its output shorter."""
    path = Path(event.get("transcript_path") or "")
    if not path.is_file() or not path.stat().st_size:
        return {}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as lines:
        at = lines.rfind(f'"CommandExecution","id":"{event.get("tool_use_id")}"'.encode())
        if at < 0:
            return {}
        lines.seek(lines.rfind(b"\n", 0, at) + 1)
        record = _object(lines.readline().decode(errors="replace"))
    return _object(_object(record.get("payload")).get("item"))


def _copilot(event: Json) -> Call | None:
    name, arguments = event["toolName"], _object(event.get("toolArgs"))
    result = _object(event.get("toolResult"))
    if not isinstance(text := result.get("textResultForLlm"), str):
        return None

    def whole(text: str) -> list[str]:
        saved = _COPILOT_SAVED.match(text)
        return [_text_in(saved[1]) if saved else text]

    def reply(text: str) -> Json:
        return {"modifiedResult": result | {"textResultForLlm": text}}

    if name in ("bash", "powershell") and (ended := _COPILOT_SHELL.fullmatch(text)):
        ending, status = f"\n{ended[2].lstrip()}", int(ended[3])
        return Call(
            name, arguments, whole(ended[1]), lambda new: reply(new[0] + ending), None, status
        )
    if "-" in name:  # as in SERVER-TOOL; its own tools have no hyphen
        server, _, tool = name.rpartition("-")
        return Call(tool, arguments, whole(text), lambda texts: reply(texts[0]), server)
    return None


def _cursor(event: Json) -> Call | None:
    """Only an MCP tool's result can be replaced."""
    kind, _, name = event["tool_name"].partition(":")
    server, _, tool = name.rpartition(":")
    server = event.get("mcp_server_name") or server
    result = _object(event.get("tool_output"))
    if kind != "MCP" or not isinstance(result.get("content"), list):
        return None
    if not server and tool in _OWN_TOOLS:  # it may be semmem's
        return None
    arguments = _object(event.get("tool_input"))
    return Call(tool, arguments, result, lambda new: {"updated_mcp_tool_output": new}, server)


def _gemini(event: Json) -> Call | None:
    """Only a denial replaces a result, and the model is given its reason as an error."""
    arguments, response = _object(event.get("tool_input")), _object(event.get("tool_response"))
    content = response.get("llmContent")
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = [_object(part).get("text") for part in parts]
    if not all(isinstance(text, str) for text in texts):
        return None
    text = "\n\n".join(_unwrapped(str(text)) for text in texts)

    def reply(text: str) -> Json:
        text = text.replace("</untrusted_context>", "&lt;/untrusted_context&gt;")
        opening = "The tool failed." if response.get("error") else "The tool ran, and gave this."
        reason = f"{opening}\n<untrusted_context>\n{text}\n</untrusted_context>"
        return {"decision": "deny", "reason": reason}

    if mcp := _object(event.get("mcp_context")):
        tool, server = str(mcp.get("tool_name")), str(mcp.get("server_name"))
        return Call(tool, arguments, [text], lambda texts: reply(texts[0]), server)
    if event["tool_name"] == "run_shell_command" and (ended := _GEMINI_SHELL.fullmatch(text)):
        ending, status = ended[2], int(ended[3] or 0)
        return Call(
            "shell", arguments, [ended[1]], lambda new: reply(new[0] + ending), None, status
        )
    return None


def _unwrapped(text: str) -> str:
    wrapped = _GEMINI_TEXT.fullmatch(text)
    return wrapped[1] if wrapped else text


def _joined(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks)


def _object(value: Any) -> Json:
    """Some hosts send an object as its JSON. Anything but an object counts as an empty one."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _text_in(path: str) -> str:
    return Path(path).read_bytes().decode(errors="replace")
