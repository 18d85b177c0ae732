"""Each host: where it keeps its settings, and the form that they take."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from semmem.integrations.hosts import commands

Json = dict[str, Any]


@dataclass(frozen=True)
class Place:
    """A file of settings, for the user or within a project."""

    for_user: Callable[[], Path]
    in_project: str | None

    def path(self, project: Path | None) -> Path:
        return project / self.in_project if project and self.in_project else self.for_user()


@dataclass(frozen=True)
class Hooks:
    place: Place
    # Each event, and the tools that it is for.
    events: Mapping[str, str | None]
    handler: Callable[[Sequence[str]], Json]
    # Whether an event lists groups of handlers, or the handlers themselves under a version.
    is_grouped: bool = True

    def entry(self, event: str, words: Sequence[str]) -> Json:
        handler = self.handler(words)
        matcher = {"matcher": self.events[event]} if self.events[event] else {}
        return matcher | ({"hooks": [handler]} if self.is_grouped else handler)


@dataclass(frozen=True)
class Host:
    title: str
    servers: Place
    servers_key: str = "mcpServers"
    # What the server's entry has, besides its command.
    server_settings: Json = field(default_factory=dict)
    hooks: Hooks | None = None
    next_step: str = "Restart it."

    @property
    def places(self) -> list[Place]:
        return [self.servers, self.hooks.place] if self.hooks else [self.servers]


def _home(variable: str, default: str, *names: str) -> Callable[[], Path]:
    return lambda: Path(os.environ.get(variable) or Path.home() / default, *names).absolute()


def _application(name: str) -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support" / name
    return platformdirs.user_config_path(name, appauthor=False, roaming=True)


def _claude_desktop() -> Path:
    folder = _application("Claude")
    if commands.is_windows():  # its packaged form sees a folder of its own in that place
        packages = platformdirs.user_data_path() / "Packages"
        folder = next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), folder)
    return folder / "claude_desktop_config.json"


def _in_a_shell(words: Sequence[str]) -> Json:
    return {"type": "command", "command": commands.line(words, powershell=commands.is_windows())}


def _claude_handler(words: Sequence[str]) -> Json:
    if commands.is_windows():  # where its shell may be Git Bash or PowerShell, so none is used
        return {"type": "command", "command": words[0], "args": [*words[1:]]}
    return _in_a_shell(words)


def _copilot_handler(words: Sequence[str]) -> Json:
    shell = "powershell" if commands.is_windows() else "bash"
    return {"type": "command", shell: _in_a_shell(words)["command"]}


_GEMINI = Place(_home("GEMINI_CLI_HOME", "", ".gemini", "settings.json"), ".gemini/settings.json")

HOSTS = {
    "claude-code": Host(
        "Claude Code",
        Place(_home("CLAUDE_CONFIG_DIR", "", ".claude.json"), ".mcp.json"),
        server_settings={"alwaysLoad": True},  # or the model must first search for the tools
        hooks=Hooks(
            Place(
                _home("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
                ".claude/settings.local.json",  # unlike settings.json, it is read from subfolders
            ),
            {
                "PostToolUse": "Bash|PowerShell|Grep|WebFetch|mcp__.*",
                "PostToolUseFailure": "Bash|PowerShell",
                "SessionStart": None,
            },
            _claude_handler,
        ),
    ),
    "claude-desktop": Host("Claude Desktop", Place(_claude_desktop, None)),
    "codex": Host(
        "Codex",
        Place(_home("CODEX_HOME", ".codex", "config.toml"), ".codex/config.toml"),
        "mcp_servers",
        # A server gets no other variables than these, and basics such as HOME.
        {
            "env_vars": [
                *("SEMMEM_PROJECT", "SEMMEM_TOKENIZER", "HF_HOME", "HF_ENDPOINT", "XDG_CACHE_HOME"),
                *("QDRANT_API_KEY", "CHROMA_API_KEY", "PGPASSWORD"),
            ]
        },
        Hooks(
            Place(_home("CODEX_HOME", ".codex", "hooks.json"), ".codex/hooks.json"),
            {"PostToolUse": "Bash|mcp__.*"},
            _in_a_shell,
        ),
        "Restart it, and trust the hook under /hooks: Codex skips it until then.",
    ),
    "copilot-cli": Host(
        "Copilot CLI",
        Place(_home("COPILOT_HOME", ".copilot", "mcp-config.json"), ".github/mcp.json"),
        server_settings={"type": "stdio", "tools": ["*"]},
        hooks=Hooks(
            Place(
                _home("COPILOT_HOME", ".copilot", "hooks", "semmem.json"),
                ".github/hooks/semmem.json",
            ),
            {"postToolUse": "bash|powershell|.+-.+"},
            _copilot_handler,
            is_grouped=False,
        ),
    ),
    "cursor": Host(
        "Cursor",
        Place(lambda: Path.home() / ".cursor/mcp.json", ".cursor/mcp.json"),
        hooks=Hooks(
            Place(lambda: Path.home() / ".cursor/hooks.json", ".cursor/hooks.json"),
            {"postToolUse": "MCP:.*"},
            _in_a_shell,
            is_grouped=False,
        ),
    ),
    "gemini-cli": Host(
        "Gemini CLI",
        _GEMINI,
        hooks=Hooks(_GEMINI, {"AfterTool": "run_shell_command|mcp_.*"}, _in_a_shell),
    ),
    "vscode": Host(
        "VS Code",
        Place(lambda: _application("Code") / "User/mcp.json", ".vscode/mcp.json"),
        "servers",
        {"type": "stdio"},
    ),
}
