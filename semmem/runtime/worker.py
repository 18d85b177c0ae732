"""Running work on other threads."""

import functools
import logging
import threading
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from semmem.errors import SemmemError

_log = logging.getLogger("semmem")
_P = ParamSpec("_P")
_T = TypeVar("_T")


class Worker:
    """Runs `work` on a thread after `wake` is called, debounced by `delay` seconds.

    The thread starts on demand, and ends when there is nothing to do.
    """

    def __init__(self, stop: threading.Event, work: Callable[[], None], delay: float = 0) -> None:
        self._stop = stop
        self._work = work
        self._delay = delay
        self._is_woken = False
        self._state = threading.Lock()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        with self._state:
            self._is_woken = True
            if self._thread is None and not self._stop.is_set():
                thread = threading.Thread(target=self._run, name="semmem", daemon=True)
                thread.start()
                self._thread = thread  # only now, since `wait` cannot join it before it starts

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the thread to end, and say whether it did."""
        if (thread := self._thread) and thread is not threading.current_thread():
            thread.join(seconds)
            return not thread.is_alive()
        return True

    def _run(self) -> None:
        while self._take_wake():
            if self._stop.wait(self._delay) or (self._delay and self._is_woken):
                continue
            try:
                self._work()
            except SemmemError as error:
                _log.warning("Background work stays queued: %s", error)
            except Exception:  # noqa: BLE001 - logged; the worker must survive for the next wake
                _log.exception("Background work failed, and stays queued.")

    def _take_wake(self) -> bool:
        with self._state:
            was_woken, self._is_woken = self._is_woken and not self._stop.is_set(), False
            if not was_woken:
                self._thread = None
            return was_woken


def in_thread(call: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    """An awaitable form of `call`, which runs on a thread so that the event loop is not blocked."""

    @functools.wraps(call)
    async def handed_off(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        import asyncio  # slow to import, and only async programs need it

        return await asyncio.to_thread(call, *args, **kwargs)

    return handed_off
