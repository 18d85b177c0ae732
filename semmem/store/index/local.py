"""This process's embedded vector index, kept in step with the records."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from semmem.errors import StoreError
from semmem.records import Progress
from semmem.store.db.protocol import Database
from semmem.store.index.replay import batch_bytes, replay
from semmem.store.index.slots import Checkpoint, Slot, file_sizes, unfilled_bytes
from semmem.store.location import RECORDS_FILE
from semmem.store.tables import changes, settings, vectors
from semmem.store.tables.settings import WHOLE_STORE, Settings
from semmem_backends import Backend, IndexFailedError, VectorIndex
from semmem_backends.protocol import Vectors

_log = logging.getLogger("semmem")
_T = TypeVar("_T")
# Engines only mark points as deleted, so an index is rebuilt after an erasure. With this many
# vectors that is left to `tidy`, and no caller waits for it.
_LARGE = 20_000


@dataclass
class _Replica:
    index: VectorIndex
    place: Path
    generation: str
    seq: int = 0
    saved: bool = False
    # Whether its files still hold points that were erased.
    is_stale: bool = False


class LocalIndex:
    def __init__(self, database: Database, root: Path, backend: Callable[[str], Backend]) -> None:
        self._database = database
        self._root = root
        self._backend = backend
        self._slot: Slot | None = None
        self._replica: _Replica | None = None
        self._lock = threading.RLock()
        self._building = threading.RLock()
        # The folder of an index that is being built.
        self._spare: str | None = None

    def search(
        self, vector: Vectors, k: int, partitions: Sequence[str], groups: Sequence[int] | None
    ) -> list[int]:
        found = self._use(lambda index: index.search(vector, k, partitions, groups))
        self._drop_erased(wait=False)
        return [id_ for id_, _ in found or []]

    def count(self) -> int:
        return self._use(lambda index: index.count()) or 0

    def catch_up(self) -> None:
        self._use(lambda index: None)
        self._drop_erased(wait=True)
        self._checkpoint()

    def _drop_erased(self, *, wait: bool) -> None:
        """Replace a small, stale index. Other searches go on meanwhile, in the old one."""
        if self._is_stale() and self._is_small() and self._building.acquire(blocking=wait):
            try:
                self._use(lambda index: None)
                if self._is_stale():
                    self._rebuild_as_it_is(threading.Event())
            finally:
                self._building.release()

    def holds_erased(self) -> bool:
        """Whether the files of this or another process's index still hold an erased vector."""
        with self._lock, self._failures(), self._database.read() as sql:
            others = Slot.checkpoints(self._root, besides=self._slot)
            behind = (saved is None or changes.erased_after(sql, saved.seq) for saved in others)
            return self._is_stale() or any(behind)

    def _is_small(self) -> bool:
        with self._database.read() as sql:
            return settings.counter(sql, WHOLE_STORE, "vectors") < _LARGE

    def _is_stale(self) -> bool:
        with self._lock:
            return bool(self._replica and self._replica.is_stale)

    def _rebuild_as_it_is(self, cancel: threading.Event) -> None:
        with self._database.read() as sql:
            stored = settings.load(sql)
        self._replace(stored, cancel, lambda: None, None)

    def close_when_built(self) -> None:
        """Wait for any rebuild to finish, then close the index. Its next use reopens it."""
        with self._building:
            self.close()

    def tidy(self, cancel: threading.Event) -> None:
        with self._building:
            if (
                self._is_far_behind()
                or self._use(lambda index: index.needs_optimizing())
                or self._is_stale()
            ):
                self._rebuild_as_it_is(cancel)
        self._checkpoint()

    def _is_far_behind(self) -> bool:
        """Whether catching up would only fill an index that then has to be replaced."""
        with self._database.read() as sql:
            wanted = settings.counter(sql, WHOLE_STORE, "vectors")
        if wanted < _LARGE:
            return False
        held = self._use(lambda index: index.count(), catch_up=False) or 0
        return wanted - held > max(_LARGE, held)

    def rebuild(
        self, wanted: Settings, switch: Callable[[], None], progress: Progress | None
    ) -> None:
        """Build an index with these settings, and only then call `switch`."""
        with self._building:
            if wanted.dimensions:
                self._replace(wanted, threading.Event(), switch, progress)
            else:
                switch()

    def discard(self) -> None:
        with self._lock, self._failures():
            self._forget_if_deleted()
            if self._slot:
                self._discard()

    def delete_idle(self) -> None:
        """Delete the indexes that no process is using. They are rebuilt on demand."""
        with self._failures():
            Slot.sweep(self._root, keep_one=False)

    def _replace(
        self,
        stored: Settings,
        cancel: threading.Event,
        switch: Callable[[], None],
        progress: Progress | None,
    ) -> None:
        """Build a new index and swap it in. Searches use the current one meanwhile."""
        with self._failures():
            with self._lock:
                spare = self._create(stored)
                self._spare = spare.place.name
            try:
                with self._database.read() as sql:
                    started_at = changes.newest(sql)
                for reached in replay(self._database, spare.index, 0, progress):
                    spare.seq = reached
                    self._taken_slot().require_space(batch_bytes(stored.dimensions))
                    if cancel.is_set():
                        return
                if spare.index.needs_optimizing():
                    self._taken_slot().require_space(2 * sum(file_sizes(spare.place).values()))
                    spare.index.optimize(cancel)
                with self._database.read() as sql:
                    spare.is_stale = changes.erased_after(sql, started_at)
                with self._lock:
                    switch()
                    self._discard()
                    self._replica = spare
            except IndexFailedError:
                if not cancel.is_set():
                    raise
            finally:
                self._spare = None
                if spare is not self._replica:
                    _destroy(spare)
        self._use(lambda index: None)
        self._checkpoint()

    def _checkpoint(self) -> None:
        with self._lock, self._failures():
            self._forget_if_deleted()
            if self._replica and not self._replica.saved and not self._replica.is_stale:
                self._replica.index.flush()
                self._save(self._replica, self._replica.index.count(), {})

    def close(self) -> None:
        with self._lock, self._failures():
            self._forget_if_deleted()
            replica, self._replica = self._replica, None
            try:
                if replica and replica.is_stale:
                    _destroy(replica)
                elif replica:
                    points = replica.index.count()
                    if not replica.saved:
                        replica.index.flush()
                    replica.index.close()
                    self._save(replica, points, file_sizes(replica.place))
            finally:
                if self._slot:
                    self._slot.release()
                    self._slot = None
                    Slot.sweep(self._root)

    def _use(self, action: Callable[[VectorIndex], _T], *, catch_up: bool = True) -> _T | None:
        """Run `action` on the up-to-date index. Returns `None` if no vector was ever stored."""
        with self._lock, self._failures():
            try:
                self._forget_if_deleted()
                index = self._current(catch_up)
                return action(index) if index else None
            except (IndexFailedError, FileNotFoundError) as error:
                _log.warning("Rebuilding the vector index from the records: %s", error)
                self._forget_if_deleted()
                self._discard()
                index = self._current(catch_up)
                return action(index) if index else None

    def _forget_if_deleted(self) -> None:
        """Let go of an index whose folder someone has deleted, so that it is built again."""
        if self._replica and not self._replica.place.is_dir():
            _destroy(self._replica)
            self._replica = None
        if self._slot and not self._slot.folder.is_dir():
            self._slot.release()  # the lock file may be deleted too, voiding the lock
            self._slot = None

    def _current(self, catch_up: bool) -> VectorIndex | None:
        with self._database.read() as sql:
            stored = settings.load(sql)
        if self._replica and self._replica.generation != stored.generation:
            self._discard()
        if not stored.dimensions or not self._backend(stored.backend).embedded:
            return None
        replica = self._replica = self._replica or self._reopen(stored) or self._create(stored)
        with self._database.read() as sql:
            if not catch_up or replica.seq == changes.newest(sql):
                return replica.index
            filled_up_to = replica.seq or changes.newest(sql)
        replica.saved = False
        self._taken_slot().require_space(batch_bytes(stored.dimensions))
        self._taken_slot().mark_unsound()
        for reached in replay(self._database, replica.index, replica.seq):
            replica.seq = reached
            self._taken_slot().require_space(batch_bytes(stored.dimensions))
        with self._database.read() as sql:
            replica.is_stale |= changes.erased_after(sql, filled_up_to)
        return replica.index

    def _reopen(self, stored: Settings) -> _Replica | None:
        slot = self._taken_slot()
        saved = slot.checkpoint()
        if saved is None or saved.generation != stored.generation:
            if saved is None and not slot.is_unused() and not self._spare:
                _log.warning("Rebuilding the vector index, which was not closed properly.")
            slot.clear(self._spare)
            return None
        slot.clear(self._spare, keep=saved.folder)
        place = slot.folder / saved.folder
        with self._database.read() as sql:
            if changes.stamp_of(sql, saved.seq) != saved.stamp:
                raise IndexFailedError("it was made from other records")
        if not place.is_dir() or (saved.sizes and saved.sizes != file_sizes(place)):
            raise IndexFailedError("some of its files are missing or damaged")
        if not slot.has_space(unfilled_bytes(place)):
            raise IndexFailedError("there is too little free space to open it")
        index = self._open(place, stored)
        self._replica = _Replica(index, place, stored.generation, saved.seq, saved=True)
        if index.count() != saved.points:
            raise IndexFailedError("it has lost points")
        self._probe(index, saved.seq)
        # Opening resizes files. Forget the recorded sizes, or a crash would fail the size check.
        self._save(self._replica, saved.points, {})
        return self._replica

    def _probe(self, index: VectorIndex, seq: int) -> None:
        """Detect damage: a search for the last vector added must return that vector."""
        with self._database.read() as sql:
            recent = changes.after(sql, seq - 1, 2)
            points = vectors.points(sql, [recent[0].last_id]) if len(recent) == 1 else None
        if points and points.vectors[0].any():
            found = index.search(points.vectors[0], 5, points.partitions, points.groups)
            if not found or not 0.98 < found[0][1] < 1.02:
                raise IndexFailedError("its vectors are damaged")

    def _create(self, stored: Settings) -> _Replica:
        self._taken_slot().require_space()
        place = self._taken_slot().new_place()
        return _Replica(self._open(place, stored), place, stored.generation)

    def _open(self, place: Path, stored: Settings) -> VectorIndex:
        backend = self._backend(stored.backend)
        return backend.open(str(place), stored.dimensions, stored.quantization)

    def _discard(self) -> None:
        replica, self._replica = self._replica, None
        slot = self._taken_slot()
        slot.mark_unsound()
        if replica:
            _destroy(replica)
        else:
            slot.clear(self._spare)

    def _save(self, replica: _Replica, points: int, sizes: dict[str, int]) -> None:
        with self._database.read() as sql:
            stamp = changes.stamp_of(sql, replica.seq)
        self._taken_slot().save(
            Checkpoint(replica.place.name, replica.generation, replica.seq, stamp, points, sizes)
        )
        replica.saved = True

    def _taken_slot(self) -> Slot:
        if self._slot is None:
            if (self._root.parent / RECORDS_FILE).exists() and not (self._root / "0").exists():
                _log.warning("Rebuilding the vector index, which is missing, from the records.")
            self._slot = Slot.claim(self._root)
            Slot.sweep(self._root)  # a process that was killed could not
        return self._slot

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (IndexFailedError, OSError) as error:
            raise StoreError(
                f"The vector index in {self._root} cannot be used ({error}); the records are "
                "intact, so check that the folder is writable and the disk has space."
            ) from error


def _destroy(replica: _Replica) -> None:
    try:
        replica.index.close()
    except IndexFailedError as error:
        _log.debug("An index that is being deleted did not close: %s", error)
    if replica.place.exists():
        shutil.rmtree(replica.place)
