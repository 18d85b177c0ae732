"""Commands that show what is stored."""

from dataclasses import asdict
from pathlib import Path

import click

from semmem import checks, present
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, table
from semmem.records import SourceInfo


@click.command()
@click.option("--prefix", help="Only names that start with this, or files in this folder.")
@click.option("--limit", default=100, show_default=True)
@click.option("--offset", default=0, help="How many to skip.")
@store_options()
def sources(target: Target, prefix: str | None, limit: int, offset: int) -> None:
    """List the stored sources, the newest first."""
    start = Path(prefix) if prefix and checks.names_a_file(prefix) else prefix
    with target.open_existing(background=False) as memory:
        start = prefix if memory.sources(prefix=prefix, limit=1) else start
        found = memory.sources(prefix=start, limit=limit, offset=offset)
        has_more = memory.sources(prefix=start, limit=1, offset=offset + limit)
    header = ("label", "facts", "closed", "updated (UTC)", "source")
    none = "No sources match." if prefix or offset else "Nothing is stored in this namespace."
    target.answer(found, table(header, [*map(_row, found)]) if found else none)
    if has_more:
        complain(f"There are more: add --offset {offset + limit}")


@click.command()
@store_options()
def namespaces(target: Target) -> None:
    """List the namespaces of the store."""
    with target.open_existing(background=False) as memory:
        found = memory.namespaces()
    rows = [(present.one_line(n.name), f"{n.sources:,}", f"{n.facts:,}") for n in found]
    listed = table(("namespace", "sources", "facts"), rows)
    target.answer(found, listed if found else "The store is empty.")


@click.command()
@store_options()
def stats(target: Target) -> None:
    """Show a namespace's size and savings, its store's disk and settings, and the bill."""
    with target.open_existing() as memory:
        found = memory.stats()
    shown = asdict(found) | {"bill": found.bill.total()}
    if found.vector_index_bytes is None:
        shown["vector_index_bytes"] = "on its server"
    lines = [
        f"{name:<21}{value:,}" if type(value) is int else f"{name:<21}{value}"
        for name, value in shown.items()
    ]
    if found.bill.lines:
        lines += "", table(*found.bill.table())
    target.answer(found, "\n".join(lines))


def _row(source: SourceInfo) -> list[str]:
    updated, name = f"{source.updated_at:%Y-%m-%d %H:%M}", present.one_line(source.name)
    return [source.label, f"{source.facts:,}", f"{source.closed:,}", updated, name]


COMMANDS = [sources, namespaces, stats]
