"""The `semmem` command: a thin mirror of the library."""

import gc
import logging
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from semmem import __version__
from semmem.cli.output import complain
from semmem.errors import SemmemError

# The modules that define commands, in the order in which they are searched.
_MODULES = (
    *("facts", "listings", "sync", "threads", "upkeep", "admin", "hosts", "run", "servers"),
    *("install", "doctor", "research", "measure"),
)
# These run with each of an agent's calls, so no other module is imported for them.
_AROUND_CALLS = {"hook": ("hosts",), "run": ("run",)}


class _Commands(click.Group):
    """Imports no more modules than it takes to find the command."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load(until=cmd_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load(until=None)
        return super().list_commands(ctx)

    def _load(self, until: str | None) -> None:
        for module in _AROUND_CALLS.get(until or "", _MODULES):
            if until not in self.commands:
                for command in import_module(f"semmem.cli.{module}").COMMANDS:
                    self.add_command(command)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def semmem() -> None:
    """Semantic memory for research agents: cited evidence within a token budget."""


def main() -> NoReturn:
    notices = logging.StreamHandler()
    notices.setFormatter(logging.Formatter("semmem: %(message)s"))
    logging.getLogger("semmem").addHandler(notices)
    logging.getLogger("semmem").setLevel(logging.INFO)
    environment = dict(os.environ)  # `run` gives its command this, without the settings below
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # NumPy's idle threads otherwise spin for a tenth of a second, beside the embedder's.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    gc.set_threshold(200_000)  # at the default of 700, imports set off a hundred collections
    # A host takes a hook's exit status as a verdict on the agent's call, so a hook always gives 0.
    is_hook = sys.argv[1:2] == ["hook"]
    try:
        sys.exit(semmem.main(prog_name="semmem", standalone_mode=False, obj=environment) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(0 if is_hook else error.exit_code)
    except click.Abort:
        complain("Stopped. What was finished is kept, and the same command carries on.")
        sys.exit(130)
    except SemmemError as error:
        complain(str(error))
        sys.exit(0 if is_hook else 1)
    finally:
        gc.freeze()  # skips the final garbage collection, which only delays the exit
