"""Exports as files."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from semmem.errors import InputError
from semmem.models.embedders import resolve_embedder
from semmem.scope import Scope
from semmem.store import transfer

File: TypeAlias = "str | os.PathLike[str] | IO[str]"


def export(scope: Scope, file: File) -> int:
    """A path is replaced only once the export is whole."""
    if not isinstance(file, str | os.PathLike):
        return transfer.export_lines(scope.store.database, lambda line: file.write(line + "\n"))
    path = Path(file)
    with file_errors(path), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "export")
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8", newline="\n") as opened:
            rows = export(scope, opened)
            opened.flush()
            os.fsync(opened.fileno())
        draft.replace(path)
    return rows


def import_from(scope: Scope, file: File) -> int:
    if isinstance(file, str | os.PathLike):
        with file_errors(Path(file)), Path(file).open(encoding="utf-8") as opened:
            return import_from(scope, opened)
    rows = transfer.import_lines(
        scope.store.database, file, str(getattr(file, "name", "The input"))
    )
    if (embedder := scope.store.settings().embedder) != scope.embedding.name:
        scope.embedding.embedder = resolve_embedder(embedder)
    return rows


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {path}: {error.strerror}.") from error
