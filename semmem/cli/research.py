"""`semmem research`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semmem import checks
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, progress_bar, say, say_json, status_lines, table
from semmem.errors import InputError
from semmem.store.location import IN_MEMORY

if TYPE_CHECKING:
    from semmem.research.report import Report


@click.command()
@click.argument("question")
@click.option("--docs", metavar="PATH", multiple=True, help="A folder or a file. Repeatable.")
@click.option("--url", "urls", metavar="URL", multiple=True, help="A page to read. Repeatable.")
@click.option("--web", is_flag=True, help="Search the web.")
@click.option("--allow-private", is_flag=True, help="Let pages come from private addresses.")
@options.BUDGET
@click.option(
    "--depth",
    type=click.Choice(["answer", "report", "deep"]),
    help="One answer, the default with a model; a report in sections; or a long one.",
)
@click.option("--model", metavar="PROVIDER:MODEL", help="Writes the answer.")
@click.option("--cheap-model", metavar="PROVIDER:MODEL", help="Plans searches.")
@options.EXTRACTOR
@click.option("--max-cost", default=0.10, show_default=True, help="In US dollars.")
@options.PROVIDER
@click.option("--markdown", is_flag=True, help="Print the full report as Markdown.")
@click.option("--html", "html_file", metavar="FILE", help="Also save it as one HTML file.")
@store_options(creates=True)
def research(
    target: Target,
    question: str,
    docs: Sequence[str],
    urls: Sequence[str],
    web: bool,
    allow_private: bool,
    model: str | None,
    cheap_model: str | None,
    extractor: str | None,
    base_url: str | None,
    prices: Sequence[str],
    markdown: bool,
    html_file: str | None,
    **plan: Any,
) -> int:
    """Read sources, and answer a question with cited evidence.

    A run with no model keeps nothing unless it is given a store. One that pays for a model uses
    your store, so that its bill is recorded and it can be resumed.
    """
    from semmem.research.fetcher import Fetcher
    from semmem.research.researcher import Researcher
    from semmem.research.sources import Source, Sources, WebSearch

    writer, planner, distiller = (
        options.chat_model(name, base_url, prices) for name in (model, cheap_model, extractor)
    )
    sources: list[Source] = [*map(Path, docs), *urls, *([WebSearch()] if web else [])]
    Sources.of(sources)  # a wrong path is refused before a store is made
    page = checks.path(html_file) if html_file else None
    if page and (page.is_dir() or not os.access(page.parent, os.W_OK)):
        raise InputError(f"{page} cannot be written; give --html a file in a writable folder.")
    has_store = target.path or os.environ.get("SEMMEM_PATH")
    if not sources and not has_store:
        raise InputError("There is nothing to read; give --docs, --url, --web or --store.")
    if not sources:
        target.existing_location()
    if not (has_store or writer or planner or distiller):
        target = replace(target, path=IN_MEMORY)
    with target.open(extractor=distiller) as memory, progress_bar("Embedding", "facts") as progress:
        fetcher = Fetcher(allow_private=allow_private)
        researcher = Researcher(
            memory, sources=sources, model=writer, cheap_model=planner, fetcher=fetcher, **plan
        )
        report = researcher.run(question, progress=progress, status=status_lines())
    if target.as_json:
        say_json(report)
    elif markdown:
        say(report.to_markdown())
    else:
        _show(report)
    if page:
        try:
            page.write_text(report.to_html(), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{page} cannot be written: {error.strerror}.") from error
    unanswered = writer and any(s.excerpts and s.answer is None for s in report.sections)
    return 1 if report.skipped or unanswered else 0


def _show(report: Report) -> None:
    for skipped in report.skipped:
        complain(skipped)
    flags = [f"Check: {flag}" for flag in report.flags]
    evidence = report.evidence if report.citations else ""
    missing = [f"Not found: {heading}" for heading in report.not_found if len(report.sections) > 1]
    parts = [
        report.answer,
        "\n".join(flags),
        evidence,
        "\n".join(missing),
        "\n".join(report.warnings),
        report.account(),
    ]
    say("\n\n".join(filter(None, parts)))
    if report.bill.lines:
        say(table(*report.bill.table()))


COMMANDS = [research]
