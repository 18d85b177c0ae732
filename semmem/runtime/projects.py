"""Which project a folder is in. This module imports little, since the hook loads it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from semmem import checks

Folder = str | os.PathLike[str]

# Where hosts name the folder that they were opened in.
_HOST_VARIABLES = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR")
_OF_THE_CLIENT: ContextVar[str | None] = ContextVar("project", default=None)


def project_at(folder: Folder) -> str:
    """The git top level of `folder`, or else `folder`."""
    place = checks.real_path(folder)
    return checks.storable(str(_top_level(place) or place))


def project_of(folder: Folder | None = None) -> str:
    """The project of a call that was made in `folder`, or in this process's."""
    if chosen := chosen_project():
        return chosen
    place = checks.real_path(folder or working_folder())
    # Outside git, an agent that changes to a subfolder is still in the project that was opened.
    opened = _opened_by_the_host()
    if opened and place.is_relative_to(opened) and not _top_level(place):
        place = opened
    return project_at(place)


def project_entered(start: Path, folder: Path) -> str:
    """The project of a command that began in `start`, and changed to `folder`.

    A repository inside what was opened is its own project. One elsewhere was only visited.
    """
    own = project_of(start)
    is_inside = folder.is_relative_to(own) or folder.is_relative_to(_opened_by_the_host() or own)
    return project_of(folder) if is_inside and _top_level(folder) else own


def sees(reader: str | None, project: str | None) -> bool:
    """A project sees those inside it, such as submodules, since its agent runs commands there."""
    if reader is None or project is None:
        return True
    return project == reader or project.startswith(reader + os.sep)


def chosen_project() -> str | None:
    return project_named(os.environ.get("SEMMEM_PROJECT"))


def project_named(setting: str | None) -> str | None:
    folder = _folder_in(setting)
    return project_at(folder) if folder else None


def project_here() -> str | None:
    """The project that a command searches, or `None` if its folder tells nothing."""
    return chosen_project() or if_telling(project_of())


def project_of_server() -> str | None:
    """The project of a server that a host has started, as far as its process can know."""
    return chosen_project() or if_telling(project_at(_opened_by_the_host() or working_folder()))


def if_telling(project: str) -> str | None:
    """A host that has no project starts its servers in the root or the home folder."""
    return None if _tells_nothing(Path(project)) else project


def name_of(project: str) -> str:
    return Path(project).name or "root"


@contextmanager
def of_the_client(project: str | None) -> Iterator[None]:
    """For one request, the project that a server's client has named."""
    token = _OF_THE_CLIENT.set(project)
    try:
        yield
    finally:
        _OF_THE_CLIENT.reset(token)


def in_force(own: str | None) -> str | None:
    return _OF_THE_CLIENT.get() or own


def _top_level(folder: Path) -> Path | None:
    # A home folder under git holds dotfiles, and does not make one project of all that is in it.
    tops = (each for each in (folder, *folder.parents) if checks.names_a_file(f"{each}/.git"))
    return next((each for each in tops if not _tells_nothing(each)), None)


def _tells_nothing(folder: Path) -> bool:
    return folder in (folder.parent, checks.real_path(os.path.expanduser("~")))  # noqa: PTH111


def _opened_by_the_host() -> Path | None:
    folders = filter(None, (_folder_in(os.environ.get(name)) for name in _HOST_VARIABLES))
    return next((each for each in folders if not _tells_nothing(each)), None)


def _folder_in(setting: str | None) -> Path | None:
    """A host with no folder open leaves `${workspaceFolder}` as it is, or makes it empty."""
    value = (setting or "").strip()
    return checks.real_path(value) if value and "${" not in value else None


def working_folder() -> Folder:
    try:
        return Path.cwd()
    except FileNotFoundError:  # it has been deleted
        return os.environ.get("PWD") or os.sep
