"""The files in a folder."""

import os
from pathlib import Path
from typing import NoReturn

from pathspec import GitIgnoreSpec

from semmem import checks
from semmem.errors import InputError
from semmem.store.location import RECORDS_FILE

_Rules = list[tuple[Path, GitIgnoreSpec]]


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
    rules = {place: _inherited_rules(place.absolute())}
    for folder, inner, names in os.walk(place, onerror=_refuse):
        if RECORDS_FILE in names:
            inner[:] = [name for name in inner if name not in ("index", "generated")]
            names = [n for n in names if not (n.startswith(RECORDS_FILE) or n.endswith(".lock"))]
        here = Path(folder).absolute()
        active = [*rules.pop(Path(folder)), *_rules_in(here)]
        visible = (name for name in inner if not name.startswith((".", "__pycache__")))
        inner[:] = sorted(name for name in visible if not _is_ignored(here, f"{name}/", active))
        rules |= {Path(folder, name): active for name in inner}
        visible = (name for name in sorted(names) if not name.startswith((".", "~$")))
        paths = (Path(folder, name) for name in visible if not _is_ignored(here, name, active))
        # Keep inaccessible paths, so that reading them reports the error.
        found += [p for p in paths if not checks.names_a_file(str(p)) or _has_content(p)]
    if not found:
        raise InputError(f"{place} holds no files; check the path.")
    return found


def _has_content(path: Path) -> bool:
    """Whether `path` is a non-empty file. Empty ones, such as __init__.py, are skipped silently."""
    return path.is_file() and path.stat().st_size > 0


def _rules_in(folder: Path) -> _Rules:
    try:
        lines = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except (FileNotFoundError, IsADirectoryError):
        return []
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / '.gitignore'} cannot be read: {error}.") from error


def _inherited_rules(folder: Path) -> _Rules:
    """The enclosing repository's .gitignore rules, or none if they ignore `folder` itself."""
    rules: _Rules = []
    for parent in [] if (folder / ".git").exists() else folder.parents:
        rules = _rules_in(parent) + rules
        if (parent / ".git").exists():
            return [] if _is_ignored(folder.parent, f"{folder.name}/", rules) else rules
    return []


def _is_ignored(folder: Path, name: str, rules: _Rules) -> bool:
    """As in git, the deepest .gitignore that has a matching line decides."""
    for base, spec in reversed(rules):
        path = "".join(f"{part}/" for part in folder.relative_to(base).parts) + name
        if (verdict := spec.check_file(path).include) is not None:
            return verdict
    return False


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
