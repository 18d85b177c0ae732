"""Log templates: what is left of a line once its numbers, dates and identifiers are masked."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from semmem.text.patterns import lazy

_VARIABLE = lazy(
    r"(?<![^\W_])(?:[^\W\d_]*+\d[^\W_]*+"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b)"
)
_MASKED_RUN = lazy(r"#(?:[\W_]*#)+")
_PATH_OR_QUOTE = lazy(r"""(?<!\S)[^\s/\\@]*+\S+|"[^"]*"|'[^']*'|(?<==)\S+""")
_WORD = lazy(r"[^\W\d_]+")
_LONGEST = 400
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"000000000")
_HEXADECIMAL = b"0123456789abcdef"
# In an access log, one digit is all that tells a failure from a success.
_HTTP_FAILURE = re.compile(rb'" ([45])\d\d ')
# What a logger or a build service puts before each line. GitHub adds the job and the step.
_STAMP = lazy(
    r"(?:[^\t]{1,80}\t[^\t]{1,80}\t)?\[?"
    r"(?:\d{4}[-/]\d\d[-/]\d\d[ T]|(?:[A-Z][a-z]{2} ){1,2} ?\d\d? )?"
    r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| \d{4}(?=\]))?\]?:?(?: |$)"
    r"|#\d+ \d+\.\d+ "
)
_DURATION = (
    r"(?<![\w.-])(?:\d++[dhm](?=\d))*+"
    r"(?:\d++(?:\.\d++)? ?(?:[nuµμm]?s|secs?|seconds?)|(?<=[dh])\d++[hm])\b"
)
_MADE_UP = r"(?:tmp|[\w.-]*?[A-Z\d])[\w.-]*+"
# What differs between two runs that did the same.
_PASSING = lazy(
    # A duration that is a setting stays.
    r"(?P<kept>(?i:timeout|interval|ttl|limit|delay|deadline|period)[\"']? ?[:=] ?[\"']?\d+)"
    # Times of day with their dates, durations, ages, and the progress of a run
    r"|(?:\d{4}[-/]\d\d[-/]\d\d[ T]|\d\d/\w{3}/\d{4}:|(?:[A-Z][a-z]{2},? ){1,2} ?\d\d? "
    r"|(?<![\w:.]))\d\d?:\d\d:\d\d(?!:\w)(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?"
    rf"|{_DURATION}|(?<=duration_ms)\W{{1,3}}[\d.]+|\[ *\d+%\]"
    r"|\b(?:\d+|an?) ?(?:[mhd]|(?:minute|hour|day|week|month)s?) ago\b|(?<=\bUp )\d+ [a-z]+"
    # Addresses in memory, ports that the system picks, and temporary names
    r"|\b0x[0-9a-fA-F]{9,16}\b|(?:(?<=localhost:)|(?<=127\.0\.0\.1:))[3-6]\d{4}\b"
    rf"|(?:(?<=/tmp/)|(?<=/T/)|(?<=\\Temp\\))(?:[\w.-]++[/\\])?{_MADE_UP}(?=[/\\])"
    rf"|(?:(?<=/tmp/)|(?<=/T/)|(?<=\\Temp\\)){_MADE_UP}"
    # A rule, which is as long as the line's words leave room for
    r"|={4,}|-{4,}|_{4,}"
)


class LineLayout(NamedTuple):
    """Layout of a code or log-line fact: whether it was cut mid-line, and its repeat count."""

    starts_mid_line: bool = False
    ends_mid_line: bool = False
    # The number of lines in the source with the same template, or 0 if there are few.
    alike: int = 0

    def encode(self) -> str | None:
        start = "<" if self.starts_mid_line else ""
        end = ">" if self.ends_mid_line else ""
        return f"{start}{end}{self.alike or ''}" or None

    @classmethod
    def decode(cls, layout: str | None) -> Self:
        text = layout or ""
        return cls("<" in text, ">" in text, int(text.strip("<>") or 0))


def template(line: str) -> str:
    return " ".join(_MASKED_RUN.sub("#", _VARIABLE.sub("#", line[:_LONGEST])).split())


def templates(lines: Sequence[str]) -> list[str]:
    """The `template` of each. Lines that differ only in their digits share one."""
    keys = [line[:_LONGEST].encode(errors="replace").translate(_DIGITS_ALIKE) for line in lines]
    known = {key: template(line) for key, line in dict(zip(keys, lines, strict=True)).items()}
    return [known[key] for key in keys]


def steady(line: str) -> str:
    """A line as any run would print it: without timings, temporary paths and addresses."""
    return " ".join(_PASSING.sub(r"\g<kept> ", line).split())


def skeletons(lines: Sequence[str]) -> list[bytes]:
    """Each line without its hexadecimal digits: a rough template, at a fraction of the cost."""
    text = "\0".join(line[:_LONGEST].replace("\0", "") for line in lines).encode(errors="replace")
    text = _HTTP_FAILURE.sub(lambda status: b'" ' + b"!" * int(status[1]), text)
    return text.translate(None, _HEXADECIMAL).split(b"\0") if lines else []


def stamp_length(line: str) -> int:
    """The length of the timestamp that `line` opens with, or 0."""
    stamp = _STAMP.match(line)
    return stamp.end() if stamp else 0


def coarse_template(line: str) -> str:
    """The words of `template` that are outside paths, quotes and the values of key=value."""
    return " ".join(_plain_words(template(line)))


def grouped(templates: Sequence[str], most: int) -> Sequence[str]:
    """A grouping key for each template: itself, shortened until at most `most` keys remain."""
    if len(distinct := set(templates)) <= most:
        return templates
    words = {each: _plain_words(each) for each in distinct}
    for length in (40, 12, 8, 6, 4, 3, 2, 1, 0):
        shorter = {key: " ".join(each[:length]) for key, each in words.items()}
        if len(set(shorter.values())) <= most:
            break
    return [shorter[each] for each in templates]


def _plain_words(template: str) -> list[str]:
    return _WORD.findall(_PATH_OR_QUOTE.sub(" ", template))
