"""Resolving and checking a store's location: a folder, ":memory:" or a PostgreSQL URL."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from semmem import checks
from semmem.errors import ConfigurationError, StoreError

IN_MEMORY = ":memory:"
RECORDS_FILE = "records.sqlite"


def locate(path: str | os.PathLike[str] | None) -> str:
    """The canonical location of the store at `path`, which identifies it in this process."""
    if path is None:
        path = os.environ.get("SEMMEM_PATH") or _data_folder()
    if not isinstance(path, str | os.PathLike) or not str(path).strip() or "\0" in str(path):
        raise ConfigurationError(f"path must be a folder, {IN_MEMORY!r} or a PostgreSQL URL.")
    if isinstance(path, str) and (path == IN_MEMORY or is_postgres(path)):
        return path
    if scheme := re.match(r"([a-z][\w+]+)://", str(path)):
        raise ConfigurationError(f"A store's URL starts with postgresql://, not {scheme[0]}.")
    return str(checks.real_path(path))


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def exists(location: str) -> bool:
    """Whether the store's folder already has a database. True for in-memory and PostgreSQL."""
    if location == IN_MEMORY or is_postgres(location):
        return True
    with folder_errors(location):
        return Path(location, RECORDS_FILE).exists()


def is_read_only(location: str) -> bool:
    """Whether it is a folder whose store this process may read but not write."""
    if location == IN_MEMORY or is_postgres(location):
        return False
    records = Path(location, RECORDS_FILE)
    is_writable = os.access(location, os.W_OK) and os.access(records, os.W_OK)
    return os.access(records, os.R_OK) and not is_writable


@contextmanager
def folder_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot open a store at {name}: {error.strerror}; choose a writable folder."
        ) from error


def public_name(location: str) -> str:
    """`location` without its password."""
    if not is_postgres(location):
        return location
    bare = re.sub(r"(?<=[?&])(ssl)?password=[^&]*", r"\1password=***", location)
    return re.sub(r"(://[^:/@]*):.*@", r"\1@", bare)


def _data_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("semmem", appauthor=False)
