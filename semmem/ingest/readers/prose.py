"""Telling what a person wrote from what a program printed, by signs that no one tool owns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from semmem.text.patterns import lazy
from semmem.text.templates import templates

_URL = lazy(r"https?://\S+")
_ASCII_RUN = lazy(r"[!-~]+")
# What a path, an identifier, an option or a rule has, and a word or a figure has not.
_NOT_A_WORD = lazy(
    r"[\\_=<>{}|@#]|::|^\W*/|/.*/|[a-z]\.[a-z]{2}|\w:[a-z]|[a-z]:\d|[a-z]\(|^--?[a-z]|[-.*+~^]{4}"
    r"|^.{60}"
)
_WORD = lazy(r"[^\W\d_]{2}")
_SENTENCE_END = lazy(r"(?:(?<!\.)\.|[!?。！？।؟])[\"'”’»)\]*_]*(?:\[\w+\])*$")
_SENTENCE_INSIDE = lazy(r"[^\W\d_]{2}[.!?।؟] +[^\Wa-z\d_]|[。！？]")
_NOT_SPOKEN = lazy(r"[\\_=<>{}|]|\d\.\d+\.|\(\(")
_LOGGED = lazy(
    r"""\W{0,2}(?:\d{4}[-/.]\d\d[-/.]\d\d[\ T_-]\d | (?:[\w\ /-]{5,22}[\ :])?\d\d:\d\d:\d\d)
    | \S+\ \S+\ \S+\ \[\d\d/\w{3}/ | .{0,80}\b(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b
    """,
    re.VERBOSE,
)
_IN_COLUMNS = lazy(r"\S {3,}\S.*\S {2,}\S|^\S+(?: {3,}|\t)\S+$|\t.*\t")
# A line that names a place in a file, a numbered line, a banner, or progress.
REPORT = lazy(
    r"""^(?: [ \t]*(?:\S{1,4}\ ){0,2}[^\s:"'(#]*[^\W\d]\.[a-zA-Z]\w{0,5}[:(]\d+(?:[-:,)\ ]|$)
        | [ \t]*File\ ".*",\ line\ \d | Traceback\ \( | [ \t]+at\ .*:\d+\)?$
        | (?:[^\s:]+:)?\d+:(?!\d\d) | [=_-]{3,}\ (?=.*[^\W_]).*\ [=_-]{3,}$
    ) | \[\ *\d+%\]$
    """,
    re.VERBOSE | re.MULTILINE,
)
_MARKUP = lazy(
    r"""\#{1,6}\ \S | .*\]\( | .*\*\*\w[^*]*\*\* | \[[^]]+\]:$  # Markdown
    | \s*</?(?:a|p|img|div|h\d|br)\b | \.\.\ \S | \s+:[a-z]+:  # its HTML, and reStructuredText
    """,
    re.VERBOSE,
)
_TABLE_RULE = lazy(r"\| ?:?-{3,}:? ?\|")
_UNDERLINE = lazy(r"([=*~^-])\1{2,}")
_BULLET = lazy(r" {0,4}(?:[-*•]|\d{1,3}\.) \w")
# In characters: what is looked at of a line, a line that is a paragraph, and a wrapped line.
_LOOKED_AT = 1_000
_PARAGRAPH = 160
_NARROWEST_WRAP = 25
_LONGEST_SENTENCE = 8  # in wrapped lines


def written_share(lines: Sequence[str]) -> float:
    """How much of `lines` is sentences or Markdown, from 0 to 1."""
    lines = [_URL.sub("", line[:_LOOKED_AT]).rstrip() for line in lines]
    keys = templates(lines)
    alike = Counter(keys)
    in_table = any(map(_TABLE_RULE.match, lines))
    written = other = 0.0
    # Read upwards, since a wrapped line is prose only if a sentence ends below it.
    to_end, is_paragraph_end = _LONGEST_SENTENCE, True
    for line, key in zip(reversed(lines), reversed(keys), strict=True):
        is_worded = _is_worded(line)
        if is_worded and (_has_sentence(line) or (is_paragraph_end and line.endswith(":"))):
            to_end = 0
        elif is_worded and len(line) >= _NARROWEST_WRAP:
            to_end += 1
        else:
            to_end = _LONGEST_SENTENCE
        is_logged = alike[key] > 3 and not is_paragraph_end and len(line) < _PARAGRAPH
        is_written = to_end < _LONGEST_SENTENCE or _MARKUP.match(line)
        if (in_table and line.startswith("|")) or (is_written and not is_logged):
            written += len(line)
        elif is_worded and _BULLET.match(line):
            other += len(line) / 8
        elif not _UNDERLINE.fullmatch(line):
            # Titles, menus and captions are as usual in a document as in output.
            other += len(line) / 2 if is_worded and not is_logged else len(line)
        is_paragraph_end = not line
    return written / (written + other) if written else 0.0


def printed_share(lines: Sequence[str]) -> float:
    """How many of these lines, none of them blank, show that a program printed them."""
    return sum(_is_printed(line[:300], len(lines)) for line in lines) / len(lines)


def _is_printed(line: str, among: int) -> bool:
    if _LOGGED.match(line) or REPORT.search(line) or _IN_COLUMNS.search(line):
        return True
    # One or two odd lines, such as an address or a formula, are usual in a document.
    if among <= 2 or _MARKUP.match(line) or _UNDERLINE.fullmatch(line) or _has_sentence(line):
        return False
    return _symbol_share(_URL.sub("", line)) > 0.25


def _is_worded(line: str) -> bool:
    if not _WORD.search(line) or _symbol_share(line) > 0.25:
        return False
    return not (_IN_COLUMNS.search(line[:300]) or _LOGGED.match(line) or REPORT.search(line[:300]))


def _has_sentence(line: str) -> bool:
    is_ended = _SENTENCE_END.search(line[-20:]) or _SENTENCE_INSIDE.search(line)
    # A transcript, or a script such as Thai, runs on without a full stop.
    return bool(is_ended) or (len(line) >= _PARAGRAPH and not _NOT_SPOKEN.search(line))


def _symbol_share(line: str) -> float:
    return sum(map(_symbols_in, _ASCII_RUN.findall(line))) / max(len(line.strip()), 1)


@lru_cache(maxsize=4096)
def _symbols_in(run: str) -> int:
    return len(run) if len(run) > 1 and _NOT_A_WORD.search(run) else 0
