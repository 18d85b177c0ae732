"""A command with the folder that it ran in, spelled one way. The hook loads this module."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from semmem import checks
from semmem.runtime.projects import project_entered, project_of

_FOLDER_ARGUMENTS = ("dir_path", "directory", "workdir", "cwd")
# With a variable or a pattern in it, only the shell knows the folder.
_FOLDER = r"""(?:'([^']+)'|"([^"$`]+)"|([\w./~@+][\w./@+-]*))"""
_CHANGE = re.compile(rf"cd +{_FOLDER} *(?:&&|;|\n)\s*(?=\S)")
_ANY_CHANGE = re.compile(r"(?:^|[;&|(]) *(?:cd|pushd) ", re.MULTILINE)
# Words and quotes, and nothing that a shell would expand or act on.
_ONLY_WORDS = re.compile(r"""(?:[\w@%+=:,./ -]|'[^']*'|"[^"$`\\]*")+""")
_WORD = re.compile(r"""(?:[^ '"]|'[^']*'|"[^"]*")+""")
_QUOTED = re.compile(r"""(?:'[^']*'|"[^"]*")""")
_NAMED = re.compile(r"([\w-]+=)(.+)", re.DOTALL)


class Placed(NamedTuple):
    """A command's project, and its arguments with the command as typed in that project's top."""

    project: str
    arguments: dict[str, object]


def placed(arguments: Mapping[str, object], folder: Path, *, has_moved: bool = False) -> Placed:
    """`npm test` in `web` and `cd web && npm test` above it both become the latter.

    Args:
        folder: The shell's working folder.
        has_moved: Whether that is the folder after the command, and so after any `cd` in it.
    """
    line, place = str(arguments["command"]).strip(), folder
    for name in _FOLDER_ARGUMENTS:
        place /= str(arguments.get(name) or "")
    path = Path()
    while change := _CHANGE.match(line):
        path /= os.path.expanduser(change[1] or change[2] or change[3])  # noqa: PTH111 - never raises
        line = line[change.end() :]
    if _ANY_CHANGE.search(line):  # no one folder is its own, so it goes by those that it names
        return Placed(project_of(folder), {**arguments})
    # The host takes a shell back if it leaves the project, and then `folder` is the one before.
    if not (has_moved and _may_lead_to(path, place)):
        place /= path
    place = checks.real_path(place)
    project = project_entered(folder, place)
    line = _plain(line)
    if (way := way_from(project, place)) is not None:
        line = f"cd {shlex.quote(way)} && {line}"
    others = {name: value for name, value in arguments.items() if name not in _FOLDER_ARGUMENTS}
    return Placed(project, others | {"command": line})


def without_folder(line: str) -> str:
    change = _CHANGE.match(line)
    return line[change.end() :] if change else line


def quoted(word: str) -> str:
    """Of `NAME=value` only the value is quoted, which shows where a password with a space ends."""
    named = _NAMED.fullmatch(word)
    return named[1] + shlex.quote(named[2]) if named else shlex.quote(word)


def way_from(project: str, folder: Path) -> str | None:
    """The path of `folder` from the project's top, or `None` if it is the top."""
    way = folder.relative_to(project) if folder.is_relative_to(project) else folder
    return checks.storable(way.as_posix()) if way.parts else None


def _plain(line: str) -> str:
    """As `semmem run` would spell it, where that means the same."""
    line = line.removesuffix(" 2>&1").rstrip()
    if not _ONLY_WORDS.fullmatch(line):
        return line
    words = _WORD.findall(line)
    return " ".join(quoted(word[1:-1]) if _QUOTED.fullmatch(word) else word for word in words)


def _may_lead_to(path: Path, folder: Path) -> bool:
    names = [name for name in Path(os.path.normpath(path)).parts if name != ".."]
    return not names or [*folder.parts[-len(names) :]] == names
