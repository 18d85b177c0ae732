"""The entries of a log: each one's level and message, and the kinds of trouble among them."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

from semmem.context.digests.output import Cut, Output
from semmem.text.templates import coarse_template


class Level(IntEnum):
    FATAL = 0
    ERROR = 1
    WARNING = 2
    # The message has a word for trouble, whatever its level.
    WORRYING = 3
    ROUTINE = 4


_SPELLINGS = {
    Level.FATAL: "FATAL CRITICAL CRIT EMERG ALERT PANIC FTL F",
    Level.ERROR: "ERROR ERR SEVERE E",
    Level.WARNING: "WARN WARNING WRN W",
    Level.ROUTINE: "INFO INF NOTICE LOG DEBUG DBG TRACE I D V",
}
_LEVELS = {name: level for level, names in _SPELLINGS.items() for name in names.split()}
_NAMES = "|".join(name for name in sorted(_LEVELS, key=len, reverse=True) if name[1:])
_LEVEL = re.compile(
    rf"\b({_NAMES})\b|(?i:(?:\[(?:\w+:)?|level=\"?|\t)({_NAMES})(?=[\]\"\t]| +[\]\w]+=| *\]))"
    r"|^([EWIF])(?=\d{4} )|(?<=\d )([VDIWEF])(?= \S+ *:)"
)
# What stands between the level and the message: the thread, the logger, its file and line.
_FIELDS = re.compile(
    r"(?:\s*+(?:[-:|\]\"](?!\w)|\[(?:[^\[\]]|\[[^\]]*+\])*+\]|\d[\d:.#]*+:?(?=\s)|msg=\"?"
    r"|[\w$]++(?:\.[\w$]++)++(?<!Error)(?<!Exception)(?::\d+)?[:\]]?(?=\s)))*+\s*"
)
_TIME = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d(?::\d\d)?"
    r"|(?:[A-Z]\w\w +\d\d? |\d\d/\w{3}/\d{4}:)?\d\d:\d\d:\d\d"
)
_PROCESS = re.compile(r"\S* [\w.-]+ [\w./()-]+(?:\[\d+\])?: ")
_REQUEST = re.compile(r'"[A-Z]+ \S+ HTTP/[\d.]+" (\d)\d\d ')
_WORRY = re.compile(
    r"(?<![\w/.-])(?<!\b0 )(?<!\bno )(?:errors?|fail(?:ed|ures?|s)?|fatal|panic(?:ked)?"
    r"|denied|killed|refused|timed out|not found|unauthori[sz]ed|forbidden|segfault|out of memory)"
    r"(?![\w/]|\.\w|[:=] ?0\b)|(?-i:\b[A-Z]\w+(?:Error|Exception)\b)",
    re.IGNORECASE,
)
# For each word of a kind, how many may stand there. The later a word, the likelier it is a value.
_MOST_WORDINGS = (20, 20, 12, 6, 4, 4, 4)
_SAMPLE = 100
# Numbers of characters.
_HEADER, _LONGEST, _LEAD_IN = 120, 400, 30


class Entry(NamedTuple):
    level: Level
    # Where its level is written, and where its message starts.
    label: tuple[int, int] | None
    start: int


class Kind(NamedTuple):
    """Entries of one level whose messages open with the same words, by their positions."""

    level: Level
    first: int
    members: frozenset[int]


@dataclass(frozen=True)
class Log:
    """How much of an output is a log, from 0 to 1, and its kinds of trouble, the worst first."""

    share: float
    kinds: list[Kind]
    # The first and the last time, as they are written.
    period: tuple[str, str] | None

    @classmethod
    def of(cls, output: Output) -> Self:
        share = _share_of_entries(output)
        return cls(share, _kinds_of_trouble(output) if share > 0.25 else [], _period(output))

    @cached_property
    def troubled(self) -> frozenset[int]:
        """The positions of the entries that are of any of the kinds."""
        return frozenset(at for kind in self.kinds for at in kind.members)

    @property
    def is_most(self) -> bool:
        return self.share > 0.5

    @property
    def has_errors(self) -> bool:
        return self.is_most and any(kind.level <= Level.ERROR for kind in self.kinds)


def brief(output: Output, at: int, width: int) -> tuple[Cut, ...]:
    """A line's message and then its level, without the time and the fields between them.

    If the message opens with no word of what is wrong, the first such word is shown as well.
    """
    line = output.texts[at]
    if not (found := entry(line)):
        return (output.cut(at, width=width),)
    cuts = [output.cut(at, found.start, width)]
    if (worry := _WORRY.search(line, found.start, _LONGEST)) and worry.end() > cuts[0].end:
        space = line.find(" ", max(worry.start() - _LEAD_IN, found.start), worry.start())
        cuts.append(Cut(at, space + 1 if space > 0 else worry.start(), worry.end()))
    return (*cuts, Cut(at, *found.label)) if found.label else tuple(cuts)


def example(output: Output, kind: Kind, width: int) -> tuple[Cut, ...]:
    """The first entry of a kind, to be shown with the count of the others."""
    message, *others = brief(output, kind.first, width)
    return message._replace(kind=kind.members), *others


def entry(line: str) -> Entry | None:
    line = line[:_LONGEST]
    if request := _REQUEST.search(line):
        level = {"5": Level.ERROR, "4": Level.WARNING}.get(request[1], Level.ROUTINE)
        return Entry(level, None, request.start())
    if named := _LEVEL.search(line, 0, _HEADER):
        level = _LEVELS[named[named.lastindex or 0].upper()]
        label = named.start(), named.end() + line.startswith("]", named.end())
        fields = _FIELDS.match(line, named.end())
        start = fields.end() if fields and fields.end() < len(line) else named.end()
    elif (time := _TIME.search(line, 0, _HEADER)) and (process := _PROCESS.match(line, time.end())):
        level, label, start = Level.ROUTINE, None, process.end()
    else:
        return None
    if level is Level.ROUTINE and _WORRY.search(line, start):
        level = Level.WORRYING
    return Entry(level, label, start)


def _share_of_entries(output: Output) -> float:
    """An entry with no time counts half."""
    sample = output.texts[:: len(output.texts) // _SAMPLE + 1]
    # Indented lines, as of a stack trace, belong to the entry above them.
    opening = [line for line in sample if not line[0].isspace()]
    entries = [line for line in opening if entry(line)]
    timed = [line for line in entries if _TIME.search(line, 0, _HEADER)]
    return (len(entries) + len(timed)) / (2 * max(len(opening), len(sample) / 4, 1))


def _kinds_of_trouble(output: Output) -> list[Kind]:
    levels, messages, members = list[Level](), list[list[str]](), list[list[int]]()
    for group in output.alike.values():
        line = output.texts[group[0]]
        if (found := entry(line)) and found.level is not Level.ROUTINE:
            request = _REQUEST.match(line, found.start)
            words = coarse_template(line[found.start : _LONGEST]).split()
            levels.append(found.level)
            messages.append([request[0][-4:]] if request else words[: len(_MOST_WORDINGS)])
            members.append(group)
    _mask_values(messages)
    groups: dict[tuple[Level, str], list[int]] = {}
    for level, words, group in zip(levels, messages, members, strict=True):
        groups.setdefault((level, " ".join(words)), []).extend(group)
    kinds = (Kind(level, each[0], frozenset(each)) for (level, _), each in groups.items())
    return sorted(kinds, key=lambda kind: (kind.level, -len(kind.members)))


def _mask_values(messages: list[list[str]]) -> None:
    """Where many different words follow the same opening, they are values, such as users' names."""
    for depth, most in enumerate(_MOST_WORDINGS):
        by_opening: dict[tuple[str, ...], list[list[str]]] = {}
        for words in messages:
            if len(words) > depth:
                by_opening.setdefault(tuple(words[:depth]), []).append(words)
        for alike in by_opening.values():
            if len({words[depth] for words in alike}) > most:
                for words in alike:
                    words[depth] = "#"


def _period(output: Output) -> tuple[str, str] | None:
    ends = (*output.texts[:20], *output.texts[-20:])
    times = [time[0] for line in ends if (time := _TIME.search(line, 0, _HEADER))]
    return (times[0], times[-1]) if 2 * len(times) > len(ends) else None
