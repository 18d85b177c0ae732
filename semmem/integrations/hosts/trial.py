"""Whether an installation works: its hook digests a sample, and its server reads that back.

Both run as the host would start them, but on a scratch store.
"""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from semmem import limits
from semmem.errors import ConfigurationError
from semmem.integrations.hosts import commands
from semmem.integrations.hosts.install import (
    NAME,
    Installation,
    server_words,
    shell_line,
)
from semmem.integrations.hosts.table import HOSTS, Host, Json
from semmem.store import location

_SECONDS = 60
_SAMPLE = "\n".join(f"Step {n} of the trial took {n * 7} ms." for n in range(1, 1500))
_RESULT = {"content": [{"type": "text", "text": _SAMPLE}]}
# A call of an MCP tool, as each host tells of it.
_EVENTS: dict[str, Json] = {
    "claude-code": {"tool_name": "mcp__trial__steps", "tool_response": _RESULT["content"]},
    "codex": {"tool_name": "mcp__trial__steps", "tool_response": _RESULT, "turn_id": "1"},
    "copilot-cli": {"toolName": "trial-steps", "toolResult": {"textResultForLlm": _SAMPLE}},
    "cursor": {"tool_name": "MCP:steps", "tool_output": json.dumps(_RESULT)},
    "gemini-cli": {
        "tool_name": "mcp_trial_steps",
        "tool_response": {"llmContent": _SAMPLE},
        "mcp_context": {"server_name": "trial", "tool_name": "steps"},
    },
}


@dataclass(frozen=True)
class Verdict:
    """`project` is `None` for the user's own settings, and `problem` if the installation works."""

    host: str
    project: str | None
    problem: str | None


def verdicts(project: Path | None, store: str | None) -> Iterator[Verdict]:
    """One for each installation of the user's or the project's. With `store`, only those of it."""
    for name, host in HOSTS.items():
        for place in (None, project) if project and host.servers.in_project else (None,):
            if not _mentions_semmem(host, place):
                continue
            problem = None
            try:
                installation = Installation(host, place)
                stores = {_store_in(words)[0] for words in installation.commands}
                if not stores or store not in (None, *stores):
                    continue
                _try(name, installation)
            except ConfigurationError as error:
                problem = str(error)
            yield Verdict(name, str(place) if place else None, problem)


def _mentions_semmem(host: Host, project: Path | None) -> bool:
    """A broken file of a host that semmem is not in is none of its business."""
    for place in host.places:
        with suppress(OSError):
            if NAME.encode() in place.path(project).read_bytes():
                return True
    return False


def _try(name: str, installation: Installation) -> None:
    """Raises with the cause, if it does not work."""
    hooks, server = installation.host.hooks, installation.server
    events = [*hooks.events] if hooks else []
    again = f"run semmem install {name}{' --project' if installation.project else ''}"
    if server is None:
        raise ConfigurationError(f"It has no server; {again}.")
    if lacking := [event for event in events if not any(installation.handlers(event))]:
        raise ConfigurationError(f"It has no {lacking[0]} hook; {again}.")
    handler = next(installation.handlers(events[0]))[1] if events else None
    if installation.project and not installation.wrote(server, handler):
        raise ConfigurationError("Its entries are not as semmem wrote them, so none was tried.")
    if len(set(map(_store_in, installation.commands))) > 1:
        raise ConfigurationError(f"Its hook and its server use different stores; {again}.")
    with tempfile.TemporaryDirectory(prefix="semmem-") as scratch:
        flags = ["--store", str(Path(scratch, "store"))]
        if handler:
            # The sample would rightly pass whole under a large budget of the user's.
            usual = ["--budget", str(limits.BUDGET)]
            _try_hook(handler, flags + usual, _EVENTS[name] | {"hook_event_name": events[0]})
        _try_server(server, flags, reads=bool(handler))
    _check_switches(name, installation, server)


def _store_in(words: Sequence[str]) -> tuple[str, str]:
    values = dict(pairwise(words))
    return location.locate(values.get("--store")), values.get("--namespace", "default")


def _check_switches(name: str, installation: Installation, server: Json) -> None:
    """The host's own ways to leave an entry unused."""
    host = installation.host
    if server.get("disabled") is True or server.get("enabled") is False:
        raise ConfigurationError("Its server is switched off.")
    if host.hooks is None:
        return
    file = installation.file(host.hooks.place)
    if file.get(("disableAllHooks",)) or file.get(("hooksConfig", "enabled")) is False:
        raise ConfigurationError(f"{file.path} switches all hooks off.")
    if name == "codex":
        (_, _, group, _, number), _ = next(installation.handlers("PostToolUse"))
        keys = ("hooks", "state", f"{file.path}:post_tool_use:{group}:{number}")
        state = Installation(host, None).file(host.servers).get(keys, dict) or {}
        if "trusted_hash" not in state or state.get("enabled") is False:
            raise ConfigurationError("Codex skips the hook until you trust it under /hooks.")


def _try_hook(handler: Json, flags: list[str], event: Json) -> None:
    if "args" in handler:
        words = [*server_words(handler), *flags]
    elif commands.is_windows():
        line = f"{shell_line(handler)} {commands.line(flags, powershell=True)}"
        words = ["powershell", "-NoProfile", "-Command", line]
    else:
        words = ["sh", "-c", f"{shell_line(handler)} {commands.line(flags, powershell=False)}"]
    try:
        ran = subprocess.run(
            words, input=json.dumps(event).encode(), capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ConfigurationError(f"Its hook cannot be run: {error}") from error
    if b"stored as R1" not in ran.stdout:
        raise ConfigurationError(f"Its hook gave no digest. {_last_line(ran.stderr)}".strip())


def _try_server(entry: Json, flags: list[str], *, reads: bool) -> None:
    """Calls `read` for the hook's sample, or else asks for the tools."""
    client = {"name": "semmem doctor", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request: Json = {"method": "tools/list"}
    if reads:
        request = {
            "method": "tools/call",
            "params": {"name": "read", "arguments": {"source": "R1"}},
        }
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, **request},
    ]
    variables = {**os.environ, **{key: str(each) for key, each in (entry.get("env") or {}).items()}}
    with tempfile.TemporaryFile() as log:
        try:
            answer = _last_answer([*server_words(entry), *flags], variables, messages, log.fileno())
        except OSError as error:
            raise ConfigurationError(f"Its server cannot be run: {error}") from error
        if (_SAMPLE.partition("\n")[0] if reads else '"search"').encode() not in answer:
            log.seek(0)
            cause = _last_line(answer or log.read())
            raise ConfigurationError(f"Its server did not answer as it should. {cause}".strip())


def _last_answer(
    words: list[str], env: dict[str, str], messages: Sequence[Json], log: int
) -> bytes:
    answer = b""
    pipe = subprocess.PIPE
    with subprocess.Popen(words, bufsize=0, env=env, stdin=pipe, stdout=pipe, stderr=log) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(_SECONDS, server.kill)
        deadline.start()
        with suppress(BrokenPipeError):  # it has ended, and its log says why
            for message in messages:
                server.stdin.write(f"{json.dumps({'jsonrpc': '2.0', **message})}\n".encode())
                if "id" in message:
                    answer = next((line for line in server.stdout if b'"id"' in line), b"")
        server.stdin.close()
        server.wait()
        deadline.cancel()
    return answer


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2][:300]
