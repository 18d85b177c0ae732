"""Work on other threads."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from semmem.errors import SemmemError

_log = logging.getLogger("semmem")
_T = TypeVar("_T")
_QUIET_SECONDS = 1.0


def beside(work: Callable[[], _T]) -> Future[_T]:
    """Start `work` on a thread that does not keep the process alive."""
    future: Future[_T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again by whoever takes the result
            future.set_exception(error)

    threading.Thread(target=run, name="semmem-aside", daemon=True).start()
    return future


class Worker:
    """`work` runs after each wake, and `tidy` once the wakes have paused. It starts on demand."""

    def __init__(
        self,
        stop: threading.Event,
        work: Callable[[], None],
        tidy: Callable[[], None] | None = None,
    ) -> None:
        self._stop = stop
        self._work = work
        self._tidy = tidy
        self._woken = threading.Event()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        self._woken.set()
        with self._starting:
            if self._thread is None and not self._stop.is_set():
                self._thread = threading.Thread(target=self._run, name="semmem", daemon=True)
                self._thread.start()

    def finish(self) -> None:
        """Wait for the step in hand, and leave the rest queued."""
        self._stop.set()
        self._woken.set()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def _run(self) -> None:
        is_tidy = True
        while True:
            woken = self._woken.wait(None if is_tidy else _QUIET_SECONDS)
            self._woken.clear()
            if self._stop.is_set():
                return
            is_tidy = not woken or self._tidy is None
            try:
                (self._work if woken or self._tidy is None else self._tidy)()
            except SemmemError as error:
                _log.warning("Background work stays queued: %s", error)
