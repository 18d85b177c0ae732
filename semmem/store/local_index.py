"""This process's embedded vector index, kept in step with the records."""

from __future__ import annotations

import logging
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from semmem.errors import StoreError
from semmem.store import changes, settings, vectors
from semmem.store.database import Database
from semmem.store.replay import replay
from semmem.store.slots import Checkpoint, Slot, file_sizes
from semmem_backends import Backend, IndexFailedError, VectorIndex
from semmem_backends.protocol import Vectors

_log = logging.getLogger("semmem")
_T = TypeVar("_T")


@dataclass
class _Replica:
    index: VectorIndex
    place: Path
    generation: str
    seq: int = 0
    saved: bool = False


class LocalIndex:
    def __init__(self, database: Database, root: Path, backend: Callable[[str], Backend]) -> None:
        self._database = database
        self._root = root
        self._backend = backend
        self._slot: Slot | None = None
        self._replica: _Replica | None = None
        self._lock = threading.RLock()
        self._optimizing = threading.Lock()

    def search(
        self, vector: Vectors, k: int, partitions: Sequence[str], groups: Sequence[int] | None
    ) -> list[int]:
        found = self._use(lambda index: index.search(vector, k, partitions, groups))
        return [id_ for id_, _ in found or []]

    def catch_up(self) -> None:
        self._use(lambda index: None)

    def checkpoint(self) -> None:
        with self._lock, self._failures():
            if self._replica and not self._replica.saved:
                self._replica.index.flush()
                self._save(self._replica, self._replica.index.count(), {})

    def optimize(self, cancel: threading.Event) -> None:
        """When it is due, build a better index beside the one in use, and change over."""
        with self._optimizing, self._failures():
            if not self._use(lambda index: index.needs_optimizing()):
                return
            with self._database.read() as sql:
                stored = settings.load(sql)
            better = self._create(stored)
            try:
                for step in replay(self._database, better.index, 0):
                    better.seq = step.seq
                    if cancel.is_set():
                        return
                better.index.optimize(cancel)
                with self._lock:
                    self._taken_slot().mark_unsound()
                    self._replica, better = better, self._replica or better
                    self.checkpoint()
            except IndexFailedError:
                if not cancel.is_set():
                    raise
            finally:
                if better is not self._replica:
                    _destroy(better)

    def close(self) -> None:
        with self._lock, self._failures():
            replica, self._replica = self._replica, None
            try:
                if replica:
                    points = replica.index.count()
                    replica.index.flush()
                    replica.index.close()
                    self._save(replica, points, file_sizes(replica.place))
            finally:
                if self._slot:
                    self._slot.release()
                    self._slot = None

    def _use(self, action: Callable[[VectorIndex], _T]) -> _T | None:
        """Run `action` on an index that is up to date. There is none before the first vector."""
        with self._lock, self._failures():
            try:
                index = self._current()
                return action(index) if index else None
            except IndexFailedError as error:
                _log.warning("Rebuilding the vector index from the records: %s", error)
                self._discard()
                index = self._current()
                return action(index) if index else None

    def _current(self) -> VectorIndex | None:
        with self._database.read() as sql:
            if self._replica and self._replica.seq == changes.newest(sql):
                return self._replica.index
            stored = settings.load(sql)
        if self._replica and self._replica.generation != stored.generation:
            self._discard()
        if not stored.dimensions:
            return None
        replica = self._replica = self._replica or self._reopen(stored) or self._create(stored)
        with self._database.read() as sql:
            if replica.seq == changes.newest(sql):
                return replica.index
        replica.saved = False
        self._taken_slot().mark_unsound()
        for step in replay(self._database, replica.index, replica.seq):
            replica.seq = step.seq
        return replica.index

    def _reopen(self, stored: settings.Settings) -> _Replica | None:
        slot = self._taken_slot()
        saved = slot.checkpoint()
        if saved is None or saved.generation != stored.generation:
            if saved is None and not slot.is_unused():
                _log.warning("Rebuilding the vector index, which was not closed properly.")
            slot.clear()
            return None
        slot.clear(keep=saved.folder)
        place = slot.folder / saved.folder
        with self._database.read() as sql:
            if changes.stamp_of(sql, saved.seq) != saved.stamp:
                raise IndexFailedError("it was made from other records")
        if not place.is_dir() or (saved.sizes and saved.sizes != file_sizes(place)):
            raise IndexFailedError("some of its files are missing or damaged")
        index = self._open(place, stored)
        self._replica = _Replica(index, place, stored.generation, saved.seq, saved=True)
        if index.count() != saved.points:
            raise IndexFailedError("it has lost points")
        self._probe(index, saved.seq)
        return self._replica

    def _probe(self, index: VectorIndex, seq: int) -> None:
        """The last vector that went in should find itself."""
        with self._database.read() as sql:
            recent = changes.after(sql, seq - 1, 2)
            points = vectors.points(sql, [recent[0].last_id]) if len(recent) == 1 else None
        if points and points.vectors[0].any():
            found = index.search(points.vectors[0], 5, points.partitions, points.groups)
            if not found or not 0.98 < found[0][1] < 1.02:
                raise IndexFailedError("its vectors are damaged")

    def _create(self, stored: settings.Settings) -> _Replica:
        place = self._taken_slot().new_place()
        return _Replica(self._open(place, stored), place, stored.generation)

    def _open(self, place: Path, stored: settings.Settings) -> VectorIndex:
        backend = self._backend(stored.backend)
        return backend.open(str(place), stored.dimensions, stored.quantization)

    def _discard(self) -> None:
        replica, self._replica = self._replica, None
        slot = self._taken_slot()
        slot.mark_unsound()
        if replica:
            _destroy(replica)
        else:
            slot.clear()

    def _save(self, replica: _Replica, points: int, sizes: dict[str, int]) -> None:
        with self._database.read() as sql:
            stamp = changes.stamp_of(sql, replica.seq)
        self._taken_slot().save(
            Checkpoint(replica.place.name, replica.generation, replica.seq, stamp, points, sizes)
        )
        replica.saved = True

    def _taken_slot(self) -> Slot:
        if self._slot is None:
            self._slot = Slot.first_free(self._root)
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
