"""Commands on a store as a whole."""

from typing import Any

import click

from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, progress_bar


@click.command()
@click.option("--backend")
@click.option("--quantization")
@click.option(
    "--embedder", help="Embeds every fact again: default, fast, multilingual, or a model's name."
)
@store_options()
def reindex(target: Target, **wanted: Any) -> None:
    """Build the vector index afresh, with other settings if given."""
    warn_of_namespace(target)
    with target.open_existing() as memory, progress_bar("Reindexing", "steps") as progress:
        memory.reindex(**wanted, progress=progress)
        found = memory.stats()
    told = f"The store now uses {found.backend}, {found.quantization} and {found.embedder}."
    target.answer(found, told)


@click.command()
@click.argument("file")
@store_options()
def export(target: Target, file: str) -> None:
    """Write the store, or one --namespace, to a JSON Lines file (- for standard output)."""
    with target.open_existing() as memory:
        if file == "-":
            stdout = click.open_file("-", "w", encoding="utf-8")
            memory.export(stdout, namespace=target.named_namespace)
            return
        rows = memory.export(file, namespace=target.named_namespace)
    target.answer({"rows": rows}, f"Exported {rows:,} rows to {file}.")


@click.command("import")
@click.argument("file", type=click.File(encoding="utf-8"))
@store_options(creates=True)
def import_(target: Target, file: Any) -> None:
    """Fill an empty store from an export (- for standard input)."""
    warn_of_namespace(target)
    with target.open() as memory:
        rows = memory.import_from(file)
        memory.flush()
    target.answer({"rows": rows}, f"Imported {rows:,} rows.")


@click.command()
@click.argument("folder")
@store_options()
def backup(target: Target, folder: str) -> None:
    """Copy the store, or one --namespace, to a new folder, while others go on using it."""
    with target.open_existing() as memory:
        rows = memory.backup(folder, namespace=target.named_namespace)
    target.answer({"rows": rows}, f"Copied {rows:,} rows to {folder}.")


def warn_of_namespace(target: Target) -> None:
    if target.named_namespace is not None:
        complain("This command works on the whole store, whatever --namespace says.")


COMMANDS = [reindex, export, import_, backup]
