"""How evidence is written for a prompt.

    [S1] Title (https://example.org, 2024-05-31)     a source's label
    § Heading, p. 3                                  where in the source
    > Its own words. … More of them.                 a quote; "…" marks a gap
    note: What was given to `remember`.
    gist: What a model distilled from the source.
    [semmem: 4 more left out]                        a notice from semmem

Stored text never starts a line, and brackets that imitate a label or a notice are escaped. So a
hostile page cannot forge a citation, or pass for a message from semmem.
"""

import re

from semmem.records import Origin

GAP = " … "
PLACE = "§ "
# Takes the place of each erased character, so that offsets hold.
ERASED = "█"
PREFIXES: dict[Origin, str] = {"source": "> ", "note": "note: ", "model": "gist: "}

LABEL_LINE = re.compile(r"\[([SR]\d{1,12})\](?: .*)?")
NOTICE_LINE = re.compile(r"\[semmem: (.{1,600})\]")
_OUR_BRACKETS = re.compile(r"\[(?=\s*(?:[SR]\d+\s*[\],;]|semmem\b))", re.IGNORECASE)
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#+=-]|(?<=^\d)[.)]")
_LONGEST_NAME = 200


def printable(text: str) -> str:
    """`text` without the characters that steer a terminal."""
    return _CONTROLS.sub("\ufffd", text)


def inert(text: str) -> str:
    """`text` without anything that could pass for a label or a notice."""
    return _OUR_BRACKETS.sub("⟦", printable(text))


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def escape(text: str) -> str:
    """Stored text as it must be written to stay text in Markdown."""
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(text))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def notice(text: str) -> str:
    return f"[semmem: {shorten(one_line(text), 600)}]"


def label_line(label: str, source: str, title: str | None, day: str | None = None) -> str:
    name = shorten(_without_folders(source), _LONGEST_NAME)
    if title and _letters(title) not in (_letters(name), _letters(name.rpartition(".")[0])):
        head, details = shorten(title, 120), [name, day]
    else:
        head, details = name, [day]
    aside = ", ".join(detail for detail in details if detail)
    return f"[{label}] " + one_line(f"{head} ({aside})" if aside else head)


def _without_folders(source: str) -> str:
    is_path = re.match(r"/|[A-Za-z]:\\", source)
    return (re.split(r"[/\\]", source)[-1] if is_path else "") or source


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
