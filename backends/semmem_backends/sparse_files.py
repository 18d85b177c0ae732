"""An engine reserves space as holes at the ends of its files, and most ways of copying fill them.

So a closed index goes without those holes, and gets them back when it is opened.
"""

import errno
import json
import os
import shutil
from pathlib import Path

from semmem_backends.protocol import IndexFailedError

_LENGTHS = "lengths.json"


def shrink(folder: Path) -> None:
    """Cut off each file's last hole. The lengths are saved first, so a crash loses nothing."""
    if not hasattr(os, "SEEK_HOLE"):
        return
    files = _files_in(folder)
    ends = {name: _end_of_data(path) for name, path in files.items()}
    lengths = {name: n for name, path in files.items() if (n := path.stat().st_size) > ends[name]}
    (folder / _LENGTHS).write_text(json.dumps(lengths))
    for name in lengths:
        os.truncate(files[name], ends[name])


def restore(folder: Path) -> None:
    if not (folder / _LENGTHS).exists():
        return
    try:
        saved = json.loads((folder / _LENGTHS).read_bytes())
        lengths = {path: saved[name] for name, path in _files_in(folder).items() if name in saved}
    except (ValueError, TypeError) as error:
        raise IndexFailedError(f"its {_LENGTHS} is damaged") from error
    # On tmpfs, reading a mapped hole allocates it, and kills the process if there is no room.
    if shutil.disk_usage(folder).free < sum(n - path.stat().st_size for path, n in lengths.items()):
        raise IndexFailedError("there is too little free space to open it")
    for path, length in lengths.items():
        os.truncate(path, length)
    (folder / _LENGTHS).unlink()


def _files_in(folder: Path) -> dict[str, Path]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in files}


def _end_of_data(path: Path) -> int:
    end = 0
    with path.open("rb", buffering=0) as file:
        try:
            while True:
                end = file.seek(file.seek(end, os.SEEK_DATA), os.SEEK_HOLE)
        except OSError as error:
            # ENXIO means no more data. A file system that cannot tell keeps the file whole.
            return end if error.errno == errno.ENXIO else path.stat().st_size
