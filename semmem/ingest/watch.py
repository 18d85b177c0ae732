"""Waiting for a folder to change."""

from collections.abc import Iterator
from pathlib import Path

import watchfiles

from semmem.errors import InputError

_LOOK_EVERY_MILLISECONDS = 1_000
_GIT_RULES = (".gitignore", ".git/info/exclude", ".git/index")


def changes(folder: Path, store: Path) -> Iterator[None]:
    """Yield once watching has begun, and after each burst of changes outside `store`.

    It ends if the folder is removed or replaced, since the watch is then on the old one.
    """

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        parts = path.relative_to(folder).parts if path.is_relative_to(folder) else ()
        is_hidden = any(part.startswith(".") for part in parts)
        is_the_stores = path.is_relative_to(store) and not folder.is_relative_to(store)
        decides_what_is_ignored = any(map(path.match, _GIT_RULES))
        return (decides_what_is_ignored or not is_hidden) and not is_the_stores

    try:
        identity = _identity(folder)
        bursts = watchfiles.watch(
            folder,
            watch_filter=matters,
            rust_timeout=_LOOK_EVERY_MILLISECONDS,
            yield_on_timeout=True,
        )
        for number, burst in enumerate(bursts):
            was_removed = (watchfiles.Change.deleted, str(folder)) in burst
            if was_removed or _identity(folder) != identity:
                return
            if burst or not number:
                yield
    except OSError as error:
        raise InputError(f"{folder} cannot be watched: {error.strerror or error}.") from error


def _identity(folder: Path) -> tuple[int, int]:
    found = folder.stat()
    return found.st_dev, found.st_ino
