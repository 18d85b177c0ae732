"""Copies of a store: exports, imports and backups."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from semmem import checks
from semmem.errors import InputError
from semmem.models.embedders import resolve_embedder
from semmem.runtime.scope import Scope
from semmem.store import transfer
from semmem.store.ids import Namespace
from semmem.store.index.engines import resolve_backend
from semmem.store.store import Store

File: TypeAlias = "str | os.PathLike[str] | IO[str]"


def export(scope: Scope, file: File, namespace: str | None) -> int:
    """Export as JSON Lines. A file is replaced atomically, once the export is complete."""
    if not isinstance(file, str | os.PathLike):
        _require_open(file, "write")
        if namespace is not None:
            checks.text(namespace, "namespace")
        only = None if namespace is None else Namespace(checks.storable(namespace))
        database = scope.store.database
        return transfer.export_lines(database, lambda line: file.write(line + "\n"), only)
    path = checks.path(file)
    with file_errors(path):
        if path.exists() and not path.is_file():  # such as a pipe, which must not be replaced
            with path.open("w", encoding="utf-8", newline="\n") as opened:
                return export(scope, opened, namespace)
        return _export_whole(scope, checks.real_path(path), namespace)


def _export_whole(scope: Scope, path: Path, namespace: str | None) -> int:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "export")
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8", newline="\n") as opened:
            rows = export(scope, opened, namespace)
            opened.flush()
            os.fsync(opened.fileno())
        draft.replace(path)
    return rows


def import_from(scope: Scope, file: File) -> int:
    if isinstance(file, str | os.PathLike):
        with file_errors(Path(file)), checks.path(file).open(encoding="utf-8") as opened:
            return import_from(scope, opened)
    _require_open(file, "read")
    rows = transfer.import_lines(
        scope.store.database, file, str(getattr(file, "name", "The input"))
    )
    if (embedder := scope.store.settings().embedder) != scope.embedding.name:
        scope.embedding.embedder = resolve_embedder(embedder)
    return rows


def backup(scope: Scope, folder: str | os.PathLike[str], namespace: str | None) -> int:
    """Copy one snapshot into a new store at `folder`, which appears only once it is complete."""
    if not isinstance(folder, str | os.PathLike) or "://" in str(folder):
        raise InputError("A backup goes to a new folder; export and import reach a server.")
    path = checks.real_path(folder)
    with file_errors(path):
        if path.exists() and (path.is_file() or any(path.iterdir())):
            raise InputError(f"{path} is not empty; back up to a new folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        stored = scope.store.settings()
        # A copy must never write to the live store's server.
        is_local = stored.backend in ("qdrant", "chroma")
        backend = resolve_backend(stored.backend) if is_local else None
        codes = stored.quantization if is_local else None
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            snapshot, draft = Path(scratch, "rows"), Path(scratch, "store")
            rows = export(scope, snapshot, namespace)
            copy = Store(str(draft), backend, codes, stored.embedder)
            with closing(copy), snapshot.open(encoding="utf-8") as lines:
                transfer.import_lines(copy.database, lines, "The snapshot")
            draft.replace(path)
    return rows


def _require_open(file: object, action: str) -> None:
    if not hasattr(file, action) or isinstance(file, io.RawIOBase | io.BufferedIOBase):
        raise InputError(f"file must be a path, or a file that is open to {action} text.")


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {path}: {error.strerror}.") from error
