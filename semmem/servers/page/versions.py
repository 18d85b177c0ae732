"""A source's versions and runs: which one is in view, and what changed since the run before."""

from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from fastapi import Depends

from semmem import present
from semmem.context.digests.changes import Changes
from semmem.context.offload import stored_result
from semmem.ingest.readers.sniff import Giver
from semmem.retrieve.named import current_captures
from semmem.runtime.scope import Scope
from semmem.servers.page.arguments import Records, SourceName, required
from semmem.store import browsing
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, positions, repeats, results
from semmem.store.tables.captures import Capture
from semmem.store.tables.repeats import Run
from semmem.text.printing import shorten
from semmem.text.times import to_datetime
from semmem.upkeep.erasure.targets import name_of

_MOST_VERSIONS = 100
_MOST_CHANGES = 300
_LONGEST_CHANGE = 1_000


class Version(NamedTuple):
    """A capture, in one of the results that hold it. Two runs may have given the same text."""

    capture: Capture
    run: Run | None

    @property
    def time(self) -> int:
        return self.run.seen_at if self.run else self.capture.recorded_at

    def to_dict(self) -> dict[str, Any]:
        return {
            "capture": self.capture.handle,
            "note": self.capture.note,
            "stored_at": to_datetime(self.time),
            "is_outdated": self.capture.valid_to is not None,
            "status": self.run and self.run.status,
            "series": self.run and self.run.series,
            **marks_of(self.run),
        }


class Versions(NamedTuple):
    """The newest first."""

    every: list[Version]
    shown: Version


def marks_of(run: Run | None) -> dict[str, Any]:
    """As a `Hit` has them."""
    return {"handle": run.handle, "earlier": run.is_earlier, "project": run.project} if run else {}


def _versions(scope: Records, name: SourceName, capture: str = "", run: str = "") -> Versions:
    with scope.read() as sql:
        found = {each.id: each for each in captures.of_source(sql, scope.namespace, name)}
        label = required(next(iter(found.values()), None), "source").label
        held = browsing.runs_of(sql, scope.namespace.source_id(name))
        if not (capture or run):
            capture = current_captures(sql, scope, present.citation(label))[-1].handle
    every = [Version(found[id_], each) for id_, each in held]
    in_a_run = {id_ for id_, _ in held}
    every += (Version(each, None) for each in reversed(found.values()) if each.id not in in_a_run)
    every.sort(key=lambda each: -each.time)
    wanted = (
        each
        for each in every
        if capture in ("", each.capture.handle) and run in ("", each.run and each.run.handle)
    )
    return Versions(every, required(next(wanted, None), "version"))


# Those of the source `id`. The parameters `capture` and `run` pick one; else it is the current one.
InView = Annotated[Versions, Depends(_versions)]


def about(versions: InView) -> dict[str, Any]:
    every, shown = versions
    return {
        "name": shown.capture.source,
        "title": shown.capture.title,
        "erased_as": name_of(shown.capture),
        "is_notes": all(each.capture.origin == "note" for each in every),
        "shown": shown.to_dict(),
        "versions": [each.to_dict() for each in dict.fromkeys([*every[:_MOST_VERSIONS], shown])],
        "more_versions": sum(each != shown for each in every[_MOST_VERSIONS:]),
    }


def changes(scope: Records, versions: InView) -> dict[str, Any]:
    """Worked out from what is stored now, so nothing that was erased is in it."""
    run = required(versions.shown.run, "run")
    with scope.read() as sql:
        if (before := repeats.numbered(sql, scope.namespace, run.repeats)) is None:
            is_first = run.repeats is None and run.series == run.number
            return {"why_not": "first" if is_first else "gone"}
        giver = _giver(sql, scope, run, before)
        earlier, result = (stored_result(sql, scope, each, giver) for each in (before, run))
    if (found := Changes.of(replace(result, earlier=earlier))) is None:
        return {"why_not": "large"}
    listed = [
        {"kind": each.kind.word, "text": shorten(each.text, _LONGEST_CHANGE)}
        for each in found.found[:_MOST_CHANGES]
    ]
    return {"summary": found.counts.words, "items": listed, "total": len(found.found)}


def _giver(sql: Sql, scope: Scope, *runs: Run) -> Giver:
    """What reads both runs as they were read when they came."""
    ids = (id_ for run in runs for id_ in results.captures_of(sql, scope.namespace, run.number))
    return "command" if any(positions.types_in(sql, id_) == {"line"} for id_ in ids) else "tool"
