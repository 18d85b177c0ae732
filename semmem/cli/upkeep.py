"""Maintenance commands: history, forget, erase, prune, consolidate and overview."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from semmem import checks, present
from semmem.cli import options
from semmem.cli.facts import fact_line
from semmem.cli.options import Target, store_options
from semmem.cli.output import progress_bar, say, say_json
from semmem.errors import InputError, NotFoundError
from semmem.records import Erasure
from semmem.store.location import is_postgres

if TYPE_CHECKING:
    from semmem.upkeep.prune import Pruning

_PREVIEWED = 20
_ALSO_IN = "Left as they are, though they hold the same words (erase them with --source)"


@click.command()
@click.argument("fact")
@store_options()
def history(target: Target, fact: str) -> None:
    """Show what a fact replaced and what replaced it, by its id, name (N12) or key."""
    with target.open_existing() as memory:
        chain = memory.history(fact)
    if target.as_json:
        say_json(chain)
        return
    for each in chain:
        say(f"{each.valid_from.date()}  {fact_line(each)}")
        closed = f", {each.closed_because} {each.closed_at.date()}" if each.closed_at else ""
        label = present.citation(each.label)
        say(f"{'':12}{label} recorded {each.recorded_at.date()}{closed}  {each.id}")


@click.command()
@click.argument("fact", required=False)
@store_options()
def forget(target: Target, fact: str | None) -> None:
    """Close a fact by its id or name (N12), or else the faded events. They stay on record."""
    with target.open_existing() as memory:
        closed = memory.forget(fact)
    if fact is None:
        target.answer(closed, f"{len(closed):,} event(s) expired.")
    else:
        target.answer(closed, "\n".join(f"Closed: {fact_line(each)}" for each in closed))


@click.command()
@click.option("--fact", metavar="ID")
@click.option("--source", help="A name, a label (S1), a handle (R1), thread:ID or run:NUMBER.")
@click.option("--everything", is_flag=True, help="The whole namespace.")
@click.option("--yes", is_flag=True, help="Do not ask before erasing everything.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@store_options()
def erase(
    target: Target, fact: str | None, source: str | None, everything: bool, yes: bool, dry_run: bool
) -> None:
    """Destroy a fact, a source or a namespace for good."""
    if [fact is not None, source is not None, everything].count(True) != 1:
        raise InputError("Give exactly one of --fact, --source and --everything.")
    with target.open_existing() as memory:
        if everything and not yes and not dry_run:
            question = f"Erase everything in the namespace {target.namespace!r}?"
            try:
                click.confirm(question, abort=True, err=True)
            except click.Abort:  # also with no terminal to answer from
                raise InputError("Nothing was erased. --yes skips the question.") from None
        try:
            erased = memory.erase(fact=fact, source=source, everything=everything, dry_run=dry_run)
        except NotFoundError:
            if source is None or not checks.names_a_file(source):
                raise
            erased = memory.erase(source=Path(source), dry_run=dry_run)
    target.answer(erased.to_dict(), _preview(erased) if dry_run else _receipt(erased))


@click.command()
@click.option(
    "--older-than",
    "days",
    type=float,
    required=True,
    metavar="DAYS",
    help="Since a tool last gave the result.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@store_options()
def prune(target: Target, days: float, dry_run: bool) -> int:
    """Remove old tool results. Documents, notes, threads, reports and what they cite stay."""
    from semmem.memory import scope_of
    from semmem.upkeep.prune import prune

    with (
        target.open_existing(background=False) as memory,
        progress_bar("Pruning", "results") as progress,
    ):
        done = prune(scope_of(memory), days, dry_run, progress)
    target.answer(done, _pruned(done, on_postgres=is_postgres(target.existing_location())))
    return int(done.not_shrunk is not None)


@click.command()
@click.option("--force", is_flag=True, help="Even if it is not due.")
@click.option("--model", metavar="PROVIDER:MODEL", help="Names and summarises the topics.")
@options.PROVIDER
@store_options()
def consolidate(
    target: Target, force: bool, model: str | None, base_url: str | None, prices: Sequence[str]
) -> int:
    """Group facts into topics, expire faded events and write MEMORY.md, if that is due."""
    with target.open_existing() as memory:
        done = memory.consolidate(force=force, model=options.chat_model(model, base_url, prices))
    detail = done.detail or f"{done.topics} topic(s), and {done.expired:,} event(s) expired."
    target.answer(done, f"{done.status.capitalize()}: {detail}")
    return int(done.status.endswith("error"))


@click.command()
@click.option("--budget", type=int, help="In tokens. Default: all of it.")
@store_options()
def overview(target: Target, budget: int | None) -> None:
    """Print the index of the memory, for a system prompt."""
    with target.open_existing() as memory:
        text = memory.overview(budget=budget)
    target.answer({"text": text}, text.rstrip())


def _preview(erasure: Erasure) -> str:
    sections: dict[str, Sequence[object]] = {
        "Facts": erasure.facts,
        "Sources removed": erasure.sources,
        "Sources with words blanked": erasure.edited_sources,
        "Threads removed": erasure.threads,
        "Messages with words blanked": [f"{name} #{n}" for name, n in erasure.edited_messages],
        "Runs removed": erasure.runs,
        "Runs with words blanked": erasure.edited_runs,
        "Topics renamed or removed": erasure.topics,
        _ALSO_IN: erasure.also_in,
    }
    head = f"Would erase {erasure:,} fact(s) and {erasure.replies:,} cached model replies."
    return _listed(head, sections)


def _receipt(erasure: Erasure) -> str:
    head = f"Erased {erasure:,} fact(s)."
    if not erasure.scrubbed:
        head += " Traces may stay in the store's files until each process has used it again."
    return _listed(head, {"Runs removed": erasure.runs, _ALSO_IN: erasure.also_in})


def _pruned(done: Pruning, *, on_postgres: bool) -> str:
    verb, heading = ("Would remove", "To remove") if done.dry_run else ("Removed", "Removed")
    head = f"{verb} {len(done.removed):,} tool result(s); {done.newer:,} are newer."
    if done.not_shrunk:
        head += f" The files are no smaller yet, so prune again later. {done.not_shrunk}"
    elif done.removed and on_postgres and not done.dry_run:
        head += " PostgreSQL keeps their space for new rows; VACUUM FULL returns it to the disk."
    elif done.disk_bytes_after < done.disk_bytes_before and not done.dry_run:
        before, after = done.disk_bytes_before / 1e6, done.disk_bytes_after / 1e6
        head += f" The store went from {before:,.1f} MB to {after:,.1f} MB."
    sections = {
        heading: [f"{each.handle} {each.source}" for each in done.removed],
        "Old, but kept": [f"{r.handle} {r.source}: {r.kept_because}" for r in done.kept],
    }
    return _listed(head, sections)


def _listed(head: str, sections: Mapping[str, Sequence[object]]) -> str:
    lines = [head]
    for heading, items in sections.items():
        if items:
            lines.append(f"{heading}:")
            lines += (f"  {present.one_line(str(item))}" for item in items[:_PREVIEWED])
            if len(items) > _PREVIEWED:
                lines.append(f"  and {len(items) - _PREVIEWED:,} more, which --json lists")
    return "\n".join(lines)


COMMANDS = [history, forget, erase, prune, consolidate, overview]
