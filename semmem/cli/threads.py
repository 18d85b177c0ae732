"""`semmem thread`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from semmem import present
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import say, say_json, table
from semmem.errors import NotFoundError
from semmem.records import Message, ThreadInfo
from semmem.threads.thread import Thread

_ID = click.argument("name", metavar="ID")


@click.group()
def thread() -> None:
    """Record and read conversations."""


@thread.command()
@_ID
@click.argument("role")
@click.argument("content")
@click.option("--speaker", help="Who said it. Default: the role.")
@click.option("--type")
@options.METADATA
@store_options(creates=True)
def add(target: Target, name: str, **message: Any) -> None:
    """Add a message to a thread."""
    with target.open() as memory:
        added = memory.thread(name).add(**message)
    target.answer(added, f"Added message {added.number}.")


@thread.command("list")
@store_options()
def list_(target: Target) -> None:
    """List the threads, the latest first."""
    with target.open_existing() as memory:
        found = memory.threads()
    target.answer(found, table(["id", "messages", "updated", "ended"], [*map(_row, found)]))


@thread.command()
@_ID
@click.option("--budget", type=int, help="Render it as a prompt of this many tokens.")
@store_options()
def show(target: Target, name: str, budget: int | None) -> None:
    """Print a thread's transcript, or the prompt that it makes."""
    with _existing(target, name) as found:
        if budget is None:
            _show(target, found.transcript())
        else:
            prompt = found.render(budget=budget)
            target.answer(prompt, prompt.text)


@thread.command()
@click.argument("text", required=False)
@click.option("--days", type=float, help="Only this far back.")
@click.option("--limit", default=50, show_default=True)
@store_options()
def search(target: Target, text: str | None, **request: Any) -> None:
    """Find messages in all transcripts, the newest first."""
    with target.open_existing() as memory:
        _show(target, memory.transcripts(text, **request))


@thread.command()
@_ID
@options.EXTRACTOR
@options.PROVIDER
@store_options()
def end(
    target: Target, name: str, extractor: str | None, base_url: str | None, prices: Sequence[str]
) -> None:
    """Turn a thread's new messages into facts."""
    model = options.chat_model(extractor, base_url, prices)
    with _existing(target, name, extractor=model) as found:
        receipt = found.end()
    target.answer(receipt, f"Facts: {receipt.stored:,} stored.")


@thread.command()
@_ID
@store_options()
def clear(target: Target, name: str) -> None:
    """Empty a thread. Its transcript stays."""
    with _existing(target, name) as found:
        found.clear()
    target.answer({"cleared": name}, "Cleared.")


@contextmanager
def _existing(target: Target, name: str, **settings: Any) -> Iterator[Thread]:
    with target.open_existing(**settings) as memory:
        if name not in (each.id for each in memory.threads()):
            raise NotFoundError(f"There is no thread {name!r}; see semmem thread list.")
        yield memory.thread(name)
        if settings:
            memory.flush()


def _row(info: ThreadInfo) -> list[str]:
    updated, ended = f"{info.updated_at:%Y-%m-%d %H:%M}", "yes" if info.ended else ""
    return [present.one_line(info.id), f"{info.messages:,}", updated, ended]


def _show(target: Target, messages: Sequence[Message]) -> None:
    if target.as_json:
        say_json(messages)
        return
    for each in messages:
        said = f"{each.thread}  {each.speaker or each.role}: {each.content}"
        say(f"{each.time:%Y-%m-%d %H:%M}  {present.one_line(said)}")


COMMANDS = [thread]
