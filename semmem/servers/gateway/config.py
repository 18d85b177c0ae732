"""Reading an `mcpServers` file, as desktop apps, editors and coding agents write it."""

import json
import logging
import os
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from semmem import checks
from semmem.errors import ConfigurationError, InputError

_log = logging.getLogger("semmem")

# ${NAME}, ${NAME:-default} and ${env:NAME}.
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+(?::[^-}][^}]*)?)(?::-([^}]*))?\}")
_URL_KEYS = ("url", "serverUrl", "httpUrl")
# Hosts have several names for the lists of the tools to offer, and of those to withhold.
_INCLUDE_KEYS = ("includeTools", "allowedTools", "enabledTools", "enabled_tools", "tools")
_EXCLUDE_KEYS = ("excludeTools", "disabledTools", "disabled_tools")
# Any other key may restrict the server in a way that the gateway would not keep.
_KNOWN_KEYS = {
    *_URL_KEYS,
    *_INCLUDE_KEYS,
    *_EXCLUDE_KEYS,
    *("command", "args", "env", "envFile", "cwd", "headers", "type", "transport", "transportType"),
    *("disabled", "enabled"),
    # These only describe the server, or concern the host's own waiting and asking.
    *("name", "title", "description", "icon", "version", "gallery", "source", "dev", "oauth"),
    *("comment", "_comment", "$comment", "//", "timeout", "startup_timeout_sec"),
    *("tool_timeout_sec", "alwaysLoad", "alwaysAllow", "autoApprove", "trust"),
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """How to reach one server, by `command` or at `url`, and which of its tools to offer."""

    name: str
    command: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    is_sse: bool = False
    # A tool must match a pattern in each list of `included`, and none in `excluded`.
    included: list[list[str]] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)

    def allows(self, tool: str) -> bool:
        names: tuple[str, ...] = (
            tool,
            f"{self.name}_{tool}",
            f"{self.name}__{tool}",
            f"mcp__{self.name}__{tool}",
        )
        names += (f"mcp__{self.name}",)  # in Claude Code's rules, this is all of its tools

        def matches(patterns: list[str]) -> bool:
            return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

        return all(map(matches, self.included)) and not matches(self.excluded)


def read_servers(file: str) -> list[Entry]:
    """The servers to wrap. One whose entry cannot be followed is left out, with a warning."""
    path = checks.real_path(file)
    try:
        settings = json.loads(path.read_bytes())
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(
            f"{path} is not JSON, which allows no comments or trailing commas: {error}."
        ) from error
    servers = isinstance(settings, dict) and settings.get("mcpServers", settings.get("servers"))
    if not isinstance(servers, dict):
        raise ConfigurationError(f'{path} has no "mcpServers" object.')
    entries = []
    for name, given in servers.items():
        try:
            if _is_switched_off(name, given, settings):
                continue
            entry = _entry(name, given, settings, path)
        except (ConfigurationError, InputError) as error:
            _log.warning("The server %r in %s is not wrapped. %s", name, path, error)
            continue
        if _is_a_gateway(entry):
            _log.warning("The server %r is itself a semmem gateway, so it is not wrapped.", name)
        else:
            entries.append(entry)
    return entries


def _is_switched_off(name: str, given: object, settings: dict[str, Any]) -> bool:
    """By its own entry, or by a list of servers beside the entries."""
    if not isinstance(given, dict):
        raise ConfigurationError("It must be an object.")
    if not all(isinstance(given.get(key), bool | None) for key in ("disabled", "enabled")):
        raise ConfigurationError("It needs true or false as disabled or enabled.")
    allowed = _lists(settings, "mcp.allowed", "allowMCPServers")
    excluded = _lists(
        settings,
        "mcp.excluded",
        "excludeMCPServers",
        "disabledMcpServers",
        "disabledMcpjsonServers",
    )
    return (
        given.get("disabled") is True
        or given.get("enabled") is False
        or any(name not in names for names in allowed)
        or any(name in names for names in excluded)
    )


def _entry(name: str, given: dict[str, Any], settings: dict[str, Any], path: Path) -> Entry:
    for key, value in given.items():
        if key not in _KNOWN_KEYS and (key, value) != ("sandboxEnabled", False):
            raise ConfigurationError(
                f"The gateway cannot obey its key {key!r}, which may restrict it. "
                "Remove that key, or leave this server with the host."
            )
    folder = path.parent.parent if path.parent.name in (".vscode", ".cursor") else path.parent
    variables = {"workspaceFolder": str(folder), "userHome": str(checks.path("~")), **os.environ}

    def text(value: object, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise ConfigurationError(f"It needs text in {key}.")
        written = value if isinstance(value, str) else json.dumps(value)
        return _VARIABLE.sub(variable, written)

    def variable(match: re.Match[str]) -> str:
        value = variables.get(match[1])
        if value is None and match[2] is None:
            raise ConfigurationError(f"It uses {match[0]}, which is not in the environment.")
        return value or match[2] or ""

    def texts(key: str) -> dict[str, str]:
        if not isinstance(values := given.get(key) or {}, dict):
            raise ConfigurationError(f"It needs an object as {key}.")
        return {inner: text(value, key) for inner, value in values.items() if value is not None}

    excluded = _lists(given, *_EXCLUDE_KEYS)
    excluded += _lists(settings, "excludeTools", "tools.exclude", "permissions.deny")
    patterns = [pattern for each in excluded for pattern in each]
    entry = Entry(name=name, included=_lists(given, *_INCLUDE_KEYS), excluded=patterns)
    if url := next((given[key] for key in _URL_KEYS if given.get(key)), None):
        url, is_sse = text(url, "url"), "sse" in (given.get("type"), given.get("transport"))
        if not url.startswith(("http://", "https://")):
            raise ConfigurationError("It needs a url that starts with http:// or https://.")
        return replace(entry, url=url, headers=texts("headers"), is_sse=is_sse)
    if not given.get("command"):
        raise ConfigurationError("It needs a command or a url.")
    if not isinstance(args := given.get("args") or [], list):
        raise ConfigurationError("It needs a list as args.")
    env = texts("env")
    if given.get("envFile"):
        env = _variables_in(folder / checks.path(text(given["envFile"], "envFile"))) | env
    return replace(
        entry,
        command=os.path.expanduser(text(given["command"], "command")),  # noqa: PTH111 - keeps ./
        args=[text(each, "args") for each in args],
        env=env,
        cwd=str(checks.path(text(given["cwd"], "cwd"))) if given.get("cwd") else None,
    )


def _lists(settings: dict[str, Any], *keys: str) -> list[list[str]]:
    """The lists of names under those of these keys that are set. A dot leads into an object."""
    found = []
    for key in keys:
        names: Any = settings
        for part in key.split("."):
            names = names.get(part) if isinstance(names, dict) else None
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            found.append(names)
        elif names is not None:
            raise ConfigurationError(f"It needs a list of names as {key}.")
    return found


def _variables_in(file: Path) -> dict[str, str]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            values = dotenv_values(stream=lines, interpolate=False)
    except OSError as error:
        raise ConfigurationError(f"Its envFile {file} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ConfigurationError(f"Its envFile {file} is not UTF-8.") from error
    return {name: value for name, value in values.items() if value is not None}


def _is_a_gateway(entry: Entry) -> bool:
    """A host's own file lists the gateway too, which would start itself without end."""
    words = " ".join((entry.command or "", *entry.args))
    return "semmem" in words and "--wrap" in words
