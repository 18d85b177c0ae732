"""Numbered index folders. An embedded engine serves one process, so each process takes its own."""

from __future__ import annotations

import errno
import json
import os
import shutil
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import FileLock

_LEAST_FREE_BYTES = 8_000_000
_CHECKPOINT = "checkpoint.json"
# With fewer points, an index is built in a fraction of a second.
_SLOW_TO_BUILD = 2_000


@dataclass(frozen=True)
class Checkpoint:
    """Records that the index in `folder` is intact, and has applied changes up to `seq`."""

    folder: str
    generation: str
    seq: int
    stamp: int
    points: int
    # The size of each file, once the engine has closed them.
    sizes: dict[str, int]


class Slot:
    def __init__(self, folder: Path, lock: FileLock) -> None:
        self.folder = folder
        self._lock = lock
        self._checkpoint = folder / _CHECKPOINT

    @staticmethod
    def prepare(root: Path) -> None:
        for folder in (root.parent, root, root / "0"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @classmethod
    def claim(cls, root: Path) -> Slot:
        """The idle slot with the newest index, or else a new one."""
        cls.prepare(root)
        with _turn(root):
            free = chain(_newest_first(root), (root / str(number) for number in count()))
            return next(filter(None, map(cls.take, free)))

    @classmethod
    def sweep(cls, root: Path, *, keep_one: bool = True) -> None:
        """Delete the indexes of processes that have ended, but for one that the next can use.

        Beside an index that is in use, that one is kept only if it would be slow to build again.
        """
        if not root.is_dir():
            return
        with _turn(root), ExitStack() as held:
            folders, idle = _newest_first(root), []
            for slot in filter(None, map(cls.take, folders)):
                held.callback(slot.release)
                idle.append(slot)
            saved = idle[0].checkpoint() if idle and keep_one else None
            if saved and (len(idle) == len(folders) or saved.points >= _SLOW_TO_BUILD):
                del idle[0]
            for slot in idle:
                slot.delete()

    @classmethod
    def checkpoints(cls, root: Path, besides: Slot | None) -> list[Checkpoint | None]:
        """The checkpoint of each other slot that holds an index. `None` if it is being changed."""
        if not root.is_dir():
            return []
        with _turn(root):
            folders = {path.parent for path in root.glob("*/*/")}
            others = (each for each in folders if besides is None or each != besides.folder)
            return [_read_checkpoint(folder / _CHECKPOINT) for folder in others]

    @classmethod
    def take(cls, folder: Path) -> Slot | None:
        lock = file_lock(folder.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            return None
        folder.mkdir(mode=0o700, exist_ok=True)
        return cls(folder, lock)

    def new_place(self) -> Path:
        return self.folder / os.urandom(6).hex()

    def is_unused(self) -> bool:
        return not any(self.folder.iterdir())

    def checkpoint(self) -> Checkpoint | None:
        return _read_checkpoint(self._checkpoint)

    def save(self, checkpoint: Checkpoint) -> None:
        draft = self._checkpoint.with_suffix(".new")
        draft.write_text(json.dumps(asdict(checkpoint)))
        draft.replace(self._checkpoint)
        place = self.folder / checkpoint.folder
        for path in (self._checkpoint, place, *place.rglob("*")):
            path.chmod(0o700 if path.is_dir() else 0o600)

    def has_space(self, size: int) -> bool:
        return shutil.disk_usage(self.folder).free >= _LEAST_FREE_BYTES + size

    def require_space(self, size: int = 0) -> None:
        """Raise if the disk is nearly full: a failed write to a mapped file kills the process."""
        if not self.has_space(size):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def mark_unsound(self) -> None:
        """Delete the checkpoint before changing the index, so that a crash forces a rebuild."""
        self._checkpoint.unlink(missing_ok=True)

    def clear(self, spare: str | None = None, keep: str | None = None) -> None:
        if keep is None:
            self.mark_unsound()
        for path in self.folder.iterdir():
            if path.is_dir() and path.name not in (spare, keep):
                shutil.rmtree(path)

    def release(self) -> None:
        self._lock.release()

    def delete(self) -> None:
        """Its lock file stays: a process that had opened that would lock a file no other sees."""
        self.clear()
        if self.folder.name != "0":  # without which the index would seem to have been lost
            shutil.rmtree(self.folder)


def _turn(root: Path) -> FileLock:
    """Held to claim or sweep, so that a slot which is only being looked at does not seem in use."""
    return file_lock(root / "slots.lock")


def _newest_first(root: Path) -> list[Path]:
    def age(folder: Path) -> tuple[int, int]:
        saved = _read_checkpoint(folder / _CHECKPOINT)
        return -saved.seq if saved else 1, int(folder.name)

    slots = (path for path in root.iterdir() if path.name.isdecimal() and path.is_dir())
    return sorted(slots, key=age)


def _read_checkpoint(path: Path) -> Checkpoint | None:
    try:
        return Checkpoint(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None  # the caller rebuilds, and says so


def file_lock(path: Path) -> FileLock:
    """A lock that the system frees when its holder dies."""
    from filelock import FileLock  # slow to import, and a write takes no such lock

    return FileLock(path, mode=0o600, thread_local=False)


def file_sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def unfilled_bytes(folder: Path) -> int:
    """Total size of the holes in sparse files. On tmpfs, reading a mapped hole allocates it."""
    stats = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum(max(s.st_size - 512 * getattr(s, "st_blocks", s.st_size), 0) for s in stats)
