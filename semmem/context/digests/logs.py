"""Logs: one example of each distinct error or warning, worst first; then matches and rare lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from semmem.context.digests.plan import Choice, Plan, Result, in_turns
from semmem.text.templates import LineLayout, coarse_template

# Each level's spellings, the worst first.
_LEVELS = (
    "FATAL CRITICAL CRIT EMERG ALERT PANIC F",
    "ERROR ERR SEVERE E",
    "WARN WARNING W",
    "INFO NOTICE DEBUG TRACE I D V",
)
_RANKS = {name: rank for rank, names in enumerate(_LEVELS) for name in names.split()}
_NAMES = "|".join(name for name in sorted(_RANKS, key=len, reverse=True) if name[1:])
_LEVEL = re.compile(
    rf"\b({_NAMES})\b|(?i:(?:\[(?:\w+:)?|level=\"?|^)({_NAMES})(?=[\]\":]| \w+=))"
    r"|^([EWIF])(?=\d{4} )|(?<=\d )([VDIWEF])(?= \S+ *:)"
)
# The fields between the log level and the message: thread, logger name, file and line.
_HEADER_FIELDS = re.compile(
    r"(?:\s*(?:[-:|\]\"](?!\w)|\[(?:[^\[\]]|\[[^\]]*\])*\]|\d[\d:.]*(?=\s)|msg=\"?"
    r"|[\w$]+(?:\.[\w$]+)+(?<!Error)(?<!Exception)(?::\d+)?[:\]]?(?=\s)))*\s*"
)
_TIME = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d(?::\d\d)?"
    r"|(?:\w{3} +\d\d? |\d\d/\w{3}/\d{4}:)?\d\d:\d\d:\d\d"
)
_PROCESS = re.compile(r"\]?(?: \S+){0,2}?(?: \S+:(?= )| -(?= ))? *")
_TROUBLE = re.compile(
    r"(?i:\b(?:errors?|fail(?:ed|ure|s)?|fatal|panic(?:ked)?|exception|denied|refused|timed out|"
    r"not found|unauthori[sz]ed|forbidden|segmentation fault|killed)\b)|\w(?:Error|Exception)\b"
)
# Stricter than `_TROUBLE`, for lines with no timestamp: "error" may be in a commit's subject.
_COMPLAINT = re.compile(
    r"^\W*(?:\S+: )*(?i:error|fatal|failed|panic|segmentation fault|killed)\b"
    r"|\w(?:Error|Exception):|\bFAIL(?:ED)?\b"
    r"|: (?:No such file|Permission denied|command not found|cannot |unable to )"
)
_HTTP_FAILURE = re.compile(r'HTTP/[\d.]+" ([45])\d\d ')
_UNLEVELLED, _ROUTINE = 3, 4
_WORDS_OF_A_KIND = 7
_WIDTHS = (44, 90, 150)
_MOST_KINDS = 400


@dataclass
class _Kind:
    rank: int
    level: str | None
    # The index of the first line of this kind, and the offset of the message in that line.
    at: int
    start: int
    count: int = 0


def plan(result: Result) -> Plan:
    kinds = _kinds(result.texts)
    troubles = sorted((k for k in kinds if k.rank < _ROUTINE), key=lambda k: (k.rank, -k.count))
    routine = sorted((k for k in kinds if k.rank == _ROUTINE), key=lambda kind: kind.count)
    ends = (*result.texts[:20], *result.texts[-20:])
    times = [time[0] for text in ends if (time := _TIME.search(text[:80]))]
    is_log = 2 * len(times) > len(ends)
    remark = f", in {len(result.texts)} lines" * bool(troubles)
    remark += f", from {times[0]} to {times[-1]}" if is_log else ""
    short, *longer = (_examples(result, troubles, width) for width in _WIDTHS)
    matches = result.lines(result.matching, counted=not troubles)
    others = (
        _examples(result, routine, _WIDTHS[1], len(troubles), counted=not troubles)
        if is_log
        else result.lines(result.head_and_tail(), counted=not troubles)
    )
    return Plan(
        in_turns(short, result.lines(result.matching[:3])),
        chain(in_turns(chain(*longer), matches), others),
        *((len(troubles), "kinds of trouble") if troubles else (len(result.texts), "lines")),
        failed=any(kind.rank != 2 for kind in troubles),
        remark=remark,
    )


def _kinds(lines: Sequence[str]) -> list[_Kind]:
    kinds: dict[tuple[object, ...], _Kind] = {}
    for at, line in enumerate(lines):
        level, rank, start = _level(line)
        words = coarse_template(line[start:]).split()[:_WORDS_OF_A_KIND]
        kinds.setdefault((rank, *words), _Kind(rank, level, at, start)).count += 1
    return [*kinds.values()]


def _level(line: str) -> tuple[str | None, int, int]:
    """A line's level as written, its rank, and where its message starts."""
    if found := _LEVEL.search(line, 0, 120):
        level = next(filter(None, found.groups()))
        rank, header = _RANKS[level.upper()], _HEADER_FIELDS.match(line, found.end())
        start = header.end() if header and header.end() < len(line) else 0
        return level, _ROUTINE if rank == _UNLEVELLED else rank, start
    time = _TIME.search(line, 0, 80)
    process = time and _PROCESS.match(line, time.end())
    start = process.end() if process and process.end() < len(line) else 0
    if status := _HTTP_FAILURE.search(line):
        return None, 1 + (status[1] == "4"), line.find('"')
    is_trouble = _says_trouble(line[start:]) if time else _COMPLAINT.search(line, 0, 300)
    return None, _UNLEVELLED if is_trouble else _ROUTINE, start


def _says_trouble(message: str) -> bool:
    """Whether `message` has an error word, other than in a path (src/errors.py) or "0 failed"."""
    return any(
        not re.search(r"(?:\b0|\bno|[/_.-]) ?$", message[max(word.start() - 4, 0) : word.start()])
        and not re.match(r"[/_]|\.\w|[:=] ?0\b", message[word.end() : word.end() + 4])
        for word in _TROUBLE.finditer(message[:400])
    )


def _examples(
    result: Result, kinds: Sequence[_Kind], width: int, skipped: int = 0, *, counted: bool = True
) -> Iterator[Choice]:
    """The first line of each kind, with its count. New ids make them render in `kinds` order."""
    first = result.passages[0].row
    for order, kind in enumerate(kinds[:_MOST_KINDS], skipped):
        passage = result.line(kind.at, kind.start, width)
        layout = LineLayout.decode(passage.row.layout)._replace(alike=kind.count)
        place = 2 * (order - len(result.passages))
        row = passage.row._replace(id=first.id + place, span_start=place, span_end=place, twin=0)
        row = row._replace(heading=kind.level or row.heading, layout=layout.encode())
        yield Choice([passage._replace(row=row)], units=[kind.at] * counted)
