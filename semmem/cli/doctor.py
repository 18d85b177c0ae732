"""`semmem doctor`: check the store, and each host that semmem is installed in."""

from dataclasses import asdict

import click

from semmem.cli.admin import warn_of_namespace
from semmem.cli.install import project_folder
from semmem.cli.options import Target, store_options
from semmem.integrations.hosts.table import HOSTS
from semmem.integrations.hosts.trial import Verdict, verdicts
from semmem.records import Diagnosis
from semmem.store import location


@click.command()
@click.option("--repair/--check", default=True, help="--check changes no record.")
@store_options()
def doctor(target: Target, repair: bool) -> int:
    """Check the records against the indexes and repair them, and try each host's installation.

    With --store, only the installations that use that store are tried.
    """
    warn_of_namespace(target)
    store = location.locate(target.path)
    hosts = [*verdicts(project_folder(), None if target.path is None else store)]
    if hosts and not location.exists(store):
        found, lines = Diagnosis([], []), [f"Nothing is stored at {store} yet."]
    else:
        with target.open_existing() as memory:
            found = memory.doctor(repair=repair)
            if found.repaired:
                memory.flush()
        lines = [*(f"Repaired: {each}" for each in found.repaired), *found.problems]
    lines = [*(lines or ["The store is sound."]), *map(_told, hosts)]
    target.answer(asdict(found) | {"hosts": hosts}, "\n".join(lines))
    return int(bool(found.problems) or any(each.problem for each in hosts))


def _told(verdict: Verdict) -> str:
    name = HOSTS[verdict.host].title + (f" in {verdict.project}" if verdict.project else "")
    if verdict.problem:
        return f"{name}: semmem does not work. {verdict.problem}"
    return f"{name}: semmem works."


COMMANDS = [doctor]
