"""Outlines of output that has a known shape. To add one, write a module and list it here."""

from semmem.context.digests.outlines import commits, diffs, grep, paths
from semmem.context.digests.output import Output
from semmem.context.digests.plan import Plan


def plan(output: Output) -> Plan | None:
    return next(filter(None, (each.plan(output) for each in (commits, diffs, grep, paths))), None)
