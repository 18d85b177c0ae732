"""`semmem hook`, which a coding agent runs after each tool call."""

import json
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING

import click

from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain
from semmem.context.interception import Budgets
from semmem.errors import SemmemError
from semmem.integrations.hook import Store, reply_to
from semmem.models import tokens

if TYPE_CHECKING:
    from semmem.ingest.session import Session


@click.command()
@options.BUDGET
@options.TOOL_BUDGETS
@click.option(
    "--timeout",
    default=15.0,
    show_default=True,
    type=click.FloatRange(0, 3600, min_open=True),
    help="Seconds, after which the result stays as it was.",
)
@store_options(creates=True)
def hook(
    target: Target, budget: int, exempt: Sequence[str], tool_budgets: dict[str, int], timeout: float
) -> None:
    """Replace a large tool result with its digest, as a coding agent's hook."""
    payload = sys.stdin.buffer.read()

    def give_up() -> None:
        complain(f"The result stays as it was: storing it took over {timeout:g} seconds.")
        os._exit(0)  # the store is safe against a process that ends at any moment

    deadline = threading.Timer(timeout, give_up)
    deadline.start()
    reply = None
    try:
        with ExitStack() as opened:

            @cache
            def session() -> "Session":
                tokens.start_loading()
                from semmem.memory import session_of

                return session_of(opened.enter_context(target.open(background=False)))

            store = Store(target.path, target.namespace, session)
            reply = reply_to(payload, Budgets(budget, exempt, tool_budgets), store)
    except Exception as error:  # noqa: BLE001 - reported; nothing may break the agent
        cause = error if isinstance(error, SemmemError) else repr(error)
        complain(f"The result stays as it was: {cause}")
    finally:
        deadline.cancel()
    if reply:
        click.echo(json.dumps(reply))


COMMANDS = [hook]
