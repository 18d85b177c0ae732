"""Tables and JSON."""

from semmem.context.digests.facts import Facts
from semmem.context.digests.plan import Plan, Result, Stored
from semmem.present import Say


def is_list(result: Result) -> bool:
    return sum(each.row.type == "record" for each in result.passages) > 1


def plan(result: Result, stored: Stored) -> Plan:
    facts = Facts([p for p in stored.passages if p.row.type in ("row", "record")], result.asked)
    total = len(facts.passages)
    return Plan(
        (), map(facts.whole, range(total)), lambda p: Say.SHOWN(facts.count(p), total, "records")
    )
