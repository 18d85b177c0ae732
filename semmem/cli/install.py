"""`semmem install`, `uninstall` and `settings`, for coding agents and other hosts."""

import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from semmem import checks, limits
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import say, say_json
from semmem.context.interception import Budgets
from semmem.context.places import Places
from semmem.errors import InputError, needs_extra
from semmem.integrations.hosts import commands
from semmem.integrations.hosts.install import Change, Installation
from semmem.integrations.hosts.table import HOSTS
from semmem.runtime.projects import if_telling, project_at
from semmem.store import location

_HOST = click.Choice([*HOSTS])
_PLACE = options.together(
    click.option("--project", is_flag=True, help="Edit this project's files, and not your own."),
    click.option("--dry-run", is_flag=True, help="Only print what would change."),
)
_FLAGS = options.together(
    click.option("--wrap", metavar="FILE", help="The mcpServers file for the gateway to wrap."),
    click.option("--root", "roots", metavar="FOLDER", multiple=True, help="As for mcp."),
    click.option("--allow-fetch", is_flag=True, help="As for mcp."),
    options.BUDGET,
    options.TOOL_BUDGETS,
)


@click.command()
@click.argument("host", type=_HOST)
@_PLACE
@_FLAGS
@store_options()
def install(target: Target, host: str, project: bool, dry_run: bool, **flags: Any) -> None:
    """Add the MCP server and the hook to a host's settings."""
    with needs_extra("mcp", "The MCP server"):
        if find_spec("mcp") is None:
            raise ModuleNotFoundError("No module named 'mcp'")
    store = location.locate(target.path)
    if store == location.IN_MEMORY:
        raise InputError("The hook and the server cannot share a store in memory; give a folder.")
    if store != location.public_name(store):
        raise InputError(
            "The store's password would show in the host's settings and in digests; "
            "take it out of the URL, and put it in ~/.pgpass or PGPASSWORD."
        )
    # The server would stop at either, and the host would only log why.
    Places.of(flags["roots"], None)
    if flags["wrap"] and not checks.real_path(flags["wrap"]).is_file():
        raise InputError(f"{flags['wrap']} is no file; give --wrap one that has your mcpServers.")
    installation = _installation(host, project)
    installation.add(*_commands(target, **flags))
    closing = f"semmem is installed in {HOSTS[host].title}. {HOSTS[host].next_step}"
    if project:
        closing += " These files name paths on this machine, so do not commit them as they are."
    _finish(target, installation, dry_run, closing, "is already installed")


@click.command()
@click.argument("host", type=_HOST)
@_PLACE
@store_options()
def uninstall(target: Target, host: str, project: bool, dry_run: bool) -> None:
    """Take the MCP server and the hook out of a host's settings. The store is kept."""
    installation = _installation(host, project)
    installation.remove()
    closing = f"semmem is uninstalled from {HOSTS[host].title}. Its store is kept."
    _finish(target, installation, dry_run, closing, "is not installed")


@click.command()
@click.argument("host", type=_HOST, default="claude-code")
@_FLAGS
@store_options()
def settings(target: Target, host: str, **flags: Any) -> None:
    """Print the settings that install would add, to paste into a host yourself."""
    installation = Installation(HOSTS[host], Path(), is_read=False)
    installation.add(*_commands(target, **flags))
    values, texts = {}, {}
    for place in HOSTS[host].places:
        file, name = installation.file(place), place.in_project or place.for_user().name
        where = f"{name} in a project, or to " if place.in_project else ""
        values[name] = file.text if file.is_toml else file.get(())
        texts[name] = f"Add to {where}{place.for_user()}:\n\n{file.text}"
    target.answer(values, "\n".join(texts.values()).rstrip())


def project_folder() -> Path | None:
    project = if_telling(project_at(Path.cwd()))
    return Path(project) if project else None


def _installation(name: str, in_project: bool) -> Installation:
    host = HOSTS[name]
    if not in_project:
        return Installation(host, None)
    if host.servers.in_project is None:
        raise InputError(f"{host.title} has no settings for a project; leave out --project.")
    if (project := project_folder()) is None:
        raise InputError("This folder is no project; go to one, or leave out --project.")
    return Installation(host, project)


def _commands(
    target: Target,
    wrap: str | None,
    roots: Sequence[str],
    allow_fetch: bool,
    budget: int,
    exempt: Sequence[str],
    tool_budgets: dict[str, int],
) -> tuple[list[str], list[str]]:
    """The words that start the server, and those that start the hook."""
    Budgets(budget, exempt, tool_budgets)  # refuses now what the host would only log
    shared = [] if budget == limits.BUDGET else ["--budget", str(budget)]
    shared += ["--store", location.locate(target.path)]
    if target.named_namespace is not None:
        shared += ["--namespace", target.namespace]
    tools = [word for name in exempt for word in ("--exempt", name)]
    tools += [word for name, n in tool_budgets.items() for word in ("--tool-budget", f"{name}={n}")]
    server = [*tools, "--wrap", str(checks.real_path(wrap))] if wrap else []
    server += [word for root in roots for word in ("--root", str(checks.real_path(root)))]
    if allow_fetch:
        server.append("--allow-fetch")
    program = commands.program()
    return [*program, "mcp", *server, *shared], [*program, "hook", *tools, *shared]


def _finish(
    target: Target, installation: Installation, dry_run: bool, closing: str, state: str
) -> None:
    if not dry_run:
        installation.save()
    changes = [*map(_without_secrets, installation.changes)]
    if target.as_json:
        say_json({"changes": changes, "dry_run": dry_run})
        return
    for file in dict.fromkeys(change.file for change in changes):
        say(file)
        for change in (each for each in changes if each.file == file):
            for sign, value in (("-", change.before), ("+", change.after)):
                if value is not None:
                    say(f"  {sign} {change.setting}: {json.dumps(value, ensure_ascii=False)}")
    if not changes:
        whose = "for this project" if installation.project else "for you"
        say(f"semmem {state} in {installation.host.title} {whose}. Nothing was changed.")
    else:
        say("Nothing was changed: this is a dry run." if dry_run else closing)


def _without_secrets(change: Change) -> Change:
    """The user may have given the server keys."""

    def hidden(value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("env"), dict):
            return value | {"env": dict.fromkeys(value["env"], "***")}
        return value

    return replace(change, before=hidden(change.before), after=hidden(change.after))


COMMANDS = [install, uninstall, settings]
