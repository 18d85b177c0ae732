"""Runs and projects, for a reader: what a name means, what is searched, and what is marked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from semmem import present
from semmem.errors import NotFoundError
from semmem.retrieve.passages import sources_for
from semmem.runtime import projects
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint
from semmem.store.tables import captures, repeats
from semmem.store.tables.captures import Capture
from semmem.store.tables.repeats import Run

# A page is the same source whichever project fetched it.
_ADDRESS = re.compile(r"[a-z][\w+.-]*://")
# With more captures than this to look in, those to leave out are listed instead.
_MOST_LISTED = 1_000


class Reach(NamedTuple):
    """The captures that a search looks in first, or `None` for all, and those that come after."""

    captures: Sequence[int] | None
    earlier: Sequence[int] = ()
    leaves_projects_out: bool = False
    hidden: frozenset[int] = frozenset()


class _UnderHandle(Capture):
    """A capture of an earlier run. Its `label_number` is minus that run's, which no source has."""

    @property
    def label(self) -> str:
        return f"R{-self.label_number}"


def names_in(name: str, project: str) -> list[str]:
    """What a call may be named in a project. The first to make the call has the plain name."""
    if _ADDRESS.match(name):
        return [name]
    own = f"{name} in {projects.name_of(project)}"
    return [name, own, f"{own} #{fingerprint(project) % 2**24:06x}"]


def name_here(sql: Sql, scope: Scope, name: str) -> str:
    """The name that this project's runs of a call are stored under."""
    if (project := scope.project) is None:
        return name
    for each in names_in(name, project)[1:]:
        if project in repeats.projects_using(sql, scope.namespace.source_id(each)):
            return each
    return name


def reach(
    sql: Sql, scope: Scope, among: Sequence[int] | None, as_of: int | None, *, all_projects: bool
) -> Reach:
    own = None if all_projects else scope.project
    foreign, earlier = set(), set()
    for capture, project, repeated_at in repeats.set_apart(sql, scope.namespace):
        if not projects.sees(own, project):
            foreign.add(capture)
        elif repeated_at is not None and (as_of is None or repeated_at <= as_of):
            earlier.add(capture)
    if not foreign and not earlier:
        return Reach(among)
    hidden = frozenset(foreign | earlier)
    if among is None and captures.are_more_than(sql, scope.namespace, len(hidden) + _MOST_LISTED):
        return Reach(None, sorted(earlier), bool(foreign), hidden)
    every = set(captures.ids_in(sql, scope.namespace) if among is None else among)
    return Reach(sorted(every - hidden), sorted(every & earlier), bool(every & foreign))


def in_this_project(
    sql: Sql, scope: Scope, name: str, found: list[Capture], *, all_projects: bool = False
) -> list[Capture]:
    """A source's shared captures, and those of one project: this one, if it has any."""
    runs = repeats.holding(sql, (each.id for each in found))
    owned = [run for run in runs.values() if run.project is not None]
    if not owned or all_projects:
        return found
    seen = [run for run in owned if projects.sees(scope.project, run.project)]
    newest = max(
        seen or owned, key=lambda run: (run.project == scope.project, run.seen_at, run.number)
    )
    shared = [each for each in found if each.id not in runs or runs[each.id].project is None]
    if not seen:
        if shared:
            return shared
        if present.numbered(name)[0] != "S":
            raise NotFoundError(
                f"{name!r} is stored only for another project, {newest.project}; if you mean "
                f"that one, give its handle, {newest.handle}."
            )
    return [each for each in found if each in shared or runs[each.id].project == newest.project]


def latest_of(sql: Sql, found: list[Capture]) -> list[Capture]:
    """Those that are in no earlier run or, if all are, those of the last such run."""
    runs = repeats.holding(sql, (each.id for each in found))
    earlier = {id_: run.number for id_, run in runs.items() if run.is_earlier}
    last = max(earlier.values(), default=0)
    return [each for each in found if each.id not in earlier] or [
        each for each in found if earlier[each.id] == last
    ]


def marked(scope: Scope, capture: Capture, run: Run | None) -> Capture:
    """A capture as it is cited here: under its handle if it is earlier, and with its marks."""
    if run is None:
        return capture
    shown = _with_marks(capture, run.is_earlier, foreign(scope, run.project))
    return _UnderHandle(*shown._replace(label_number=-run.number)) if run.is_earlier else shown


def all_marked(sql: Sql, scope: Scope, found: Mapping[int, Capture]) -> dict[int, Capture]:
    runs = repeats.holding(sql, found)
    return {id_: marked(scope, capture, runs.get(id_)) for id_, capture in found.items()}


def hit_fields(run: Run | None) -> dict[str, Any]:
    if run is None:
        return {}
    fields = {"handle": run.handle, "earlier": run.is_earlier, "project": run.project}
    return fields | {"label": run.handle} if run.is_earlier else fields


def foreign(scope: Scope, project: str | None) -> str | None:
    """The name to mark a project with, unless it is this one."""
    return None if project in (None, scope.project) else projects.name_of(str(project))


def label_lines(sql: Sql, label: str, found: Sequence[Capture]) -> set[present.Source]:
    """Every way in which these captures can be introduced, with or without marks."""
    runs = repeats.holding(sql, (each.id for each in found)).values()
    names = {projects.name_of(run.project) for run in runs if run.project}
    marks = [(early, name) for early in (False, True) for name in (None, *names)] if runs else []
    several = f"{len({each.source for each in found})} sources"
    lines = sources_for(label, found)
    for each in marks:
        lines |= sources_for(label, _at_every_depth(found, *each))
        lines.add(present.Source(label, present.marked_name(several, *each)))
    return lines


def _at_every_depth(found: Iterable[Capture], early: bool, name: str | None) -> Iterable[Capture]:
    for each in found:
        for folders in range(each.folders + 1):
            yield _with_marks(each._replace(folders=folders), early, name)


def _with_marks(capture: Capture, is_earlier: bool, project: str | None) -> Capture:
    if not is_earlier and project is None:
        return capture
    name = present.marked_name(capture.source, is_earlier, project, capture.folders)
    return capture._replace(source=name, folders=0)
