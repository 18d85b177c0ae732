"""One research run. Its state is saved after every step, so that it can be resumed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from semmem import checks, limits
from semmem.context.provenance import describe
from semmem.errors import CostError, InputError, ModelError
from semmem.ingest.distil.queue import ExtractionPendingError
from semmem.ingest.readers.content import as_text
from semmem.memory import AgentMemory
from semmem.models.chat import ChatModel
from semmem.records import Context, Hit, Progress
from semmem.research.citations import check_citations
from semmem.research.fetcher import Fetcher
from semmem.research.prompts import (
    SHARES,
    answer_prompt,
    parse_answer,
    parse_queries,
    planning_prompt,
    reserve_for_answer,
)
from semmem.research.report import Citation, Report, Step
from semmem.research.sources import Search, Sources, WebSearch, name_of
from semmem.retrieve.search import facts_within, make_request, recall_with_ids
from semmem.store.ids import fingerprint, occurrence_id
from semmem.store.tables import captures, jobs, links, occurrences, runs, settings
from semmem.text import markup


@dataclass(frozen=True, kw_only=True)
class Plan:
    model: ChatModel | None
    cheap_model: ChatModel | None
    max_cost: float | None
    budget: int
    rounds: int
    fetcher: Fetcher


@dataclass
class _State:
    # The queries of each round.
    rounds: list[list[str]] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    steps: list[tuple[str, str, int, int]] = field(default_factory=list)
    tokens_read: int = 0


class Run:
    def __init__(
        self,
        memory: AgentMemory,
        plan: Plan,
        sources: Sources,
        question: str,
        progress: Progress | None,
    ) -> None:
        self._plan = plan
        self._sources = sources
        self._question = question = memory._scope.policy.redact(question)
        self._progress = progress
        self._warnings: list[str] = []
        self._skipped: list[str] = []
        scope = memory._session.scope
        models = [model and model.name for model in (plan.model, plan.cheap_model)]
        key = fingerprint(question, models, sources.documents, [*map(name_of, sources.searches)])
        with scope.write() as sql:
            self._number, saved = runs.resume_or_start(sql, scope.namespace.id, key, scope.now())
            self._shown = links.occurrences_of(sql, scope.namespace.id, "run", self._number)
        self._state = _State(**saved or {})
        self._scope = replace(
            scope, meter=replace(scope.meter, run=self._number, cap=plan.max_cost)
        )
        # Everything before the answer works under a lower cap, so that the answer can be paid for.
        cap = plan.max_cost
        if cap is not None and plan.model:
            cap -= reserve_for_answer(plan.model, question, plan.budget, cap)
        self._frugal = replace(self._scope, meter=replace(self._scope.meter, cap=cap))
        self._memory = memory._within(self._frugal)

    def finish(self) -> Report:
        for document in self._sources.documents:
            self._read_document(document)
        for number in range(self._plan.rounds if self._plan.cheap_model else 1):
            queries = self._queries(number)
            if not queries:
                break
            for query in queries:
                for position, search in enumerate(self._sources.searches):
                    self._search(position, search, query)
        self._settle()
        report = self._write()
        with self._scope.write() as sql:
            runs.save(
                sql, self._scope.namespace.id, self._number, report.to_dict(), self._scope.now()
            )
            settings.add_to_counter(sql, self._scope.namespace.id, "endings")
        return report

    def _read_document(self, place: Path | str) -> None:
        def read() -> tuple[str, str]:
            content = place if isinstance(place, Path) else self._plan.fetcher(place)
            source = checks.storable(str(place))
            digest = self._memory.offload(content, source=source, query=self._question, whole=True)
            self._link_step(source)
            return self._memory.read(source).text, digest

        self._once(str(place), "read", place.name if isinstance(place, Path) else place, read)

    def _link_step(self, source: str) -> None:
        """Link the current step to its source, so that erasing the source blanks the step."""
        scope, step = self._scope, len(self._state.steps)
        with scope.write() as sql:
            found = captures.of_source(sql, scope.namespace, scope.policy.redact(source))
            openings = [occurrence_id(capture.id, 0) for capture in found]
            runs.link(sql, scope.namespace.id, self._number, openings, step)

    def _search(self, position: int, search: Search, query: str) -> None:
        def read() -> tuple[str, str]:
            try:
                result = search(query)
            except Exception as error:  # the search may be the caller's own code
                raise InputError(f"{name_of(search)} failed for {query!r}: {error!r}") from error
            if not result:
                return "", ""
            source = describe(name_of(search), {"query": query})
            digest = self._memory.offload(result, source=source, query=query)
            if isinstance(search, WebSearch) and isinstance(result, list):
                for page in result[: search.pages]:
                    self._read_document(page["url"])
            return digest if isinstance(result, bytes | Path) else as_text(result), digest

        self._once(f"{position}:{query}", "search", query, read)

    def _once(
        self, key: str, action: str, subject: str, read: Callable[[], tuple[str, str]]
    ) -> None:
        key = f"{fingerprint(checks.storable(key)):x}"
        if key in self._state.done:
            return
        try:
            text, digest = read()
        except InputError as error:
            self._skipped.append(self._scope.policy.redact(checks.storable(str(error))))
            return
        self._state.done.append(key)
        self._state.tokens_read += self._scope.count(text)
        self._step(action, subject, self._scope.count(digest))

    def _queries(self, number: int) -> list[str]:
        if number < len(self._state.rounds):
            return self._state.rounds[number]
        queries = [] if number else [self._question]
        if self._plan.cheap_model:
            self._settle()
            earlier = [*self._asked(), *queries]
            try:
                evidence = self._evidence(self._plan.budget).text
                prompt = planning_prompt(self._question, earlier, evidence)
                planned = self._frugal.meter.ask(
                    self._plan.cheap_model, "planning", prompt, parse_queries, self._shown
                )
            except (CostError, ModelError) as error:
                self._warn(f"Planning stopped early: {error}")
                planned = []
            else:
                self._step("plan", "", self._scope.count(prompt.system + prompt.user))
            seen = {query.casefold() for query in earlier}
            queries += [query for query in planned if query.casefold() not in seen]
        self._state.rounds.append(queries)
        self._save()
        return queries

    def _asked(self) -> list[str]:
        return [query for queries in self._state.rounds for query in queries]

    def _settle(self) -> None:
        try:
            self._memory.flush(progress=self._progress)
        except (CostError, ModelError) as error:
            reason = error.__cause__ if isinstance(error, ExtractionPendingError) else error
            self._warn(f"Some text was stored without being distilled or embedded. {reason}")
            with self._scope.write() as sql:
                dropped = jobs.abandon_extractions(sql, self._scope.namespace.id, self._number)
                captures.mark_distilled(sql, dropped, done=False)

    def _evidence(self, budget: int) -> Context:
        queries = dict.fromkeys([self._question, *self._asked()])
        wanted = facts_within(budget)
        requests = [make_request(self._scope, query, wanted) for query in queries]
        while True:
            context, shown = recall_with_ids(self._scope, requests, budget)
            with self._scope.write() as sql:
                if occurrences.all_exist(
                    sql, shown
                ):  # otherwise some were just erased; recall again
                    runs.link(sql, self._scope.namespace.id, self._number, shown)
                    self._shown |= shown
                    return context

    def _write(self) -> Report:
        try:
            context = self._evidence(self._plan.budget)
        except CostError as error:
            self._warn(f"The question could not be embedded. {error}")
            context = Context("", 0, [], 0, 0)
        self._step("recall", "", context.tokens)
        if context.partial:
            self._warn(f"The search was partial: {context.partial}.")
        answer = None
        if not context.hits:
            small = context.omitted > 0
            self._warn(
                "The budget is too small for any evidence." if small else "No evidence was found."
            )
        elif self._plan.model:
            answer, context = self._answer(self._plan.model, context)
        return Report(
            run=self._number,
            question=self._question,
            answer=answer,
            evidence=context.text,
            citations=_citations(context),
            flags=check_citations(answer, context.hits, self._question) if answer else [],
            warnings=self._warnings,
            skipped=self._skipped,
            steps=[Step(*step) for step in self._state.steps],
            tokens_read=self._state.tokens_read,
            tokens_carried=context.tokens,
            bill=self._scope.meter.bill(),
        )

    def _answer(self, model: ChatModel, full: Context) -> tuple[str | None, Context]:
        """Ask for the answer. If the cost cap refuses it, try a shorter one from less evidence."""
        for share in SHARES:
            try:
                context = full if share == 1 else self._evidence(int(self._plan.budget * share) + 1)
                context = context if context.hits else full
                prompt = answer_prompt(self._question, context.text, share)
                reply = self._scope.meter.ask(model, "synthesis", prompt, parse_answer, self._shown)
            except CostError as error:
                problem = str(error)
                continue
            except ModelError as error:
                problem = str(error)
                break
            self._step("answer", "", self._scope.count(prompt.system + prompt.user))
            if share < 1:
                self._warn("The cost cap allowed only a brief answer, from less evidence.")
            if reply.stop == "truncated":
                self._warn("The answer was cut short at its token limit.")
            return reply.text.strip(), context
        self._warn(f"No answer was written. {problem}")
        return None, full

    def _step(self, action: str, subject: str, carried: int) -> None:
        subject = checks.storable(self._scope.policy.redact(subject))
        subject = markup.shorten(subject, limits.NAME_CHARACTERS)
        self._state.steps.append((action, subject, self._state.tokens_read, carried))
        self._save()

    def _save(self) -> None:
        with self._scope.write() as sql:
            runs.save(sql, self._scope.namespace.id, self._number, vars(self._state))

    def _warn(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.append(warning)


def _citations(context: Context) -> list[Citation]:
    by_label: dict[str, list[Hit]] = {}
    for hit in sorted(context.hits, key=lambda hit: context.text.index(f"[{hit.label}]")):
        by_label.setdefault(hit.label, []).append(hit)
    for group in by_label.values():
        group.sort(key=lambda hit: (hit.valid_from, hit.quote.start))
    return [
        Citation(
            label,
            group[0].source,
            group[0].title,
            [*dict.fromkeys(hit.quote.text for hit in group if hit.origin != "note")],
            [hit.text for hit in group if hit.origin == "note"],
        )
        for label, group in by_label.items()
    ]
