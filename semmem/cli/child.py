"""A command that runs as it would in a shell, but whose output is collected.

It stays in this process's group, so the terminal, job control and a kill of the group all reach it.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Self

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_WITNESS = "import os, signal; signal.signal(signal.SIGINT, signal.SIG_DFL); os.read(0, 1)"
_WITNESS_SECONDS = 0.25
# How long the output is still read once the command has ended, if a process that it left holds it.
_GRACE_SECONDS = 1
_POLL_SECONDS = 0.05
_CHUNK_BYTES = 1 << 20  # all that a pipe can hold
_CHUNKS_AHEAD = 4


@contextmanager
def handling_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so, and the command inherits that."""
    known = (getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name))
    heeded = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


class Child:
    _process: subprocess.Popen[bytes]

    def __init__(self) -> None:
        # A signal does not say whether the whole group got it, as with Ctrl-C. An idle process
        # in the group does, by dying of it.
        self._witnesses: list[subprocess.Popen[bytes]] = []
        self._early_signals: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for witness in self._witnesses:
            witness.communicate()

    def start(self, command: Sequence[str], environment: Mapping[str, str] | None) -> None:
        self._witnesses.append(_witness())
        # One pipe for both streams keeps their order. Open files are inherited, as from a shell.
        self._process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            close_fds=False,
        )
        for number in self._early_signals:
            self._process.send_signal(number)

    def pass_on(self, number: int, _: FrameType | None) -> None:
        """Send a signal to the command, unless it got the same one."""
        if not hasattr(self, "_process"):
            self._early_signals.append(number)
            return
        try:
            self._witnesses[-1].wait(_WITNESS_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.send_signal(number)
        else:
            self._witnesses.append(_witness())

    def output(self) -> Iterator[bytes]:
        chunks: queue.Queue[bytes] = queue.Queue(_CHUNKS_AHEAD)
        threading.Thread(target=self._read_into, args=[chunks], daemon=True).start()
        deadline, last_reads = float("inf"), _CHUNKS_AHEAD + 2
        while last_reads:
            if self._process.poll() is not None:
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            if time.monotonic() > deadline:
                last_reads -= 1  # enough for what is queued, in hand and in the pipe
            with suppress(queue.Empty):
                if not (chunk := chunks.get(timeout=_POLL_SECONDS)):
                    return
                yield chunk

    def wait(self) -> int:
        """The exit status, or minus the signal that killed it."""
        return self._process.wait()

    def _read_into(self, chunks: queue.Queue[bytes]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
                chunks.put(chunk)
        chunks.put(b"")


def _witness() -> subprocess.Popen[bytes]:
    """A process that does nothing until its input is closed."""
    command = [sys.executable, "-I", "-S", "-c", _WITNESS]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
