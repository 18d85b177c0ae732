"""Outlines of output that has a known shape. To add one, write a module and list it here."""

from semmem.context.digests.outlines import commits, diffs, grep, paths
from semmem.context.digests.output import Output
from semmem.context.digests.plan import Plan


def plans(output: Output) -> list[Plan]:
    """One for each shape that the output has."""
    return [plan for each in (commits, diffs, grep, paths) if (plan := each.plan(output))]
