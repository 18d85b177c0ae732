"""A host's file of settings: read once, edited in memory, and written whole or not at all."""

import codecs
import copy
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from semmem import checks
from semmem.errors import ConfigurationError
from semmem.integrations.hosts import json_text, toml_text
from semmem.integrations.hosts.json_text import Keys


class SettingsFile:
    def __init__(self, path: Path, *, is_read: bool = True) -> None:
        self.path = path
        # A link into a folder of dotfiles stays a link.
        self.target = checks.real_path(path)
        self.is_toml = path.suffix == ".toml"
        self._syntax = toml_text if self.is_toml else json_text
        self.found = self._on_disk() if is_read else None
        found = self.found or b""
        self._mark = codecs.BOM_UTF8 if found.startswith(codecs.BOM_UTF8) else b""
        self._newline = "\r\n" if 0 < found.count(b"\n") == found.count(b"\r\n") else "\n"
        try:
            self.text = found.decode("utf-8-sig").replace(self._newline, "\n")
            self._settings = self._syntax.load(self.text)
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"is not {path.suffix[1:].upper()} in UTF-8 ({error})") from error
        self._text_found = self.text
        self.get((), dict)

    def refusal(self, reason: str) -> ConfigurationError:
        return ConfigurationError(f"{self.path} {reason}. Nothing was changed.")

    def get(self, keys: Keys, kind: type = object) -> Any:
        """The value at `keys`, or `None`. Raises if it is of another kind."""
        value = self._settings
        if keys:
            parent = self.get(keys[:-1], dict if isinstance(keys[-1], str) else list)
            members = dict(enumerate(parent)) if isinstance(parent, list) else parent or {}
            value = members.get(keys[-1])
        if not isinstance(value, kind) and (value is not None or not keys):
            wanted = "a list" if kind is list else "an object"
            raise self.refusal(f"needs {wanted} at {'.'.join(map(str, keys)) or 'its top'}")
        return value

    def put(self, keys: Keys, value: Any) -> list[Keys]:
        """Set a value, and return the objects and lists that had to be made to hold it."""
        made = [keys[:n] for n in range(1, len(keys)) if self.get(keys[:n]) is None]
        outer = value
        for key in reversed(keys[len(keys) - len(made) :]):
            outer = {key: outer} if isinstance(key, str) else [outer]
        outer_keys = keys[: len(keys) - len(made)]
        expected = copy.deepcopy(self._settings)
        parent: Any = _at(expected, outer_keys[:-1])
        if isinstance(parent, list) and outer_keys[-1] == len(parent):
            parent.append(outer)
        else:
            parent[outer_keys[-1]] = outer
        if self.is_toml:  # a table's header makes the tables around it
            self._adopt(toml_text.put(self.text, keys, value), expected, keys)
            return []
        self._adopt(json_text.put(self.text, outer_keys, outer), expected, keys)
        return made

    def drop(self, keys: Keys) -> None:
        expected = copy.deepcopy(self._settings)
        del _at(expected, keys[:-1])[keys[-1]]
        self._adopt(self._syntax.drop(self.text, keys), expected, keys)

    def _adopt(self, text: str, expected: Any, keys: Keys) -> None:
        """Take the edited text only if it says what was meant, and nothing else has changed."""
        try:
            settings = self._syntax.load(text)
        except ValueError:
            settings = None
        if settings is None or _filled(settings) != _filled(expected):
            name = ".".join(map(str, keys))
            raise self.refusal(f"is laid out so that {name} cannot be edited; edit it by hand")
        self.text, self._settings = text, settings

    @property
    def is_changed(self) -> bool:
        return self.text != self._text_found

    @property
    def content(self) -> bytes:
        return self._mark + self.text.replace("\n", self._newline).encode()

    def _on_disk(self) -> bytes | None:
        with _naming(self.path):
            return self.target.read_bytes() if self.target.exists() else None

    def draft(self, scratches: ExitStack) -> Path:
        """The new content in a file beside this one, with its mode and owner."""
        if self._on_disk() != self.found:
            raise self.refusal("was changed by another program meanwhile; try again")
        if self.found is not None and not os.access(self.target, os.W_OK):
            raise self.refusal("is read-only")
        with _naming(self.path):
            self.target.parent.mkdir(parents=True, exist_ok=True)
            scratch = scratches.enter_context(tempfile.TemporaryDirectory(dir=self.target.parent))
            draft = Path(scratch, self.target.name)
            draft.touch(0o600)
            with draft.open("wb") as opened:
                opened.write(self.content)
                opened.flush()
                os.fsync(opened.fileno())
            if self.found is not None:
                shutil.copymode(self.target, draft)
                old, new = self.target.stat(), draft.stat()
                if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                    shutil.chown(draft, old.st_uid, old.st_gid)
        return draft


def save(files: Sequence[SettingsFile]) -> None:
    """No file is replaced until the draft of each is on disk."""
    with ExitStack() as scratches:
        drafts = [(file, file.draft(scratches)) for file in files if file.is_changed]
        for file, draft in drafts:
            with _naming(file.path):
                draft.replace(file.target)


def _at(settings: Any, keys: Keys) -> Any:
    for key in keys:
        settings = settings[key]
    return settings


def _filled(settings: dict[str, Any]) -> dict[str, Any]:
    """In TOML, a table with no header of its own goes with its last member."""
    return {key: value for key, value in settings.items() if value != {}}


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigurationError(f"Cannot use {path}: {error.strerror}.") from error
