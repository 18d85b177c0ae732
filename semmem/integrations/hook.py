"""A coding agent's hook: which results to digest, and how the model can reach the rest."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from semmem import checks
from semmem.context.interception import Budgets, Digester, Json, Text, with_digests
from semmem.context.shell import Placed, placed, way_from
from semmem.errors import InputError
from semmem.integrations.hosts import commands
from semmem.integrations.hosts.events import Call, call_in, folder_of, is_shell
from semmem.present import Notice, Say, parse
from semmem.runtime.projects import project_of, working_folder
from semmem.store.peek import may_have_run

if TYPE_CHECKING:
    from semmem.ingest.readers.sniff import Giver
    from semmem.ingest.session import Session

_RUNS_SEMMEM = re.compile(
    r"(?:^|[\s/\\|;&(])semmem(?:\.exe)?['\"]?\s+(?:search|recall|read|query|run|offload|overview)\b"
)
_ROOM_FOR_A_HANDLE = 40
_INSTRUCTIONS = (
    "A long tool result is replaced by a digest, and stored under a handle such as R7. semmem's "
    "tools search, read and query the rest. The output of a command that fails is cut instead, "
    "and may lose its end. So run tests and builds that print much as `{run} -- COMMAND`, which "
    "gives a digest of all the output and exits with the command's status. It starts no shell."
)


@dataclass(frozen=True)
class Store:
    """The store that the hook was given. `session` opens it."""

    path: str | None
    namespace: str
    session: Callable[[], Session]

    def command(self, *words: str, shell: str) -> str | None:
        powershell = commands.is_windows() and shell != "Bash"
        return commands.for_the_model(words, self.path, self.namespace, powershell=powershell)


def reply_to(payload: bytes, budgets: Budgets, store: Store) -> Json | None:
    """The reply to a host's event, or `None` to leave things as they are."""
    event = _event(payload)
    if event.get("hook_event_name") == "SessionStart":
        run = store.command("run", shell="Bash")
        return _context(event, _INSTRUCTIONS.format(run=run)) if run else None
    call = call_in(event)
    if call is None or _is_our_own(call):
        return None
    budget = budgets.of_call(call.arguments, call.tool, str(event.get("tool_name", call.tool)))
    if budget is None:
        return None
    project, arguments = _placed(call, checks.real_path(folder_of(event) or working_folder()))
    digester = _HookDigester(
        store.session,
        call.tool,
        arguments,
        _giver(call),
        project=project,
        may_have_run=partial(may_have_run, store.path, store.namespace),
        status=call.status or None,  # 0 may be that of a pipe's last command, so it proves nothing
        store=store,
        call=call,
    )
    changed: Json | list[str]
    if isinstance(call.result, dict):
        changed = with_digests(call.result, None, budget, digester)
    else:
        changed = digester.shown([*map(Text, call.result)], budget)
    if call.is_cut and (run := store.command("run", shell=call.tool)):
        return _context(event, str(Say.CUT_BY_HOST(f"{run} -- COMMAND")))
    return call.reply(changed) if call.reply and changed != call.result else None


def _placed(call: Call, folder: Path) -> Placed:
    """What a command or a search of files gives depends on the folder that it ran in."""
    if is_shell(call):
        return placed(call.arguments, folder, has_moved=call.has_moved)
    project, arguments = project_of(folder), call.arguments
    if call.server is None and call.tool == "Grep":
        path = way_from(project, checks.real_path(folder / (arguments.get("path") or "")))
        arguments = arguments | {"path": path}
    return Placed(project, arguments)


@dataclass(frozen=True, kw_only=True)
class _HookDigester(Digester):
    """A hook cannot tell whether the model has semmem's tools, so a digest names a command."""

    store: Store
    call: Call

    def _digest(self, text: Text, budget: int) -> str:
        if self.call.reply is None or self.call.stays_whole:  # it is still the call's latest result
            return self._offload(text, budget, as_it_came=self._whole(text.text))
        shell = self.tool if is_shell(self.call) else "Bash"

        def way_back(handle: str) -> str:
            command = self.store.command("read", handle, shell=shell)
            return f"\n{Say.IN_A_SHELL(command)}" if command else ""

        room = budget - self.session().scope.count(way_back("R999999"))
        digest = super()._digest(text, max(room, _ROOM_FOR_A_HANDLE))
        handle = _handle_in(digest)
        return digest + way_back(handle) if handle else digest


def _handle_in(digest: str) -> str | None:
    notices = (part for part in parse(digest) if isinstance(part, Notice))
    return next((found[0] for each in notices if (found := each.values(Say.STORED_AS))), None)


def _context(event: Json, text: str) -> Json:
    named = {"hookEventName": event["hook_event_name"]}
    return {"hookSpecificOutput": named | {"additionalContext": text}}


def _event(payload: bytes) -> Json:
    try:
        event = json.loads(payload.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"Standard input is not the JSON of a hook's event: {error}.") from error
    return event if isinstance(event, dict) else {}


def _giver(call: Call) -> Giver:
    if call.server is not None:
        return "tool"
    return "model" if call.tool == "WebFetch" else "command"


def _is_our_own(call: Call) -> bool:
    if call.server is not None:
        # The gateway has already digested its tools' results, or was told to exempt them.
        return "semmem" in call.server
    return bool(_RUNS_SEMMEM.search(str(call.arguments.get("command", ""))))
