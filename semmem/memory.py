"""`AgentMemory`: the main class. Each call checks its arguments and delegates the work.

That work is imported on first use, so that a short command starts quickly.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Self, overload

from semmem import checks, limits, records
from semmem.errors import ConfigurationError, InputError
from semmem.ingest.session import Session
from semmem.models.chat import ChatModel
from semmem.models.embedders.protocol import Embedder
from semmem.models.rerankers import Reranker, resolve_reranker
from semmem.models.tokens import Tokenizer, resolve_tokenizer
from semmem.records import Columns, Context, Fact, Hit, Kind, Progress, Receipt, RowTests, Where
from semmem.runtime.billing import Meter
from semmem.runtime.projects import project_at
from semmem.runtime.scope import Scope, Weights
from semmem.runtime.shared import Runtime
from semmem.runtime.tracing import span, traced
from semmem.runtime.worker import in_thread
from semmem.store.ids import Namespace
from semmem.store.location import locate
from semmem.text.policy import Policy
from semmem.text.times import Clock, When, system_clock
from semmem_backends import Backend

if TYPE_CHECKING:
    from semmem.admin.backup import File
    from semmem.context.tools import Tools
    from semmem.threads.thread import AsyncThread, Thread

_P = ParamSpec("_P")


class AgentMemory:
    """One namespace of a store of cited facts. It is thread-safe, and a context manager.

    Any call may raise `InputError` for a bad argument, which changes nothing, or `StoreError`.

    Args:
        path: A folder, ":memory:" or a PostgreSQL URL. Default: `SEMMEM_PATH`, or the data folder.
        namespace: The user or team whose part of the store this is.
        project: A folder. Results of other projects are then left out of searches.
        backend: "qdrant", "chroma" or a server's URL. This and the next two are store-wide.
        quantization: "4bit", "int8", "2bit", "1bit" or "none".
        embedder: A model's name, or an `Embedder`. Default: MiniLM, run locally.
        extractor: A chat model that adds facts in its own words, such as "openai:gpt-6-luna".
        reranker: A cross-encoder's name, or a `Reranker`.
        tokenizer: An encoding, a model's name or a counting function, for budgets.
        weights: How much each signal counts in a hit's score.
        policy: Which secrets are redacted before anything is stored.
        clock: Gives the current time.
        background: Whether threads do queued embedding and extraction. If not, it waits for
            `flush` or another process, so that a short-lived program ends sooner.

    Raises:
        ConfigurationError: A setting is unknown, needs an extra, or conflicts with the store's.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        namespace: str = "default",
        project: str | os.PathLike[str] | None = None,
        backend: str | Backend | None = None,
        quantization: str | None = None,
        embedder: str | Embedder | None = None,
        extractor: str | ChatModel | None = None,
        reranker: str | Reranker | None = None,
        tokenizer: str | Tokenizer | None = None,
        weights: Weights | Mapping[str, float] | None = None,
        policy: Policy | Literal["default", "off"] | None = None,
        clock: Clock = system_clock,
        background: bool = True,
    ) -> None:
        checks.text(namespace, "namespace")
        checks.flag(background, "background")
        if not callable(clock):
            raise ConfigurationError("clock must be a function that returns a datetime.")
        count, ranking_weights = resolve_tokenizer(tokenizer), Weights.of(weights)
        distiller = None if extractor is None else ChatModel.of(extractor)
        second_opinion, write_policy = resolve_reranker(reranker), Policy.of(policy)
        own_project = None if project is None else project_at(project)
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
            own_project=own_project,
        )
        self.namespace = namespace
        self._session = Session(runtime, scope, background=background)
        self._release = weakref.finalize(self, self._session.close)
        if background:
            runtime.resume()

    @property
    def aio(self) -> AsyncMemory:
        """The same calls, awaitable."""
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
        """Store one fact as written, and return it.

        Args:
            source: Where it came from. Default: "notes".
            date: When it became true. Default: now.
            kind: "fact", "preference", "rule" or "event". Only an event fades.
            importance: From 0 to 1. It raises the fact's score, and lengthens an event's life.
            key: Names a value that can change. The earlier fact with this key is closed.
            replaces: What to close, as `forget` takes it.
            metadata: JSON data, which `where` can filter by.

        Raises:
            PolicyError: The text holds a secret.
            ModelError: Embedding failed. The fact is stored, and `flush` tries again.
        """
        from semmem.ingest.blocks import Note
        from semmem.ingest.pipeline import Details
        from semmem.threads.notes import remember

        details = Details("notes" if source is None else source, date=date, metadata=metadata)
        return remember(self._session, text, Note(kind, importance, key), details, replaces)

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
        """Store every fact in some content, and return the counts once they can be searched.

        Args:
            content: Text, bytes, a file, JSON data or chat messages. A `str` is never a path.
            source: The URL or name to cite. Default: the file's path, or a hash of the content.
            title: Default: the content's own.
            date: When its facts became true. Default: now.
            whole: Whether this is the source's full content, so that facts found only in earlier
                versions are closed. Default: true for documents, not for snippets or chats.
            metadata: JSON data, which `where` can filter by.
            progress: Called with the facts embedded so far, and the total.

        Raises:
            ModelError: Embedding failed. The text is stored, and `flush` tries again.
        """
        from semmem.ingest.pipeline import Details

        return self._session.ingest(
            content, Details(source, title, date, whole, metadata), progress
        )

    @traced
    def sync(
        self, folder: str | os.PathLike[str], *, progress: Progress | None = None
    ) -> records.Sync:
        """Read a folder's new and changed files, and close the facts of its deleted ones.

        Args:
            folder: Its hidden and git-ignored files are left out.
            progress: Called with the files looked at and their total, and then as for `flush`.

        Raises:
            InputError: The folder is missing, empty or unreadable. Nothing is closed.
            ModelError: Embedding failed. The text is stored, and `flush` tries again.
        """
        from semmem.ingest.sync import sync

        outcome = sync(self._session, folder, progress)
        self._session.flush(progress)
        return outcome

    @traced
    def search(
        self,
        query: str = "",
        k: int = 5,
        *,
        where: Where | None = None,
        as_of: When | None = None,
        include_closed: bool = False,
        source: str | Path | None = None,
        exact: bool = False,
        regex: bool | str = False,
        context: int = 0,
        offset: int = 0,
        all_projects: bool = False,
    ) -> list[Hit]:
        """Return the `k` facts that best match `query`, best first, however weak the match.

        Args:
            query: It may be empty if `where` tests the date, to list what is of those days.
            where: Tests on source, date, metadata or a fact's fields: `{"year": {"gte": 2020}}`.
            as_of: Search the facts that were true at this time.
            include_closed: Also find facts that are no longer true.
            source: Search only this source, label ("S3") or handle ("R7").
            exact: Match the query literally, in any case, and keep the sources' order.
            regex: A pattern to match in each line, as by `grep -E`; `True` takes `query` for one.
            context: How many lines around each exact match `recall` shows.
            offset: How many exact matches to skip.
            all_projects: Also search the results of other projects.

        Raises:
            NotFoundError: There is no such source.
            ModelError: The embedder or the reranker failed.
        """
        from semmem.retrieve.matching import Matching
        from semmem.retrieve.search import make_request, search

        scope, wanted = self._scope, checks.number(k, "k", 1)
        asked = Matching.of(query, exact, regex, context, offset)
        filters = where, as_of, include_closed, source, all_projects
        request = make_request(scope, asked.query, wanted, *filters)
        hits = search(scope, asked.applied_to(request))
        self._found(hits, "\n".join(hit.text for hit in hits))
        return hits

    @traced
    def recall(
        self,
        query: str = "",
        *,
        budget: int = limits.BUDGET,
        k: int | None = None,
        where: Where | None = None,
        as_of: When | None = None,
        include_closed: bool = False,
        source: str | Path | None = None,
        exact: bool = False,
        regex: bool | str = False,
        context: int = 0,
        offset: int = 0,
        fill: bool = False,
        all_projects: bool = False,
    ) -> Context:
        """Return the best evidence for `query` as cited text. Weak matches are marked as such.

        Args:
            budget: The most tokens in the text, with its labels and notices.
            k: The most facts to show.
            fill: Spend the whole budget, instead of stopping where facts become improbable.
            where, as_of, include_closed, source, exact, regex, context, offset: As for `search`.
            all_projects: As for `search`.
        """
        from semmem.retrieve.matching import Matching
        from semmem.retrieve.search import facts_within, make_request, recall

        scope, wanted = self._scope, facts_within(checks.number(budget, "budget"))
        most = None if k is None else checks.number(k, "k", 1)
        asked = Matching.of(query, exact, regex, context, offset)
        filters = where, as_of, include_closed, source, all_projects
        request = make_request(scope, asked.query, wanted, *filters)
        request = replace(asked.applied_to(request), fill=checks.flag(fill, "fill"))
        found = recall(scope, [request], budget, most)
        self._found(found.hits, found.text)
        return found

    @traced
    def read(
        self,
        source: str | Path,
        *,
        offset: int = 0,
        budget: int | None = None,
        raw: bool = False,
        at: str | None = None,
        rows: RowTests | None = None,
        columns: Columns | None = None,
        dated: bool = False,
    ) -> records.Page:
        """Return a page of stored text, or of the rows that are picked from its tables.

        Args:
            source: A source's name or path, a label ("S3"), a handle ("R7") or "topic:NAME".
            offset: Where to start: the previous page's `next_offset`.
            budget: The most tokens in the page. Default: all of the text.
            raw: Return the original text, with its markup.
            at: Start at these words, this heading, "p. 7" or "line 120".
            rows: Tests that a row must pass: "state=open; price<9", or a dict as for `where`.
            columns: The columns to show. With this or `rows`, `Page.matches` is the count.
            dated: Show notes and messages as a context does. Offsets then count their facts.

        Raises:
            NotFoundError: It was never stored, has been erased, or does not hold `at`.
            BudgetError: Nothing fits the budget.
        """
        from semmem.retrieve.read import Reading, read

        asked = Reading(offset=offset, budget=budget, raw=raw, at=at, rows=rows, columns=columns)
        page = read(self._scope, source, replace(asked, dated=checks.flag(dated, "dated")))
        self._session.read_back.add_page(source, page, page.text)
        return page

    @traced
    def query(self, sql: str, *, budget: int = limits.BUDGET) -> records.Rows:
        """Answer one SQLite SELECT over stored results and sources, as a table within `budget`.

        A table goes by its handle or label: `R1` is the main one, `R1_items` a nested list, `S3_2`
        a document's second, and `R1_lines(n, text)` holds every line.

        Raises:
            InputError: It is no SELECT, has a wrong name, or needs too much time or memory.
            BudgetError: Not even the columns' names fit the budget.
        """
        from semmem.retrieve.query.statements import query

        rows = query(self._scope, sql, budget)
        self._session.read_back.add_answer(rows.text)
        return rows

    @traced
    def offload(
        self,
        result: object,
        *,
        source: str | None = None,
        query: str | None = None,
        budget: int = limits.BUDGET,
        whole: bool = False,
    ) -> str:
        """Store a tool's result, and return the digest that the model should see instead.

        Args:
            result: Anything that `ingest` takes. Text that fits the budget comes back unchanged.
            source: The URL or name to cite.
            query: What the model was looking for. Matches are shown after errors and identifiers.
            budget: The most tokens in the digest.
            whole: As for `ingest`.

        Raises:
            BudgetError: The budget has no room for the result's handle.
        """
        from semmem.context.offload import offload

        digest = offload(
            self._scope, result, source=source, query=query, budget=budget, whole=whole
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
        self, tool: Any = None, /, *, budget: int = limits.BUDGET, whole: bool = False
    ) -> Any:
        """Wrap a tool, sync or async, so that it returns a digest of its result.

        Its arguments give the source and the query. `budget` and `whole` are as for `offload`.
        """
        from semmem.context.decorator import offloading

        digest = partial(offload_call, self, budget=checks.number(budget, "budget", 1), whole=whole)
        wrap = partial(offloading, offload=digest)
        return wrap if tool is None else wrap(tool)

    @traced
    def purge(
        self, messages: Sequence[Any], *, keep: int = 1, budget: int | None = None
    ) -> list[Any]:
        """Store a history's tool results, and return a new list with stubs in their place.

        Args:
            messages: In the format of Chat Completions, Responses or Anthropic Messages.
            keep: How many of the latest tool rounds stay as they are.
            budget: Old rounds are folded into a research log until the list fits these tokens.

        Raises:
            BudgetError: What must stay, such as the user's own words, exceeds the budget.
        """
        from semmem.context.purge import purge

        purged = purge(self._scope, messages, keep, budget)
        self._session.wrote()
        return purged

    def tools(
        self,
        *,
        prefix: str = "",
        budget: int = limits.BUDGET,
        max_budget: int | None = None,
        roots: Sequence[str | os.PathLike[str]] = (),
        fetcher: Callable[[str], bytes] | None = None,
    ) -> Tools:
        """Return `remember`, `search`, `read`, `query` and `forget` as tools for a model.

        Args:
            prefix: Goes before each tool's name.
            budget: The most tokens in a reply, unless the model asks for more.
            max_budget: The most that it may ask for. Default: eight budgets.
            roots: Adds the tool `ingest_from`, which may read the files under these folders.
            fetcher: Lets `ingest_from` read URLs, through this `Fetcher`.
        """
        from semmem.context.places import Places
        from semmem.context.tools import Tools

        places = Places.of(roots, fetcher)
        return Tools(self, self._session, prefix, budget, max_budget, places=places)

    def thread(self, id: str, *, limit: int | None = None) -> Thread:
        """Return the conversation `id`, which is stored with its first message.

        Args:
            limit: How many of the latest messages are in its active window. Default: 1,000.
        """
        from semmem.threads.thread import Thread

        return Thread(self._session, id, limit)

    def threads(self) -> list[records.ThreadInfo]:
        """List the conversations, the latest first."""
        from semmem.admin import listings

        return listings.threads(self._scope)

    def transcripts(
        self, text: str | None = None, *, days: float | None = None, limit: int = 50
    ) -> list[records.Message]:
        """Search all threads, and return the matching messages, the newest first.

        Args:
            text: Words that a message must all hold, in any case.
            days: How far back to look.
            limit: The most messages to return.
        """
        from semmem.threads.thread import search_transcripts

        return search_transcripts(self._scope, text, days, limit)

    def history(self, fact: str | Fact) -> list[Fact]:
        """Return what a fact replaced and what replaced it, oldest first.

        Args:
            fact: A fact, its id, a note's name, or a key.

        Raises:
            NotFoundError: There is no such fact.
        """
        from semmem.upkeep.history import history

        return history(self._scope, fact)

    @traced
    def forget(self, fact: str | Fact | None = None) -> list[Fact]:
        """Close a fact, or with none the events that have faded. Returns what it closed.

        Args:
            fact: A fact, its id, notes' names ("N12" or "N1, N3"), or a sentence of a message.
        """
        from semmem.threads.notes import forget

        return forget(self._session, fact)

    @traced
    def erase(
        self,
        *,
        fact: str | Fact | None = None,
        source: str | Path | None = None,
        everything: bool = False,
        dry_run: bool = False,
    ) -> records.Erasure:
        """Destroy a fact, a source or the namespace, and what semmem made from it.

        Anything else that holds the same words is left alone, and listed in `Erasure.also_in`.

        Args:
            fact: A fact, its id, or a note's name. Its earlier versions go with it.
            source: A source's name or path, a label, a handle, "thread:ID" or "run:NUMBER".
            everything: The whole namespace.
            dry_run: Only report what would be deleted.

        Raises:
            NotFoundError: There is no such fact or source.
        """
        from semmem.upkeep.erasure.erase import erase

        erasure = erase(self._scope, fact, source, everything, checks.flag(dry_run, "dry_run"))
        if not dry_run:
            self._session.wrote()
        return erasure

    @traced
    def consolidate(
        self, *, force: bool = False, model: str | ChatModel | None = None
    ) -> records.Consolidation:
        """Group facts into topics and `forget`. A model's failure is returned as the status.

        Args:
            force: Run even if it is not due.
            model: Names and summarises the topics. Default: the extractor, if there is one.
        """
        from semmem.upkeep import consolidation

        namer = self._scope.extractor if model is None else ChatModel.of(model)
        outcome = consolidation.consolidate(self._scope, namer, checks.flag(force, "force"))
        self._session.wrote()
        return outcome

    def overview(self, *, budget: int | None = None) -> str:
        """Return an index of the memory for a system prompt, of at most `budget` tokens."""
        from semmem.upkeep.overview import overview

        return overview(self._scope, budget)

    def count_tokens(self, text: str) -> int:
        """Return the tokens in `text`, as this memory's budgets count them."""
        if not isinstance(text, str):
            raise InputError(f"text must be text, not {type(text).__name__}.")
        return self._scope.count(text)

    def sources(
        self, *, prefix: str | Path | None = None, limit: int = 100, offset: int = 0
    ) -> list[records.SourceInfo]:
        """List the stored sources, the newest first.

        Args:
            prefix: Only those whose name starts with this, such as a folder or a site.
            limit: The most to return.
            offset: How many to skip.
        """
        from semmem.admin import listings

        return listings.sources(self._scope, prefix, limit, offset)

    def namespaces(self) -> list[records.NamespaceInfo]:
        """List all the namespaces of the store, by name."""
        from semmem.admin import listings

        return listings.namespaces(self._scope)

    def stats(self) -> records.Stats:
        """Return this namespace's size, savings and bill, and its store's settings."""
        from semmem.admin.stats import stats

        self._session.read_back.wait()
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
        """Rebuild the whole store's vector index. Searches use the old one until it is done.

        Args:
            backend, quantization, embedder: New settings. Only a new embedder embeds again.
            progress: Called with the work done so far, and the total.
        """
        from semmem.admin.reindex import reindex

        reindex(self._scope, backend, quantization, embedder, progress)

    def export(self, file: File, *, namespace: str | None = None) -> int:
        """Write the store, or one `namespace`, to `file` as JSON Lines. Returns the row count."""
        from semmem.admin.backup import export

        return export(self._scope, file, namespace)

    def import_from(self, file: File) -> int:
        """Fill this empty store from an export, and adopt its embedder. Returns the row count."""
        from semmem.admin.backup import import_from

        return import_from(self._scope, file)

    def backup(self, folder: str | os.PathLike[str], *, namespace: str | None = None) -> int:
        """Copy the store, or one `namespace`, to a new store in `folder`. Returns the row count."""
        from semmem.admin.backup import backup

        return backup(self._scope, folder, namespace)

    def doctor(self, *, repair: bool = True) -> records.Diagnosis:
        """Check the whole store against its indexes, `repair` those, and return the findings."""
        from semmem.admin.doctor import doctor

        diagnosis = doctor(self._scope, checks.flag(repair, "repair"))
        if diagnosis.repaired:
            self._session.wrote()
        return diagnosis

    @traced
    def flush(self, *, progress: Progress | None = None) -> None:
        """Wait for queued embedding and extraction, calling `progress` as it goes.

        Raises:
            ModelError: Some of it failed, and stays queued.
        """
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

    def _found(self, hits: Sequence[Hit], shown: str) -> None:
        self._session.read_back.add({hit.source for hit in hits}, shown)
        self._session.catch_up()


class AsyncMemory:
    """An `AgentMemory` whose calls are awaitable. Each runs on a thread."""

    def __init__(self, memory: AgentMemory) -> None:
        self._memory = memory
        self.remember = in_thread(memory.remember)
        self.ingest = in_thread(memory.ingest)
        self.sync = in_thread(memory.sync)
        self.search = in_thread(memory.search)
        self.recall = in_thread(memory.recall)
        self.read = in_thread(memory.read)
        self.query = in_thread(memory.query)
        self.offload = in_thread(memory.offload)
        self.purge = in_thread(memory.purge)
        self.threads = in_thread(memory.threads)
        self.transcripts = in_thread(memory.transcripts)
        self.history = in_thread(memory.history)
        self.forget = in_thread(memory.forget)
        self.erase = in_thread(memory.erase)
        self.consolidate = in_thread(memory.consolidate)
        self.overview = in_thread(memory.overview)
        self.reindex = in_thread(memory.reindex)
        self.export = in_thread(memory.export)
        self.import_from = in_thread(memory.import_from)
        self.backup = in_thread(memory.backup)
        self.doctor = in_thread(memory.doctor)
        self.sources = in_thread(memory.sources)
        self.namespaces = in_thread(memory.namespaces)
        self.stats = in_thread(memory.stats)
        self.flush = in_thread(memory.flush)
        self.close = in_thread(memory.close)

    def thread(self, id: str, *, limit: int | None = None) -> AsyncThread:
        from semmem.threads.thread import AsyncThread

        return AsyncThread(self._memory.thread(id, limit=limit))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def scope_of(memory: AgentMemory) -> Scope:
    """What the layers below are given to work on `memory`. It is for semmem's own ways in."""
    return memory._scope


def session_of(memory: AgentMemory) -> Session:
    """What stores content in `memory` and wakes its workers. It is for semmem's own ways in."""
    return memory._session


def offload_call(memory: AgentMemory, *call: Any, **options: Any) -> str:
    """`AgentMemory.offload` for a known call, traced under that name."""
    from semmem.context.offload import offload_call

    with span("offload"):
        return offload_call(memory._session, *call, **options)


def with_meter(memory: AgentMemory, meter: Meter) -> AgentMemory:
    """A copy whose costs go through a research run's `meter`. It is never closed."""
    view = copy(memory)
    view._session = Session(memory._session.runtime, replace(memory._scope, meter=meter))
    return view
