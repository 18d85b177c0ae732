"""Runs queued extraction jobs, a few at a time, without paying for any job twice."""

import logging
import threading
import time

from semmem.errors import ModelError, SemmemError
from semmem.ingest.distil.extract import distil
from semmem.models.chat import ChatModel
from semmem.models.prices import ProviderError
from semmem.runtime.scope import Scope
from semmem.store.tables import jobs

_log = logging.getLogger("semmem")
_CONCURRENT_CALLS = 4
_POLL_SECONDS = 0.2


class ExtractionPendingError(ModelError):
    """Some passages were not extracted. `__cause__` is the first one's error."""


class ExtractionQueue:
    """The extractions of one namespace, or of one research run in it."""

    def __init__(self, scope: Scope, model: ChatModel) -> None:
        self._scope = scope
        self._model = model
        self._queue = scope.namespace.id, scope.meter.run
        self._turn = threading.Lock()
        self._held: set[jobs.Job] = set()
        self._failure: BaseException | None = None
        self.stop = threading.Event()

    def drain(self) -> None:
        """Try every job that has not been tried and that no other process holds."""
        with self._turn:
            with self._scope.read() as sql:
                callers = min(jobs.untried(sql, *self._queue), _CONCURRENT_CALLS)
            halt = threading.Event()
            threads = [
                threading.Thread(
                    target=self._call, args=(halt,), name="semmem-extract", daemon=True
                )
                for _ in range(callers)
            ]
            try:
                for thread in threads:
                    thread.start()
                for thread in threads:
                    self._wait_for(thread)
            finally:
                halt.set()
            failure, self._failure = self._failure, None
            if failure:
                raise failure

    def flush(self) -> None:
        with self._scope.write() as sql:
            jobs.retry_reported(sql, *self._queue)
        while not self.stop.is_set():
            self.drain()
            with self._scope.write() as sql:
                waiting = jobs.untried(sql, *self._queue)
                errors = jobs.report_failures(sql, *self._queue)
            if errors:
                raise ExtractionPendingError(
                    f"{errors[0]} Extraction of {len(errors) + waiting} passage(s) stays pending; "
                    "their sentences are searchable, and flush() tries again."
                ) from ModelError(errors[0])
            if not waiting:
                return
            time.sleep(_POLL_SECONDS)  # another process holds them

    def _wait_for(self, thread: threading.Thread) -> None:
        while thread.is_alive():
            thread.join(jobs.LEASE_SECONDS / 4)
            with self._scope.write() as sql:
                jobs.renew(sql, list(self._held))

    def _call(self, halt: threading.Event) -> None:
        try:
            while not halt.is_set() and not self.stop.is_set():
                with self._scope.write() as sql:
                    job = jobs.claim(sql, *self._queue)
                if job is None:
                    return
                self._try(job, halt)
        except Exception as error:  # noqa: BLE001 - `drain` raises it in the caller's thread
            self._failure = error
            halt.set()

    def _try(self, job: jobs.Job, halt: threading.Event) -> None:
        self._held.add(job)
        try:
            distil(self._scope, self._model, job)
        except SemmemError as error:
            _log.warning("A passage stays pending: %s", error)
            with self._scope.write() as sql:
                jobs.fail(sql, job, str(error))
            if isinstance(error, ProviderError) and not error.about_the_input:
                halt.set()  # the other jobs would fail in the same way
        finally:
            self._held.discard(job)
