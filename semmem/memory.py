"""`AgentMemory`: the front of the library. It checks arguments and hands work to the jobs."""

from __future__ import annotations

import os
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Self, overload

from semmem import checks, copying, doctoring, reindexing
from semmem.billing import Meter
from semmem.errors import ConfigurationError
from semmem.history import offloading, purging
from semmem.history.decorator import offloading as wrap_tool
from semmem.history.threads import Thread, search_transcripts
from semmem.ingestion import notes, sources
from semmem.ingestion.writing import Then
from semmem.models.chat import ChatModel
from semmem.models.embedders import Embedder
from semmem.models.rerankers import Reranker, resolve_reranker
from semmem.models.tokens import Tokenizer, resolve_tokenizer
from semmem.policy import Policy
from semmem.records import (
    Consolidation,
    Context,
    Diagnosis,
    Erasure,
    Fact,
    Hit,
    Kind,
    Message,
    Page,
    Progress,
    Receipt,
    Stats,
    ThreadInfo,
    Where,
)
from semmem.retrieval import reading, searching
from semmem.runtime import Runtime
from semmem.scope import Scope, Weights
from semmem.session import Session
from semmem.store.ids import Namespace
from semmem.store.location import locate
from semmem.store.threads import of_namespace as threads_of
from semmem.times import Clock, When, system_clock
from semmem.tools import Tools
from semmem.tracing import traced
from semmem.upkeep import chains, consolidation, decay
from semmem.upkeep.erasure.erase import erase
from semmem.upkeep.overview import overview
from semmem.upkeep.stats import stats
from semmem_backends import Backend

if TYPE_CHECKING:
    from semmem.aio import AsyncMemory

_P = ParamSpec("_P")


class AgentMemory:
    """One namespace of a store of cited facts. Threads may share it.

    `path` is a folder, ":memory:" or a PostgreSQL URL; left out, `SEMMEM_PATH` or the data folder.
    `backend`, `quantization` and `embedder` belong to the store, and come from it when left out.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        namespace: str = "default",
        backend: str | Backend | None = None,
        quantization: str | None = None,
        embedder: str | Embedder | None = None,
        extractor: str | ChatModel | None = None,
        reranker: str | Reranker | None = None,
        tokenizer: str | Tokenizer | None = None,
        weights: Weights | Mapping[str, float] | None = None,
        policy: Policy | Literal["default", "off"] | None = None,
        clock: Clock = system_clock,
    ) -> None:
        checks.text(namespace, "namespace")
        if not callable(clock):
            raise ConfigurationError("clock must be a function that returns a datetime.")
        count, ranking_weights = resolve_tokenizer(tokenizer), Weights.of(weights)
        distiller = None if extractor is None or extractor == "local" else ChatModel.of(extractor)
        second_opinion, write_policy = resolve_reranker(reranker), Policy.of(policy)
        runtime, embedding = Runtime.acquire(locate(path), backend, quantization, embedder)
        space = Namespace(checks.storable(namespace))
        scope = Scope(
            store=runtime.store,
            namespace=space,
            embedding=embedding,
            count=count,
            weights=ranking_weights,
            reranker=second_opinion,
            meter=Meter(runtime.store.database, space.id, clock),
            extractor=distiller,
            policy=write_policy,
        )
        self.namespace = namespace
        self._session = Session(runtime, scope)
        self._release = weakref.finalize(self, self._session.close)

    @property
    def aio(self) -> AsyncMemory:
        """The same calls, awaitable."""
        from semmem.aio import AsyncMemory

        return AsyncMemory(self)

    @traced
    def remember(
        self,
        text: str,
        source: str | None = None,
        *,
        date: When | None = None,
        kind: Kind = "fact",
        importance: float = 0.5,
        key: str | None = None,
        replaces: str | Fact | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Fact:
        """Store one fact as written. It closes the fact it `replaces`, and any with its `key`."""
        scope = self._scope
        note = notes.write_note(
            scope,
            text,
            source,
            date=date,
            kind=kind,
            importance=importance,
            key=key,
            replaces=replaces,
            metadata=metadata,
        )
        self._session.embed_now([note.capture])
        self._session.wrote()
        return note.fact

    @traced
    def ingest(
        self,
        content: str | bytes | Path | Sequence[Any] | Mapping[str, Any],
        *,
        source: str | None = None,
        title: str | None = None,
        date: When | None = None,
        whole: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> Receipt:
        """Store every fact in a document, a tool result or a list of messages.

        A `str` is never taken for a path. A `whole` version of a source closes the facts that
        only its earlier versions state; documents are whole, and snippets and messages are not.
        """
        scope = self._scope
        prepared = sources.prepare(
            scope, content, source=source, title=title, date=date, whole=whole, metadata=metadata
        )
        return self._session.store(prepared, progress)

    @traced
    def search(
        self,
        query: str,
        k: int = 5,
        *,
        where: Where | None = None,
        as_of: When | None = None,
        include_closed: bool = False,
    ) -> list[Hit]:
        """The `k` best facts, best first."""
        scope, wanted = self._scope, checks.number(k, "k", 1)
        request = searching.make_request(scope, query, wanted, where, as_of, include_closed)
        return searching.search(scope, request)

    @traced
    def recall(
        self,
        query: str,
        *,
        budget: int = 500,
        k: int | None = None,
        where: Where | None = None,
        as_of: When | None = None,
        include_closed: bool = False,
    ) -> Context:
        """The best evidence as cited text of at most `budget` tokens and `k` facts."""
        scope, wanted = self._scope, searching.facts_within(checks.number(budget, "budget"))
        most = None if k is None else checks.number(k, "k", 1)
        request = searching.make_request(scope, query, wanted, where, as_of, include_closed)
        return searching.recall(scope, [request], budget, most)

    @traced
    def read(
        self, source: str | Path, *, offset: int = 0, budget: int | None = None, raw: bool = False
    ) -> Page:
        """The stored text of a source, a label ("S3") or a handle ("R7"), from `offset` on."""
        return reading.read(self._scope, source, offset, budget, raw=raw)

    @traced
    def offload(
        self,
        result: object,
        *,
        source: str | None = None,
        query: str | None = None,
        budget: int = offloading.DIGEST_BUDGET,
        whole: bool = False,
    ) -> str:
        """Store a tool result, and return the digest that the model should see instead."""
        digest = offloading.offload(
            self._scope,
            result,
            source=source,
            query=query,
            budget=budget,
            whole=whole,
            embed=self._session.try_embed_now,
        )
        self._session.wrote()
        return digest

    @overload
    def offloaded(  # type: ignore[overload-overlap]
        self, tool: Callable[_P, Awaitable[object]], /
    ) -> Callable[_P, Coroutine[Any, Any, str]]: ...
    @overload
    def offloaded(self, tool: Callable[_P, object], /) -> Callable[_P, str]: ...
    @overload
    def offloaded(
        self, /, *, budget: int = ..., whole: bool = ...
    ) -> Callable[[Callable[_P, Any]], Callable[_P, Any]]: ...
    def offloaded(
        self, tool: Any = None, /, *, budget: int = offloading.DIGEST_BUDGET, whole: bool = False
    ) -> Any:
        """Decorate a tool, sync or async. Its arguments give the source and the query."""
        offload = partial(self.offload, budget=checks.number(budget, "budget", 1), whole=whole)
        wrap = partial(wrap_tool, offload=offload, policy=self._scope.policy)
        return wrap if tool is None else wrap(tool)

    @traced
    def purge(
        self, messages: Sequence[Any], *, keep: int = 1, budget: int | None = None
    ) -> list[Any]:
        """A new history, with stubs for the raw tool results of all but the last `keep` rounds.

        With `budget`, old rounds fold into a research log until the whole list fits.
        """
        purged = purging.purge(self._scope, messages, keep, budget)
        self._session.wrote()
        return purged

    def tools(self, *, prefix: str = "", budget: int = 500) -> Tools:
        """`remember`, `search` and `read` for a model. No reply exceeds `budget`."""
        return Tools(self, prefix, budget)

    def thread(self, id: str, *, limit: int | None = None) -> Thread:
        """A conversation, new or stored. It keeps `limit` messages at hand: at first, 1,000."""

        def ingest(said: list[dict[str, str]], source: str, date: When, then: Then) -> Receipt:
            prepared = sources.prepare(
                self._scope, said, source=source, date=date, allow_blank=True
            )
            return self._session.store(prepared, then=then)

        return Thread(lambda: self._scope, ingest, id, limit)

    def threads(self) -> list[ThreadInfo]:
        """The latest first."""
        with self._scope.read() as sql:
            return [row.info() for row in threads_of(sql, self._scope.namespace.id)]

    def transcripts(
        self, text: str | None = None, *, days: float | None = None, limit: int = 50
    ) -> list[Message]:
        """Messages of any thread that hold every word of `text`, the newest first."""
        return search_transcripts(self._scope, text, days, limit)

    def history(self, fact: str | Fact) -> list[Fact]:
        """The chain that a fact, an id or a key belongs to, oldest first."""
        return chains.history(self._scope, fact)

    @traced
    def forget(self) -> list[Fact]:
        """Close the events that have faded, and return them."""
        expired = decay.forget(self._scope)
        self._session.wrote()
        return expired

    @traced
    def erase(
        self,
        *,
        fact: str | Fact | None = None,
        source: str | Path | None = None,
        everything: bool = False,
        dry_run: bool = False,
    ) -> Erasure:
        """Destroy a fact, a source or this namespace for good, or with `dry_run` only say what."""
        return erase(self._scope, fact, source, everything, checks.flag(dry_run, "dry_run"))

    @traced
    def consolidate(
        self, *, force: bool = False, model: str | ChatModel | None = None
    ) -> Consolidation:
        """Group facts into topics and `forget`, if due. `model` is by default the extractor."""
        namer = self._scope.extractor if model is None else ChatModel.of(model)
        outcome = consolidation.consolidate(self._scope, namer, force)
        self._session.wrote()
        return outcome

    def overview(self, *, budget: int | None = None) -> str:
        """The index for a system prompt: at most 200 lines of 150 characters."""
        return overview(self._scope, budget)

    def count_tokens(self, text: str) -> int:
        """Tokens as this memory's budgets count them."""
        return self._scope.count(text)

    def stats(self) -> Stats:
        return stats(self._scope)

    @traced
    def reindex(
        self,
        *,
        backend: str | Backend | None = None,
        quantization: str | None = None,
        embedder: str | Embedder | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Build the whole store's index afresh. Only a new `embedder` embeds anything again."""
        reindexing.reindex(self._scope, backend, quantization, embedder, progress)

    def export(self, file: copying.File, *, namespace: str | None = None) -> int:
        """Write the whole store, or one `namespace`, as JSON Lines. Returns the number of rows."""
        return copying.export(self._scope, file, namespace)

    def import_from(self, file: copying.File) -> int:
        """Fill this empty store from an export, whose embedder it takes on."""
        return copying.import_from(self._scope, file)

    def backup(self, folder: str | os.PathLike[str], *, namespace: str | None = None) -> int:
        """Copy the whole store, or one `namespace`, to a new folder that opens as a store."""
        return copying.backup(self._scope, folder, namespace)

    def doctor(self, *, repair: bool = True) -> Diagnosis:
        """Check the whole store's records against its indexes, and mend what can be mended."""
        diagnosis = doctoring.doctor(self._scope, repair)
        if diagnosis.repaired:
            self._session.wrote()
        return diagnosis

    @traced
    def flush(self, *, progress: Progress | None = None) -> None:
        """Finish queued work, and raise its failure if it has one."""
        self._session.flush(progress)

    def close(self) -> None:
        """Release the store. Queued work stays queued, and resumes when it is next opened."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"AgentMemory({self._session.runtime.store.name!r}, namespace={self.namespace!r})"

    @property
    def _scope(self) -> Scope:
        return self._session.scope

    def _within(self, scope: Scope) -> Self:
        """This memory under a research run's meter. It borrows the store, and is never closed."""
        view = copy(self)
        view._session = Session(self._session.runtime, scope)
        return view
