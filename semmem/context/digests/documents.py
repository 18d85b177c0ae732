"""Documents and search results: what matches the query, or else the opening and the headings."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from semmem.context.digests import records
from semmem.context.digests.plan import Choice, Plan, Result, in_turns
from semmem.retrieve.render import Passage

_OPENS_WITH_FAILURE = re.compile(
    r"\W{0,3}(?:\w*(?:Error|Exception):|(?i:error|fatal|failed|failure|access denied)\b(?! [a-z]+ )"
    r"|(?i:failed|unable) to |(?:HTTP\S* )?[45]\d\d [A-Z])"
)
_ERROR_FIELD = re.compile(r"(?:^|[ .])(?:errors?|stderr|exception|error.?message)$", re.IGNORECASE)
_OPENING_FACTS = 2
_MATCHES_BEFORE_LABELS = 2
_SHORT_FORM = 160


def is_document(passages: Sequence[Passage]) -> bool:
    """Whether it is mostly prose, so that its tables and code are only parts of the text."""
    if len({passage.capture.source for passage in passages}) > 1:
        return True
    is_json = any(passage.row.type == "record" for passage in passages)
    prose = sum(len(passage.row.text) for passage in passages if passage.row.type == "prose")
    return not is_json and 3 * prose >= sum(len(passage.row.text) for passage in passages)


def plan(result: Result) -> Plan:
    passages = result.passages
    by_source: dict[int, list[int]] = {}
    for at, passage in enumerate(passages):
        by_source.setdefault(passage.capture.id, []).append(at)
    failures = [at for at in range(len(passages)) if _reports_failure(result, at, len(by_source))]
    urgent = [*_forms(result, failures[:3])]
    failed = bool(failures)
    if len(by_source) > 1:
        # The last capture may be the search results' JSON envelope, with a count or a cursor.
        beside = [passages[at] for at in [*by_source.values()][-1] if passages[at].row.cells()]
        if beside and not beside[0].capture.title:
            envelope = records.plan(Result(beside, None))
            urgent += (choice._replace(units=()) for choice in envelope.urgent)
            failed |= envelope.failed
    matches = _facts(result, result.matching)
    labels = (Choice(label=passages[each[0]].capture) for each in by_source.values())
    openings = in_turns(*(_forms(result, each[:_OPENING_FACTS]) for each in by_source.values()))
    rest = chain(
        islice(matches, _MATCHES_BEFORE_LABELS),
        labels,
        matches,
        openings,
        _headings(result) if len(by_source) == 1 else (),
        _facts(result, range(len(passages))),
    )
    remark = f", from {len(by_source)} sources" * (len(by_source) > 1)
    return Plan(urgent, rest, len(passages), "facts", failed, remark)


def _reports_failure(result: Result, at: int, sources: int) -> bool:
    row = result.passages[at].row
    is_opening = at == 0 and sources == 1 and _OPENS_WITH_FAILURE.match(row.text)
    return bool(is_opening or (sources == 1 and _ERROR_FIELD.fullmatch(row.heading or "")))


def _facts(result: Result, positions: Sequence[int]) -> Iterator[Choice]:
    """A choice per fact, which includes the fact's antecedent sentence if it has one."""
    for at in positions:
        together = sorted({max(at - result.passages[at].row.antecedent, 0), at})
        yield Choice([result.passages[each] for each in together], units=together)


def _forms(result: Result, positions: Sequence[int]) -> Iterator[Choice]:
    """Two choices per fact, truncated and then whole, so that a long fact still shows its start."""
    for at in positions:
        yield Choice([result.line(at, width=_SHORT_FORM)], units=[at])
        yield Choice([result.passages[at]], units=[at])


def _headings(result: Result) -> Iterator[Choice]:
    """A choice per heading, outermost first. They render as one paragraph with gap marks."""
    paths = dict.fromkeys(each.row.heading for each in result.passages if each.row.heading)
    depths = {part: depth for path in paths for depth, part in enumerate(path.split(" > "))}
    last = result.passages[-1]
    blank = last.row._replace(type="prose", heading="Headings", page=None, speaker=None, block=-1)
    listed = [
        last._replace(row=blank._replace(id=-2 * (len(depths) - at), text=text, span_start=2**40))
        for at, text in enumerate(depths)
    ]
    listed = [each._replace(row=each.row._replace(layout=None)) for each in listed]
    return (Choice([each]) for each in sorted(listed, key=lambda each: depths[each.row.text]))
