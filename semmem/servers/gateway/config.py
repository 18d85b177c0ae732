"""Reading an `mcpServers` file, as desktop apps, editors and coding agents write it."""

import json
import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from semmem import checks
from semmem.errors import ConfigurationError

_log = logging.getLogger("semmem")

# ${NAME}, ${NAME:-default} and ${env:NAME}.
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+(?::[^-}][^}]*)?)(?::-([^}]*))?\}")
_URL_KEYS = ("url", "serverUrl", "httpUrl")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """How to reach one server: by `command`, or at `url`."""

    name: str
    command: str | None = None
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    is_sse: bool = False


def read_servers(file: str) -> list[Entry]:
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
        if not isinstance(given, dict):
            raise ConfigurationError(f"The server {name!r} in {path} must be an object.")
        if given.get("disabled") is True or given.get("enabled") is False:
            continue
        entry = _entry(name, given, path)
        if _is_a_gateway(entry):
            _log.warning("The server %r is itself a semmem gateway, so it is not wrapped.", name)
        else:
            entries.append(entry)
    return entries


def _entry(name: str, given: dict[str, Any], path: Path) -> Entry:
    place = f"The server {name!r} in {path}"

    def text(value: object, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise ConfigurationError(f"{place} needs text in {key}.")
        written = value if isinstance(value, str) else json.dumps(value)
        return _VARIABLE.sub(variable, written)

    def variable(match: re.Match[str]) -> str:
        value = os.environ.get(match[1])
        if value is None and match[2] is None:
            raise ConfigurationError(f"{place} uses {match[0]}, which is not in the environment.")
        return value or match[2] or ""

    def texts(key: str) -> dict[str, str]:
        if not isinstance(values := given.get(key) or {}, dict):
            raise ConfigurationError(f"{place} needs an object as {key}.")
        return {inner: text(value, key) for inner, value in values.items()}

    if url := next((given[key] for key in _URL_KEYS if given.get(key)), None):
        url, is_sse = text(url, "url"), "sse" in (given.get("type"), given.get("transport"))
        if not url.startswith(("http://", "https://")):
            raise ConfigurationError(f"{place} needs a url that starts with http:// or https://.")
        return Entry(name=name, url=url, headers=texts("headers"), is_sse=is_sse)
    if not given.get("command"):
        raise ConfigurationError(f"{place} needs a command or a url.")
    if not isinstance(args := given.get("args") or [], list):
        raise ConfigurationError(f"{place} needs a list as args.")
    return Entry(
        name=name,
        command=os.path.expanduser(text(given["command"], "command")),  # noqa: PTH111 - keeps ./
        args=[text(each, "args") for each in args],
        env=texts("env"),
        cwd=str(checks.path(text(given["cwd"], "cwd"))) if given.get("cwd") else None,
    )


def _is_a_gateway(entry: Entry) -> bool:
    """A host's own file lists the gateway too, which would start itself without end."""
    words = " ".join((entry.command or "", *entry.args))
    return "semmem" in words and "--wrap" in words
