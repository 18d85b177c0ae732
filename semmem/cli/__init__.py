"""The `semmem` command: a thin mirror of the library."""

import gc
import logging
import os
import sys
from typing import NoReturn

import click

from semmem.cli import admin, facts, measure, research, servers, threads, upkeep
from semmem.cli.output import complain
from semmem.errors import SemmemError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="semmem")
def semmem() -> None:
    """Semantic memory for research agents: cited evidence within a token budget."""


for _module in (admin, facts, measure, research, servers, threads, upkeep):
    for _command in _module.COMMANDS:
        semmem.add_command(_command)


def main() -> NoReturn:
    notices = logging.StreamHandler()
    notices.setFormatter(logging.Formatter("semmem: %(message)s"))
    logging.getLogger("semmem").addHandler(notices)
    logging.getLogger("semmem").setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        sys.exit(semmem.main(prog_name="semmem", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        complain("Stopped. What was finished is kept, and the same command carries on.")
        sys.exit(130)
    except SemmemError as error:
        complain(str(error))
        sys.exit(1)
    finally:
        gc.freeze()  # skips the final garbage collection, which only delays the exit
