"""Putting semmem's server and hook into a host's settings, and taking them out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from semmem.integrations.hosts import commands
from semmem.integrations.hosts.files import SettingsFile, save
from semmem.integrations.hosts.json_text import Keys
from semmem.integrations.hosts.table import Hooks, Host, Json, Place
from semmem.store.ids import fingerprint

NAME = "semmem"


@dataclass(frozen=True)
class Change:
    """One setting that is added, replaced or removed."""

    file: str
    setting: str
    before: Any
    after: Any


class Installation:
    """A host's settings, for the user or for one project. Nothing is written before `save`.

    A receipt in the user's own folders lists what `add` had to make: files, folders, and objects
    to hold the entries. `remove` takes those away if they are empty, and no others.
    """

    def __init__(self, host: Host, project: Path | None, *, is_read: bool = True) -> None:
        self.host, self.project = host, project
        self.changes: list[Change] = []
        paths = dict.fromkeys(place.path(project) for place in host.places)
        self.files = {path: SettingsFile(path, is_read=is_read) for path in paths}
        receipts = platformdirs.user_state_path(NAME, appauthor=False) / "installed"
        name = f"{fingerprint(str(host.servers.path(project))):016x}.json"
        self._receipt = SettingsFile(receipts / name, is_read=is_read)
        self._server_keys: Keys = (host.servers_key, NAME)
        self._is_removed = False

    def file(self, place: Place) -> SettingsFile:
        return self.files[place.path(self.project)]

    @property
    def server(self) -> Json | None:
        entry: Json | None = self.file(self.host.servers).get(self._server_keys, dict)
        return entry if entry and commands.runs(server_words(entry), "mcp") else None

    def handlers(self, event: str) -> Iterator[tuple[Keys, Json]]:
        """semmem's own handlers of an event, and where each is."""
        hooks = self.host.hooks
        assert hooks is not None
        file = self.file(hooks.place)
        lists: list[Keys] = [("hooks", event)]
        if hooks.is_grouped:
            groups = file.get(lists[0], list) or []
            lists = [("hooks", event, n, "hooks") for n in range(len(groups))]
        for keys in lists:
            for n, handler in enumerate(file.get(keys, list) or []):
                if commands.runs(handler_words(handler), "hook"):
                    yield (*keys, n), handler

    @property
    def commands(self) -> list[list[str]]:
        """The words of the server's command, and of each hook's."""
        events = self.host.hooks.events if self.host.hooks else ()
        hooks = [handler_words(each) for event in events for _, each in self.handlers(event)]
        return [server_words(self.server), *hooks] if self.server else hooks

    def wrote(self, server: Json, handler: Json | None) -> bool:
        """Whether `add` left these very entries here. A project's files may come from anyone."""
        known = self._receipt.get(("entries",), list) or []
        return all(_checksum(entry) in known for entry in (server, handler) if entry)

    def add(self, server: Sequence[str], hook: Sequence[str]) -> None:
        """Takes the words of both commands. An entry keeps the keys that the user gave it."""
        file, keys = self.file(self.host.servers), self._server_keys
        command = {"command": server[0], "args": [*server[1:]]}
        if file.get(keys) is not None and self.server is None:
            raise file.refusal(f"has a server named {NAME} that does not run `semmem mcp`")
        self._set(file, keys, command | self.host.server_settings | (self.server or {}) | command)
        if hooks := self.host.hooks:
            self._add_hooks(hooks, hook)
        own = [command | self.host.server_settings, *([hooks.handler(hook)] if hooks else [])]
        self._note("entries", map(_checksum, own))
        for path, file in self.files.items():
            if file.found is None:
                missing = [each for each in (path, *path.parents) if not each.exists()]
                self._note("paths", map(str, missing))

    def _add_hooks(self, hooks: Hooks, words: Sequence[str]) -> None:
        file = self.file(hooks.place)
        if not hooks.is_grouped and file.get(("version",)) is None:
            self._set(file, ("version",), 1)
            self._note(str(file.path), [["version"]])
        for event in hooks.events:
            if found := [*self.handlers(event)]:
                for keys, handler in found:
                    kept = {key: value for key, value in handler.items() if key != "args"}
                    self._set(file, keys, kept | hooks.handler(words))
            else:
                end = len(file.get(("hooks", event), list) or [])
                self._set(file, ("hooks", event, end), hooks.entry(event, words))

    def remove(self) -> None:
        self._is_removed = True
        if self.server:
            self._drop(self.file(self.host.servers), self._server_keys)
        if hooks := self.host.hooks:
            file = self.file(hooks.place)
            for event in hooks.events:
                for keys, _ in reversed([*self.handlers(event)]):
                    is_alone = hooks.is_grouped and len(file.get(keys[:-1])) == 1
                    self._drop(file, keys[:-2] if is_alone else keys)
        for file in self.files.values():
            made = [*map(tuple, self._receipt.get((str(file.path),), list) or [])]
            for keys in sorted(made, key=len, reverse=True):
                if file.get(keys) in ({}, []):
                    file.drop(keys)
            if ("version",) in made and file.get(()) == {"version": 1}:
                self._drop(file, ("version",))

    def save(self) -> None:
        if not self._is_removed:
            save([*self.files.values(), self._receipt])
            return
        save([*self.files.values()])
        made = [*map(Path, self._receipt.get(("paths",), list) or [])]
        for file in self.files.values():
            if file.path in made and file.text.strip() in ("", "{}"):
                file.target.unlink(missing_ok=True)
        for folder in sorted(made, reverse=True):
            with suppress(OSError):  # it is in use
                folder.rmdir()
        self._receipt.target.unlink(missing_ok=True)

    def _set(self, file: SettingsFile, keys: Keys, value: Any) -> None:
        before = file.get(keys)
        if before == value:
            return
        self.changes.append(Change(str(file.path), _name(keys), before, value))
        if before is None:
            self._note(str(file.path), map(list, file.put(keys, value)))
            return
        # Key by key, so that comments within the entry stay.
        for key in before.keys() - value.keys():
            file.drop((*keys, key))
        for key, each in value.items():
            if before.get(key) != each:
                file.put((*keys, key), each)

    def _drop(self, file: SettingsFile, keys: Keys) -> None:
        self.changes.append(Change(str(file.path), _name(keys), file.get(keys), None))
        file.drop(keys)

    def _note(self, topic: str, items: Iterable[Any]) -> None:
        known = self._receipt.get((topic,), list) or []
        if new := [item for item in items if item not in known]:
            self._receipt.put((topic,), known + new)


def server_words(entry: Json) -> list[str]:
    arguments = entry.get("args")
    return [*map(str, (entry.get("command"), *(arguments if isinstance(arguments, list) else ())))]


def shell_line(handler: Json) -> str:
    return str(
        handler.get("powershell" if commands.is_windows() else "bash", handler.get("command"))
    )


def handler_words(handler: Any) -> list[str]:
    if not isinstance(handler, dict):
        return []
    if "args" in handler:
        return server_words(handler)
    try:
        return commands.words_of(shell_line(handler), powershell=commands.is_windows())
    except ValueError:  # not a command that semmem wrote
        return []


def _name(keys: Keys) -> str:
    return ".".join(key for key in keys[:2] if isinstance(key, str))


def _checksum(entry: Json) -> str:
    """Of all that decides what is run."""
    return f"{fingerprint(*map(entry.get, ('command', 'args', 'env', 'bash', 'powershell'))):016x}"
