"""Recognises documents, data and code in text that has no file name. What is left is output."""

import re
from collections.abc import Sequence
from typing import Literal

from semmem.ingest.readers.csv import looks_tabular
from semmem.ingest.readers.prose import REPORT, printed_share, written_share
from semmem.text.patterns import lazy

# Who gave the text. A command prints lines or data, a tool may also return a document or code,
# and a person's text is a document unless it shows otherwise. A model's answer about a page is
# Markdown, and the URLs in it are no sources.
Giver = Literal["command", "tool", "person", "model"]

HTML = lazy(
    r"\s*(?:<\?xml[^>]{0,200}>\s*)?(?:<!--.{0,2000}?-->\s*){0,5}"
    r"<(?:!doctype\s+html|html|head|body|meta|title|article|main|section|div|p|h[1-6]|table|[ou]l|pre)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_FEED = lazy(r"\s*(?:<\?[^>]{0,200}>\s*)*<(?:rss|feed|rdf:RDF)[\s>]")
_SUBTITLES = lazy(
    r"\s*(?:WEBVTT\b|\d+ *\n\d\d:\d\d:\d\d[,.]\d+ --> \d|\[Script Info\]\n(?s:.*?)\nDialogue:)"
)
_MAIL = lazy(
    r"(?:From .*\n)?(?=(?:.+\n){0,200}?From:)"
    r"(?:[\w-]+:.*\n|[ \t].*\n){0,200}?(?:MIME-Version|Message-ID|Content-Transfer-Encoding):",
    re.IGNORECASE,
)
_PATCH = lazy(r"^(?:@@ -\d|diff --git |-.*\n\+|commit [0-9a-f]{40})", re.MULTILINE)
_FENCE = lazy(r"^ {0,3}(?:```|~~~\w)", re.MULTILINE)
_FENCED = lazy(r"^ {0,3}(?:```|~~~)[`~]* ?(\w*).*\n((?s:.*?))^ {0,3}(?:```|~~~)", re.MULTILINE)
_OUTPUT_LABELS = ("", "text", "txt", "plaintext", "console", "log", "output", "shell", "sh", "bash")
_MARKDOWN = lazy(
    r"^(?:#{1,6} \S|\|? ?:?-{3,}:? ?\|)|\*\*\w[^*\n]{0,200}(?<=[\w.:?!)])\*\*|\]\(http",
    re.MULTILINE,
)
_STARRED_TITLE = lazy(r"\s*\S.{0,200}\n\*{4,}\n")  # reStructuredText, which has **bold** too
_CODE_LINE = lazy(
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
_SETTING = lazy(r"[a-z_][\w.-]*: \S+$|\s+- \S+$")
_FRONT_MATTER = lazy(r"--- *\n(?:.*\n){1,200}?--- *\n+(?:# .*\n\n)?[^\W\da-z_]")
_PYTHON = lazy(r"^\s*(?:def \w+\(|from \S+ import |class \w+.*:$)", re.MULTILINE)
# Three lines of `Name: value`, at the start or after a few lines of introduction.
_STANZA = lazy(r"(?:.*\n){0,4}?" + r"([A-Z][\w -]{0,23}): +\S.*\n" * 3)
_SAMPLE_CHARACTERS = 30_000
_FEW_LINES = 8


def sniff(text: str, giver: Giver) -> str:
    """The suffix that a file with this text would have."""
    opening = text[:_SAMPLE_CHARACTERS]
    if HTML.match(opening) and "\n# " not in text:
        return ".html"
    if _FEED.match(opening):
        return ".atom"
    if giver != "command" and _SUBTITLES.match(opening):
        return ".vtt"
    if looks_tabular(text, throughout=giver != "person"):
        return ".csv"
    if giver == "command" or opens_as_output(opening):
        return ".log"
    if _MAIL.match(opening):
        return ".eml"
    if stanza_opening(opening):
        return ".rec"
    if _FRONT_MATTER.match(opening):
        return ".md"
    return _code_or_writing(text, giver) or ".log"


def _code_or_writing(text: str, giver: Giver) -> str | None:
    sample = _sample(text)
    unfenced = _FENCED.sub(_as_weighed, sample)
    if _PATCH.search(unfenced if giver == "tool" else _FENCED.sub("", sample)):
        return None
    lines = unfenced.split("\n")
    filled = [line.rstrip()[:300] for line in lines if line.strip()]
    # A report of a failure quotes code and has sentences, but also says where it happened.
    has_report = any(map(REPORT.search, filled))
    is_fenced = bool(_FENCE.search(sample))
    if len(filled) > 1 and looks_like_code(filled) and not is_fenced:
        if has_report:
            return None
        return ".py" if _PYTHON.search(sample) else ".conf"
    if filled and not _is_written(lines, filled, giver, has_report):
        return None
    is_markdown = is_fenced or (_MARKDOWN.search(text) and not _STARRED_TITLE.match(sample))
    return ".md" if is_markdown else ".txt"


def _is_written(lines: list[str], filled: list[str], giver: Giver, has_report: bool) -> bool:
    if giver == "tool":
        if (written := written_share(lines)) >= 0.7:
            return True
        return not has_report and written >= 0.4 and written >= 0.4 + printed_share(filled)
    printed = printed_share(filled)
    # A person's text needs no sentences, unless enough of its lines look printed.
    if printed <= (0.05 if len(filled) >= _FEW_LINES else 0.4):
        return True
    return written_share(lines) >= max(printed, 0.25)


def _sample(text: str) -> str:
    """The start, the middle and the end, since output may open with a page of prose."""
    if len(text) <= _SAMPLE_CHARACTERS:
        return text
    size = _SAMPLE_CHARACTERS // 3
    return "\n".join(text[at : at + size] for at in (0, len(text) // 2, len(text) - size))


def _as_weighed(fenced: re.Match[str]) -> str:
    """Nothing for fenced code. Of output, its first lines, so that a document may quote much."""
    lines = fenced[2].split("\n")
    is_code = looks_like_code(lines) and not REPORT.search(fenced[2])
    return "" if is_code or fenced[1] not in _OUTPUT_LABELS else "\n".join(lines[:8])


def stanza_opening(text: str) -> str | None:
    """A pattern for the first lines of each record, if `text` lists at least three alike."""
    first = _STANZA.match(text[:_SAMPLE_CHARACTERS])
    if not first or len(set(first.groups())) < 3:
        return None
    opening = "\n".join(rf"{re.escape(name)}: +\S.*" for name in first.groups()[:2])
    return opening if len(re.findall(f"\n\n{opening}", text)) >= 2 else None


def opens_as_output(text: str) -> bool:
    """Whether `text` starts as a patch or a report. This overrides a file name as its source."""
    opening = text[:1_000].lstrip()
    first, _, rest = opening.partition("\n")
    is_introduced = first.endswith(":") and _PATCH.match(rest.lstrip())
    return bool(_PATCH.match(opening) or is_introduced or (rest and REPORT.search(first[:300])))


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
    if code or has_comment:
        code += settings
    return code > 0.35 * sum(map(len, counted))
