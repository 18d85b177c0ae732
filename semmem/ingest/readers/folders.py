"""The files in a folder."""

import os
from pathlib import Path
from typing import NoReturn

from semmem import checks
from semmem.errors import InputError
from semmem.ingest.readers.ignored import ignored_in, repository_of
from semmem.store.location import RECORDS_FILE


def files_in(place: Path) -> list[Path]:
    """`place` if a file, else the files under it, except hidden, git-ignored and store files."""
    place = checks.path(place)
    try:
        place.stat()
    except FileNotFoundError:
        raise InputError(f"{place} does not exist; check the path.") from None
    except OSError as error:
        _refuse(error)
    if not place.is_dir():
        return [place]
    found = []
    root = checks.real_path(place)
    tests = {place: ignored_in(root) if repository_of(root) else _nothing}
    for folder, inner, names in os.walk(place, onerror=_refuse):
        if RECORDS_FILE in names:
            inner[:] = [name for name in inner if name not in ("index", "generated")]
            names = [n for n in names if not (n.startswith(RECORDS_FILE) or n.endswith(".lock"))]
        here, is_ignored = root / Path(folder).relative_to(place), tests.pop(Path(folder))
        is_nested_repository = here != root and ".git" in (*inner, *names)
        if is_nested_repository or (is_ignored is _nothing and ".gitignore" in names):
            is_ignored = ignored_in(here)
        visible = (name for name in inner if not name.startswith((".", "__pycache__")))
        inner[:] = sorted(name for name in visible if not is_ignored(here / name))
        tests |= {Path(folder, name): is_ignored for name in inner}
        visible = (name for name in sorted(names) if not name.startswith((".", "~$")))
        paths = (Path(folder, name) for name in visible if not is_ignored(here / name))
        # Keep inaccessible paths, so that reading them reports the error.
        found += [p for p in paths if not checks.names_a_file(str(p)) or _has_content(p)]
    if not found:
        raise InputError(f"{place} holds no files; check the path.")
    return found


def _nothing(path: Path) -> bool:
    return False


def _has_content(path: Path) -> bool:
    """Whether `path` is a non-empty file. Empty ones, such as __init__.py, are skipped silently."""
    return path.is_file() and path.stat().st_size > 0


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
