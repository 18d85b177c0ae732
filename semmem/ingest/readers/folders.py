"""The files in a folder."""

import os
from pathlib import Path
from typing import NoReturn

from semmem import checks
from semmem.errors import InputError
from semmem.store.location import RECORDS_FILE


def files_in(place: Path) -> list[Path]:
    """`place` itself, or the files below it, without hidden ones or those of a store."""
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
    for folder, inner, names in os.walk(place, onerror=_refuse):
        if RECORDS_FILE in names:
            inner[:] = [name for name in inner if name not in ("index", "generated")]
            names = [n for n in names if not (n.startswith(RECORDS_FILE) or n.endswith(".lock"))]
        inner[:] = sorted(name for name in inner if not name.startswith((".", "__pycache__")))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        # One that cannot be reached is kept, so that reading it reports why.
        found += [path for path in paths if not checks.names_a_file(str(path)) or path.is_file()]
    if not found:
        raise InputError(f"{place} holds no files; check the path.")
    return found


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
