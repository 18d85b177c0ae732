"""The memory's calls for async code. Each hands its work to a thread."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

if TYPE_CHECKING:
    from semmem.history.threads import Thread
    from semmem.memory import AgentMemory

_P = ParamSpec("_P")
_T = TypeVar("_T")


def in_thread(call: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @functools.wraps(call)
    async def handed_off(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await asyncio.to_thread(call, *args, **kwargs)

    return handed_off


class AsyncThread:
    def __init__(self, thread: Thread) -> None:
        self.id = thread.id
        self.add = in_thread(thread.add)
        self.messages = in_thread(thread.messages)
        self.tool_results = in_thread(thread.tool_results)
        self.exchanges = in_thread(thread.exchanges)
        self.transcript = in_thread(thread.transcript)
        self.clear = in_thread(thread.clear)
        self.render = in_thread(thread.render)
        self.end = in_thread(thread.end)


class AsyncMemory:
    def __init__(self, memory: AgentMemory) -> None:
        self.remember = in_thread(memory.remember)
        self.ingest = in_thread(memory.ingest)
        self.search = in_thread(memory.search)
        self.recall = in_thread(memory.recall)
        self.read = in_thread(memory.read)
        self.offload = in_thread(memory.offload)
        self.purge = in_thread(memory.purge)
        self.threads = in_thread(memory.threads)
        self.transcripts = in_thread(memory.transcripts)
        self.history = in_thread(memory.history)
        self.forget = in_thread(memory.forget)
        self.erase = in_thread(memory.erase)
        self.consolidate = in_thread(memory.consolidate)
        self.overview = in_thread(memory.overview)
        self._memory = memory
        self.reindex = in_thread(memory.reindex)
        self.export = in_thread(memory.export)
        self.import_from = in_thread(memory.import_from)
        self.backup = in_thread(memory.backup)
        self.doctor = in_thread(memory.doctor)
        self.stats = in_thread(memory.stats)
        self.flush = in_thread(memory.flush)
        self.close = in_thread(memory.close)

    def thread(self, id: str, *, limit: int | None = None) -> AsyncThread:
        return AsyncThread(self._memory.thread(id, limit=limit))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
