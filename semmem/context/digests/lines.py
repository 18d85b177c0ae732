"""Output: what went wrong, then an outline if it has a known shape, then its head and tail."""

from itertools import chain

from semmem.context.digests import outlines
from semmem.context.digests.output import Output
from semmem.context.digests.plan import Plan


def plan(output: Output) -> Plan:
    rest = chain(output.lines(output.matching[:3]), output.lines(output.head_and_tail()))
    return outlines.plan(output) or Plan((), rest, output.tell)
