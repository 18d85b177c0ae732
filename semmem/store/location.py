"""Where a store is."""

from __future__ import annotations

import os
from pathlib import Path

from semmem.errors import ConfigurationError

IN_MEMORY = ":memory:"
RECORDS_FILE = "records.sqlite"


def locate(path: str | os.PathLike[str] | None) -> str:
    """The one name by which this process knows the store at `path`."""
    if path is None:
        path = os.environ.get("SEMMEM_PATH") or _data_folder()
    if not isinstance(path, str | os.PathLike) or not str(path).strip() or "\0" in str(path):
        raise ConfigurationError(f"path must be a folder or {IN_MEMORY!r}, not {path!r}.")
    if path == IN_MEMORY:
        return IN_MEMORY
    return str(Path(path).expanduser().resolve())


def exists(location: str) -> bool:
    return location == IN_MEMORY or Path(location, RECORDS_FILE).exists()


def _data_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("semmem", appauthor=False)
