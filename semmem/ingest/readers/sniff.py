"""Guesses the format of text that has no file name. The fallback is plain text."""

import re
from collections.abc import Sequence

from semmem.ingest.readers.csv import looks_tabular

HTML = re.compile(
    r"\s*(?:<\?xml[^>]{0,200}>\s*)?(?:<!--.{0,2000}?-->\s*){0,5}"
    r"<(?:!doctype\s+html|html|head|body|meta|title|article|main|section|div|p|h[1-6]|table|[ou]l|pre)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_FEED = re.compile(r"\s*(?:<\?[^>]{0,200}>\s*)*<(?:rss|feed|rdf:RDF)[\s>]")
_MAIL = re.compile(
    r"(?:From .*\n)?(?=(?:.+\n){0,200}?From:)"
    r"(?:[\w-]+:.*\n|[ \t].*\n){0,200}?(?:MIME-Version|Message-ID|Content-Transfer-Encoding):",
    re.IGNORECASE,
)
_DIFF = re.compile(r"^@@ -\d|^diff --git |^-.*\n\+(?!\+)", re.MULTILINE)
_FENCE = re.compile(r"^ {0,3}(?:```|~~~\w)", re.MULTILINE)
_MARKDOWN = re.compile(
    r"^(?:#{1,6} \S|\|? ?:?-{3,}:? ?\|)|\*\*\w[^*\n]{0,200}(?<=[\w.:?!)])\*\*|\]\(http",
    re.MULTILINE,
)
_STARRED_TITLE = re.compile(r"\s*\S.{0,200}\n\*{4,}\n")  # reStructuredText, which has **bold** too
_CODE_LINE = re.compile(
    r"""\s*(?:
        (?:async\ )?def\ \w+\( | class\ \w+[(:{\ ] | from\ \S+\ import\b | return\b[^.]*$
        | import\ [\w.{"(*]\S*(?:$|\ as\ |.*\ from\ ) | \#include | \#!/ | @\w[\w.]*(?:\(|$)
        | // | /\* | [\w.\[\]]+\ [-+|:]?=\ \S | [\w.]+\(.*\);?$ | [})\]]+[;,]?$ | <[/\w].*>$
        | (?:try|else|finally):$ | (?:if|elif|for|while|with|except)\b.*[(=.].*:$
        | .*(?:[{]|[)\]];)$
    )
    | \s+(?:\w+\ ){0,2}\S+;$
    | \s+(?:-\ )?[a-z_][\w.-]*:(?:\ \S+)?$ | [a-z_][\w.-]*:$ | \[[\w.-]+\]$  # YAML and INI
    """,
    re.VERBOSE,
)
_SETTING = re.compile(r"[a-z_][\w.-]*: \S+$|\s+- \S+$")
_OUTPUT_LINE = re.compile(
    r"""
    \W{0,2}(?:\d{4}[-/.]\d\d[-/.]\d\d[\ T_-]\d | (?:[\w\ /-]{5,22}[\ :])?\d\d:\d\d:\d\d)  # logs
    | \S+\ \S+\ \S+\ \[\d\d/\w{3}/ | .{0,80}\b(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b
    | [^\s:]*[./][^\s:]*[:(]\d+[:,)] | \s+\d*\ *\|  # grep and compilers
    | \s+(?:File\ ".*",\ line\ \d | at\ \S+\ ?\() | Traceback\ \(  # stack traces
    | E\ {3} | [=_-]{3,}\ .*\ [=_-]{3,}$ | .{0,80}\b(?:PASSED|FAILED)\b  # test runs
    | [-dl][-r][-w][-xs]\S{6} | [\w.~-]*(?:/[\w.@+-]+)+/?$ | [│├└]  # listings
    | commit\ [0-9a-f]{7} | [0-9a-f]{7,40}\ | Author:\ .*<  # git
    | .*\S\ {3,}\S.*\S\ {2,}\S | \S+\ {3,}\S+$ | .*\t.*\t  # columns
    """,
    re.VERBOSE,
)
_OPENS_OUTPUT = re.compile(
    r"\s*(?:=+ test session starts|commit [0-9a-f]{40}|Traceback \(most"
    r"|(?:[^`~\n].{0,200}:\n+)?(?:diff --git |--- .*\n\+\+\+ )"  # a tool may introduce a diff
    r"|[.sxFE]+ +\[ *\d+%\]|(?:(?:[^\s:]+:)?\d+[:-].*\n(?:--\n)?){5})"
)
# A failure message from a test run, a compiler or a crash, anywhere in the output.
_COMMAND_FAILURE = re.compile(
    r"^(?:Traceback \(most recent call last\):|=+ FAILURES =+|--- FAIL: .*|error\[E\d+\]: .*"
    r"|\S+[:(]\d+[:,\d)]+ (?:fatal )?(?:error|warning)\b.*)$",
    re.MULTILINE,
)
_FRONT_MATTER = re.compile(r"--- *\n(?:.*\n){1,200}?--- *\n+(?:# .*\n\n)?[^\W\da-z_]")
_PYTHON = re.compile(r"^\s*(?:def \w+\(|from \S+ import |class \w+.*:$)", re.MULTILINE)
# Three lines of `Name: value`, at the start or after a few lines of introduction.
_STANZA = re.compile(r"(?:.*\n){0,4}?" + r"([A-Z][\w -]{0,23}): +\S.*\n" * 3)
_SAMPLE_CHARACTERS = 30_000


def sniff(text: str) -> str:
    """The suffix that a file with this text would have."""
    sample = text[:_SAMPLE_CHARACTERS]
    lines = [line.rstrip()[:300] for line in sample.split("\n") if line.strip()]
    if HTML.match(sample) and "\n# " not in text:
        return ".html"
    if _FEED.match(sample):
        return ".atom"
    if _MAIL.match(sample):
        return ".eml"
    if is_surely_output(text):
        return ".log"
    if stanza_opening(sample):
        return ".rec"
    if _FENCE.search(sample) or _FRONT_MATTER.match(sample):
        return ".md"
    if _DIFF.search(sample) or _COMMAND_FAILURE.search(text):
        return ".log"
    if looks_tabular(sample):
        return ".csv"
    if len(lines) > 1 and looks_like_code(lines):
        return ".py" if _PYTHON.search(sample) else ".conf"
    if looks_like_output(lines) and not re.search(r"^\|? ?:?-{3,}:? ?\|", sample, re.MULTILINE):
        return ".log"
    return ".md" if _MARKDOWN.search(text) and not _STARRED_TITLE.match(sample) else ".txt"


def stanza_opening(text: str) -> str | None:
    """A pattern for the first lines of each record, if `text` lists at least three alike."""
    first = _STANZA.match(text[:_SAMPLE_CHARACTERS])
    if not first or len(set(first.groups())) < 3:
        return None
    opening = "\n".join(rf"{re.escape(name)}: +\S.*" for name in first.groups()[:2])
    return opening if len(re.findall(f"\n\n{opening}", text)) >= 2 else None


def is_surely_output(text: str) -> bool:
    """Whether `text` starts like command output. This overrides a file name given as its source."""
    return bool(_OPENS_OUTPUT.match(text[:_SAMPLE_CHARACTERS]))


def looks_like_code(lines: Sequence[str]) -> bool:
    """Whether `lines` look like code. Ignores `#` comments, which resemble Markdown headings."""
    counted = [
        line[:300]
        for line in lines
        if not line.lstrip().startswith("#") or line[:2] in ("#i", "#!")
    ]
    code = sum(len(line) for line in counted if _CODE_LINE.match(line))
    settings = sum(len(line) for line in counted if _SETTING.match(line))
    has_comment = len(counted) < len(lines)
    return code + settings * bool(code or has_comment) > 0.35 * sum(map(len, counted))


def looks_like_output(lines: Sequence[str]) -> bool:
    return sum(bool(_OUTPUT_LINE.match(line[:300])) for line in lines) > 0.4 * len(lines)
