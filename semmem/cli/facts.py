"""Commands that store and retrieve facts."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from semmem import checks, limits, present
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, progress_bar, say, say_json
from semmem.errors import InputError, NotFoundError
from semmem.ingest.session import receipt_for
from semmem.memory import AgentMemory, session_of
from semmem.models import tokens
from semmem.records import Fact, Hit, Kind, Page, Receipt
from semmem.runtime import projects

_COUNTS = ("stored", "merged", "closed", "refused")
_Input = Path | str | bytes


@click.command()
@click.argument("text")
@click.option("--source", help="Where it came from.")
@click.option("--kind", type=click.Choice(get_args(Kind)), default="fact", show_default=True)
@click.option("--importance", default=0.5, show_default=True, help="From 0 to 1.")
@click.option("--key", help="Closes the earlier fact with this key.")
@click.option("--replaces", metavar="ID", help="Closes this fact, or this note (N12).")
@options.DATE
@options.METADATA
@store_options(creates=True)
def remember(target: Target, text: str, **details: Any) -> None:
    """Store one fact as written."""
    with target.open() as memory:
        fact = memory.remember(text, **details)
        memory.flush()
    label = present.citation(fact.label)
    target.answer(fact, f"Remembered {fact.id} as {fact.note} under {label}.")


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--source", help="The name of a single input. Default: its path.")
@click.option("--title")
@click.option("--whole/--partial", default=None, help="Whether it replaces earlier versions.")
@options.DATE
@options.METADATA
@options.EXTRACTOR
@options.PROVIDER
@store_options(creates=True)
def ingest(
    target: Target,
    paths: Sequence[str],
    extractor: str | None,
    base_url: str | None,
    prices: Sequence[str],
    **details: Any,
) -> int:
    """Store the facts in files, folders, or standard input (-)."""
    failed: list[str] = []
    inputs = list(_inputs(paths, failed))
    if details["source"] and len(inputs) > 1:
        raise InputError("--source names one input, but there are several; leave it out.")
    receipts: list[Receipt] = []
    if inputs:
        with target.open(extractor=options.chat_model(extractor, base_url, prices)) as memory:
            rejected = memory.stats().rejected if extractor else 0
            receipts = list(_ingest_each(memory, inputs, details, failed))
            with progress_bar("Embedding", "facts") as progress:
                memory.flush(progress=progress)
            if extractor:
                receipts.append(Receipt(refused=memory.stats().rejected - rejected))
    sources = [*dict.fromkeys(source for receipt in receipts for source in receipt.sources)]
    counts = {name: sum(getattr(receipt, name) for receipt in receipts) for name in _COUNTS}
    if target.as_json:
        warnings = [f"{r.sources[0]}: {warning}" for r in receipts for warning in r.warnings]
        say_json({"sources": sources, **counts, "failed": failed, "warnings": warnings})
    elif receipts:
        told = (f"{count:,} {name}" for name, count in counts.items() if count or name == "stored")
        say(f"Read {len(sources):,} source(s). Facts: {', '.join(told)}.")
    return 1 if failed else 0


@click.command()
@click.argument("query")
@click.option("-k", "--k", "k", default=5, show_default=True, help="How many facts.")
@options.FILTERS
@store_options()
def search(target: Target, query: str, **request: Any) -> None:
    """List the facts that best match a query."""
    with target.open_existing() as memory:
        if session_of(memory).read_back.may_count():
            tokens.start_loading()
        hits = memory.search(query, **request)
    if target.as_json:
        say_json(hits)
        return
    for hit in hits:
        say(f"{hit.score:4.2f}  {fact_line(hit)}")
        quote = hit.quote
        page = f", p. {quote.page}" if quote.page else f", line {quote.line}" if quote.line else ""
        date = hit.valid_from if hit.note else hit.date
        day = str(date.date()) if date else None
        source = present.Source.of(hit.label, _marked(hit), hit.title, day)
        say(f"      {source}{page}  {hit.id}")
        if hit.disputed_by:
            say(f"      disagrees with {', '.join(hit.disputed_by)}")
    if not hits:
        say("No facts match.")


@click.command()
@click.argument("query")
@options.BUDGET
@click.option("-k", "--k", "k", type=int, help="At most this many facts.")
@click.option("--context", default=0, help="How many lines to show around each exact match.")
@click.option("--fill", is_flag=True, help="Spend the whole budget, on improbable facts too.")
@options.FILTERS
@store_options()
def recall(target: Target, query: str, **request: Any) -> None:
    """Print the best cited evidence that fits a token budget."""
    with target.open_existing() as memory:
        tokens.start_loading()
        context = memory.recall(query, **request)
    target.answer(context, context.text)
    if not context.text:
        complain("Nothing fits in that budget, not even a notice; raise --budget.")


@click.command()
@click.argument("source")
@click.option("--offset", default=0, help="Where to start, in characters or picked rows.")
@click.option("--budget", type=int, help="The size of a page, in tokens. Default: all of it.")
@click.option("--raw", is_flag=True, help="As it came, and not the clean text.")
@click.option("--at", help="Start at these words, this heading, 'p. 7' or 'line 120'.")
@click.option("--rows", metavar="TESTS", help="Pick rows, as in 'state=open; price<9'.")
@click.option("--columns", metavar="NAMES", help="Pick columns, as in 'id, price'.")
@store_options()
def read(target: Target, source: str, **request: Any) -> None:
    """Print a stored source, by its name, label (S1) or handle (R1)."""
    request["dated"] = not target.as_json
    with target.open_existing() as memory:
        try:
            page = memory.read(source, **request)
        except NotFoundError:
            if not checks.names_a_file(source):
                raise
            page = memory.read(Path(source), **request)
    if target.as_json:
        say_json(page)
        return
    say(page.text)
    if (name := _marked(page)) != page.source:
        complain(f"This is {name}.")
    if page.matches is not None:
        complain(f"{page.matches:,} row(s) match.")
    if page.next_offset is not None:
        complain(f"There is more: add --offset {page.next_offset}")


@click.command()
@click.argument("sql")
@options.BUDGET
@store_options()
def query(target: Target, sql: str, budget: int) -> None:
    """Count, add, sort or join stored results, as in 'SELECT count(*) FROM R1'."""
    with target.open_existing() as memory:
        tokens.start_loading()
        rows = memory.query(sql, budget=budget)
    target.answer(rows, rows.text)


@click.command()
@click.option("--source", help="The name to cite, such as the command that was run.")
@click.option("--query", help="What to look for in it.")
@click.option("--whole", is_flag=True, help="It replaces earlier versions of the source.")
@options.BUDGET
@store_options(creates=True)
def offload(target: Target, **request: Any) -> None:
    """Store standard input and print its digest. For a command, `run` also keeps its status."""
    result = sys.stdin.buffer.read()
    digest = ""
    try:
        if result.strip():
            with target.open(background=False) as memory:
                digest = memory.offload(result, **request)
    except BaseException:
        # A pipe cannot be read again, so what was not stored goes on whole.
        if not target.as_json:
            sys.stdout.buffer.write(result)
        else:
            say_json({"digest": result.decode(errors="replace")})
        raise
    if target.as_json:
        say_json({"digest": digest})
    elif digest:
        say(digest.removesuffix("\n"))


def _marked(found: Hit | Page) -> str:
    project = found.project if found.project != projects.project_here() else None
    return present.marked_name(found.source, found.earlier, project and projects.name_of(project))


def fact_line(fact: Fact) -> str:
    voice = "" if fact.origin == "source" else present.voice(fact.origin, fact.note)
    speaker = present.speaking(fact.speaker)
    ended = str(fact.valid_to.date()) if fact.closed and fact.valid_to else None
    return str(present.Sentence(present.one_line(voice + speaker + fact.text), outdated=ended))


def _inputs(paths: Sequence[str], failed: list[str]) -> Iterator[_Input]:
    from semmem.ingest.readers.folders import files_in

    for path in paths:
        try:
            if path == "-":
                yield _standard_input()
            else:
                yield from files_in(Path(path))
        except InputError as error:
            _report(error, failed)


def _standard_input() -> str | bytes:
    from semmem.ingest.readers.binary import piped

    data = sys.stdin.buffer.read(limits.SOURCE_BYTES + 1)
    checks.source_size(len(data), "Standard input")
    return piped(data)


def _ingest_each(
    memory: AgentMemory, inputs: Sequence[_Input], details: dict[str, Any], failed: list[str]
) -> Iterator[Receipt]:
    from semmem.ingest.pipeline import Details

    outcomes = session_of(memory).store_each(inputs, Details(**details))
    with progress_bar("Reading", "files") as files:
        for done, outcome in enumerate(outcomes, 1):
            if isinstance(outcome, InputError):
                _report(outcome, failed)
            else:
                yield receipt_for(outcome)
            files(done, len(inputs))


def _report(error: InputError, failed: list[str]) -> None:
    if str(error) not in failed:
        failed.append(str(error))
        complain(str(error))


COMMANDS = [remember, ingest, search, recall, read, query, offload]
