"""`semmem sync`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from semmem import checks
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, progress_bar
from semmem.errors import InputError, SemmemError, needs_extra
from semmem.memory import AgentMemory
from semmem.records import Sync

_RETRY_SECONDS = 1


@click.command()
@click.argument("folder")
@click.option("--watch", is_flag=True, help="Keep running, and follow each change.")
@options.EXTRACTOR
@options.PROVIDER
@store_options(creates=True)
def sync(
    target: Target,
    folder: str,
    watch: bool,
    extractor: str | None,
    base_url: str | None,
    prices: Sequence[str],
) -> int:
    """Read a folder's new and changed files, and close the facts of its deleted ones."""
    path = checks.real_path(folder)
    if not checks.names_a_file(str(path)) or not path.is_dir():
        raise InputError(f"{path} is not a folder, so nothing was changed; check the path.")
    with target.open(extractor=options.chat_model(extractor, base_url, prices)) as memory:
        if watch:
            with suppress(KeyboardInterrupt):  # Ctrl-C is the normal way to stop watching
                _watch(target, memory, path)
            return 0
        outcome = _sync(memory, path)
    for problem in (*outcome.failed, *outcome.warnings):
        complain(problem)
    _report(target, outcome)
    return int(bool(outcome.failed))


def _watch(target: Target, memory: AgentMemory, folder: Path) -> None:
    with needs_extra("watch", "Watching a folder"):
        from semmem.ingest.watch import changes

    store, is_first = Path(memory.stats().path), True
    told: Sequence[str] = ()

    def tell(*problems: str) -> None:
        nonlocal told
        for problem in problems:
            if problem not in told:
                complain(problem)
        told = problems

    while True:
        try:
            for _ in changes(folder, store):
                outcome = _sync(memory, folder)
                tell(*outcome.failed, *outcome.warnings)
                if is_first or outcome.added or outcome.changed or outcome.deleted:
                    _report(target, outcome)
                is_first = False
        except SemmemError as error:
            tell(f"{error} Trying again until it works.")
        time.sleep(_RETRY_SECONDS)


def _sync(memory: AgentMemory, folder: Path) -> Sync:
    with progress_bar("Syncing", "steps") as progress:
        return memory.sync(folder, progress=progress)


def _report(target: Target, outcome: Sync) -> None:
    counts = {name: len(getattr(outcome, name)) for name in ("added", "changed", "deleted")}
    counts |= {"unchanged": outcome.unchanged, "not read": len(outcome.failed)}
    told = (f"{count:,} {name}" for name, count in counts.items() if count or name == "added")
    target.answer(outcome, f"Files: {', '.join(told)}.")


COMMANDS = [sync]
