"""`semmem hook` and `semmem settings`, for coding agents and other hosts."""

import json
import os
import shlex
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import semmem
from semmem import checks
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, say, say_json
from semmem.context.interception import Budgets, Json
from semmem.errors import SemmemError
from semmem.integrations.hook import reply_to
from semmem.store import location

if TYPE_CHECKING:
    from semmem.ingest.session import Session

# Where each host keeps its MCP servers.
_SERVER_FILES = {
    "claude-code": ".mcp.json",
    "claude-desktop": "claude_desktop_config.json",
    "codex": "~/.codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
}


@click.command()
@options.BUDGET
@options.TOOL_BUDGETS
@click.option(
    "--timeout",
    default=15.0,
    show_default=True,
    type=click.FloatRange(0, 3600, min_open=True),
    help="Seconds, after which the result stays as it was.",
)
@store_options(creates=True)
def hook(
    target: Target, budget: int, exempt: Sequence[str], tool_budgets: dict[str, int], timeout: float
) -> None:
    """Replace a large tool result with its digest, as a coding agent's PostToolUse hook."""
    payload = sys.stdin.buffer.read()

    def give_up() -> None:
        complain(f"The result stays as it was: storing it took over {timeout:g} seconds.")
        os._exit(0)  # the store is safe against a process that ends at any moment

    deadline = threading.Timer(timeout, give_up)
    deadline.start()
    reply = None
    try:
        with ExitStack() as opened:

            @cache
            def session() -> "Session":
                from semmem.memory import session_of

                return session_of(opened.enter_context(target.open(background=False)))

            reply = reply_to(payload, Budgets(budget, exempt, tool_budgets), session)
    except Exception as error:  # noqa: BLE001 - reported; nothing may break the agent
        cause = error if isinstance(error, SemmemError) else repr(error)
        complain(f"The result stays as it was: {cause}")
    finally:
        deadline.cancel()
    if reply:
        click.echo(json.dumps(reply))


@click.command()
@click.argument("host", type=click.Choice([*_SERVER_FILES]), default="claude-code")
@click.option("--wrap", metavar="FILE", help="The mcpServers file for the gateway to wrap.")
@click.option("--root", "roots", metavar="FOLDER", multiple=True, help="As for mcp.")
@click.option("--allow-fetch", is_flag=True, help="As for mcp.")
@store_options()
def settings(
    target: Target, host: str, wrap: str | None, roots: Sequence[str], allow_fetch: bool
) -> None:
    """Print the settings to paste into a host, for the gateway and the hook."""
    # A host starts its servers in another folder, and often without the user's PATH.
    script = Path(sys.executable).with_name("semmem")
    program = [str(script)] if script.exists() else [sys.executable, "-m", semmem.__name__]
    store = ["--store", location.locate(target.path)]
    if target.named_namespace is not None:
        store += ["--namespace", target.namespace]
    flags = ["--wrap", str(checks.real_path(wrap))] if wrap else []
    flags += [word for root in roots for word in ("--root", str(checks.real_path(root)))]
    if allow_fetch:
        flags.append("--allow-fetch")
    server = {"command": program[0], "args": [*program[1:], "mcp", *flags, *store]}
    files: dict[str, Any] = {_SERVER_FILES[host]: _server_settings(host, server)}
    if host == "claude-code":
        handler = {"type": "command", "command": shlex.join([*program, "hook", *store])}
        event = {"matcher": "Bash|PowerShell|Grep|WebFetch|mcp__.*", "hooks": [handler]}
        files[".claude/settings.json"] = {"hooks": {"PostToolUse": [event]}}
    if target.as_json:
        say_json(files)
        return
    texts = (
        each if isinstance(each, str) else json.dumps(each, indent=2) for each in files.values()
    )
    say("\n\n".join(f"Add to {name}:\n\n{text}" for name, text in zip(files, texts, strict=True)))


def _server_settings(host: str, server: Json) -> Json | str:
    if host == "codex":
        lines = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in server.items()
        )
        return "\n".join(("[mcp_servers.semmem]", *lines))
    if host == "vscode":
        return {"servers": {"semmem": {"type": "stdio", **server}}}
    return {"mcpServers": {"semmem": server}}


COMMANDS = [hook, settings]
