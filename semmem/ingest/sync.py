"""`sync`: read a folder's new and changed files, and close what its deleted ones said."""

import os
import time
from dataclasses import replace
from pathlib import Path

from semmem import checks
from semmem.errors import InputError
from semmem.ingest.append import append
from semmem.ingest.pipeline import Details, prepare
from semmem.ingest.readers.folders import files_in
from semmem.ingest.session import Session
from semmem.ingest.write import Batch, Draft, write
from semmem.records import Progress, Sync
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import with_kept_ids
from semmem.store.ids import fingerprint
from semmem.store.tables import captures, occurrences, synced_files
from semmem.store.tables.captures import Capture
from semmem.upkeep import closing
from semmem.upkeep.erasure import tombstones
from semmem.upkeep.erasure.blanking import Texts, blank_capture

# A file written this recently could change again within the same tick of its file system's clock.
_SETTLING_NANOSECONDS = 2_000_000_000
_UNSETTLED = 0


def sync(session: Session, place: str | os.PathLike[str], progress: Progress | None) -> Sync:
    if not isinstance(place, str | os.PathLike):
        raise InputError(f"folder must be a path, not {type(place).__name__}.")
    path = checks.real_path(place)
    if not os.path.isdir(path):  # noqa: PTH112 - `Path.is_dir` raises if access is denied
        raise InputError(f"{path} is not a folder, so nothing was changed; check the path.")
    files = {_key(file): file for file in map(_resolved, files_in(path))}
    folder = _Folder(session, path)
    for done, file in enumerate(files.values(), 1):
        folder.update(file)
        if progress:
            progress(done, len(files))
    # Closing comes last, so that a renamed file's facts are open throughout.
    folder.close_all_but(set(files))
    session.wrote()
    return folder.outcome()


class _Folder:
    """One pass over a folder. Each file is a transaction, so a stopped pass keeps its work."""

    def __init__(self, session: Session, path: Path) -> None:
        self._session, self._scope = session, session.scope
        self._prefix = _name(self._scope, path).rstrip(os.sep) + os.sep
        self._id = fingerprint(self._scope.namespace.id, os.fsencode(path))
        with self._scope.read() as sql:
            self._seen = synced_files.last_seen(sql, self._id)
        self._added: list[str] = []
        self._changed: list[str] = []
        self._deleted: set[str] = set()
        self._failed: list[str] = []
        self._warnings: list[str] = []
        self._unchanged = 0

    def update(self, file: Path) -> None:
        scope, key = self._scope, _key(file)
        known = self._seen.get(key)
        try:
            stamp = _stamp(file)  # taken first, so that a change during the reading is noticed
            if stamp != _UNSETTLED and known and stamp == known.stamp:
                self._unchanged += 1
                return
            batch = prepare(scope, file, Details())
        except InputError as error:
            self._failed.append(str(error))
            return
        seen = synced_files.Seen(stamp, fingerprint(self._id, batch.raw))
        with scope.write() as sql:
            if known and seen.digest == known.digest:
                synced_files.restamp(sql, self._id, key, stamp)
                self._unchanged += 1
                return
            batch = _without_erased(sql, scope, batch)
            now = before = synced_files.remove(sql, self._id, key)
            has_grown = len(before) == len(batch.drafts) == 1 and append(
                sql, scope, min(before), batch.drafts[0]
            )
            if not has_grown:
                now = {capture.id for capture in write(sql, scope, batch).captures}
            synced_files.add(sql, scope.namespace.id, self._id, key, seen, now)
            left = before - synced_files.still_held(sql, self._id, before)
            closing.end_captures(sql, left, scope.now(), "revised")
        if key in self._seen and now == before and not has_grown:
            self._unchanged += 1
            return
        name = _name(scope, file)
        (self._changed if key in self._seen else self._added).append(name)
        self._warnings += (f"{name}: {warning}" for warning in batch.warnings)
        self._session.wrote()

    def close_all_but(self, listed: set[int]) -> None:
        scope = self._scope
        with scope.read() as sql:
            under = captures.open_and_whole(sql, scope.namespace, self._prefix)
        # Files that `ingest` read before the folder was first synced are closed too, once gone.
        missing = {
            capture
            for capture, name in under
            if not checks.names_a_file(name) and _is_a_true_path(name)
        }
        gone = self._seen.keys() - listed
        if not gone and not missing:
            return
        with scope.write() as sql:
            ending = missing.union(*(synced_files.remove(sql, self._id, key) for key in gone))
            ending -= synced_files.still_held(sql, self._id, ending)
            closing.end_captures(sql, ending, scope.now(), "deleted")
            self._deleted = {each.source for each in captures.by_id(sql, ending).values()}

    def outcome(self) -> Sync:
        return Sync(
            added=tuple(self._added),
            changed=tuple(self._changed),
            deleted=tuple(sorted(self._deleted)),
            unchanged=self._unchanged,
            failed=tuple(self._failed),
            warnings=tuple(self._warnings),
        )


def _without_erased(sql: Sql, scope: Scope, batch: Batch) -> Batch:
    """`batch` as an erasure would leave it, so that no edit of a file undoes one."""
    drafts, left_out = [], 0
    for draft in batch.drafts:
        new, rows = draft.capture, with_kept_ids(sql, scope.namespace.id, draft.rows)
        if isinstance(new, Capture) or not (
            erased := tombstones.erased_among(sql, scope.namespace, new, rows)
        ):
            drafts.append(draft)
            continue
        left_out += len(erased)
        spans = [(row.span_start, row.span_end) for row in erased]
        blanked = blank_capture(Texts(new.clean, new.raw), new.title, rows, spans)
        gone = {row.id for row in blanked.going}
        staying = {row.id: row for row in (*rows, *blanked.reworded) if row.id not in gone}
        staying |= {row.id: row for row in occurrences.regrouped(staying.values(), gone)}
        if staying:
            clean, raw = blanked.texts
            digest = fingerprint(clean, raw)
            edited = new._replace(clean=clean, raw=raw or clean, title=blanked.title, digest=digest)
            drafts.append(Draft(edited, [*staying.values()]))
    warnings = [f"{left_out} erased fact(s) stay out"] if left_out else []
    return replace(batch, drafts=drafts, warnings=(*batch.warnings, *warnings))


def _resolved(file: Path) -> Path:
    return checks.real_path(file) if os.path.islink(file) else file  # noqa: PTH114 - never raises


def _key(file: Path) -> int:
    return fingerprint(os.fsencode(file))


def _name(scope: Scope, path: Path) -> str:
    return scope.policy.redact(checks.storable(str(path)))


def _is_a_true_path(name: str) -> bool:
    """Whether a source's name is still its path: nothing in it was redacted or replaced."""
    return "\ufffd" not in name and "[redacted" not in name.casefold()


def _stamp(file: Path) -> int:
    """A hash that changes when the file does. The inode's time catches a restored `mtime`."""
    try:
        found = file.stat()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error
    if abs(time.time_ns() - found.st_ctime_ns) < _SETTLING_NANOSECONDS:
        return _UNSETTLED
    return fingerprint(found.st_size, found.st_mtime_ns, found.st_ctime_ns)
