"""Source code: an outline with line numbers, and the definitions that match the query."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from semmem.context.digests.facts import Facts
from semmem.context.digests.plan import Picks, Plan, Result, Summary
from semmem.present import Notice, Say, shortened
from semmem.retrieve.passages import Passage

_PREAMBLE = re.compile(r"\s*(?:$|#(?!define)|//|/?\*|@|--|template\b)")
_DEFINITION = re.compile(
    r"\s*(?:(?!return\b|else\b|await\b)[\w()]+ ){0,4}?"
    r"(?:def|class|fn|func|function\*?|struct|enum|interface|trait|impl|type|module|namespace)[ <]"
    r"|\s*(?!(?:if|for|while|switch|return|else|catch|with|raise|assert)\b)"
    r"(?:[\w<>\[\]:*&,]+ +){1,5}[*&]*[\w:~]+\([^;=]*$"
    r"|\s*(?!if|for|while|switch|catch)\w+\(.*\).{0,60}\{$"
    r"|(?:export )?const \w+ = .*=>"
)
_LONGEST_SIGNATURE = 30
_START = 200


def plan(result: Result, passages: Sequence[Passage]) -> Plan:
    outline = Summary(result.sources[0].source, ("line", "definition"))
    depths, sizes, enclosing = list[int](), Counter[int](), list[int]()
    for passage in passages:
        row = passage.row
        for index, line in enumerate(row.text.split("\n")):
            if not _PREAMBLE.match(line):
                if _DEFINITION.match(line[:300]):
                    outline.rows.append((row.line + index if row.line else "", _signature(line)))
                    depths.append(len(line) - len(line.lstrip()))
                    enclosing = [at for at in enclosing if depths[at] < depths[-1]]
                    enclosing.append(len(depths) - 1)
                break
        sizes.update(dict.fromkeys(enclosing, len(row.text)))
    # List outer definitions before nested ones, public before private, and large before small.
    order = sorted(
        range(len(depths)),
        key=lambda at: (depths[at], " _" in str(outline.rows[at][1]), -sizes[at]),
    )
    facts = Facts(passages, result.asked)
    matches = [*map(facts.whole, facts.matching)]
    # A definition too long to show whole still shows how it starts.
    best = [*(facts.start(at, _START) for at in facts.matching[:1]), *matches[:1]]
    opening = chain([facts.start(0, _START)], map(facts.whole, range(len(passages))))

    def tell(picks: Picks) -> Notice:
        if order:
            return outline.tell(picks, "definitions")
        return Say.SHOWN(facts.count(picks), len(passages), "parts")

    rest = chain(best, outline.choices(order), matches[1:], opening)
    return Plan((), rest, tell, advice=Say.READ_AT("a line or a name"))


def _signature(line: str) -> str:
    """A definition's first line, with the parameters cut off unless the line is short."""
    text = line.strip().rstrip(" :{")
    name = re.match(r"(?:func \(.*?\))?[^(]*\(", text)
    is_whole = len(text) <= _LONGEST_SIGNATURE and text.count("(") == text.count(")")
    return text if is_whole or not name else shortened(text, 0, name.end())
