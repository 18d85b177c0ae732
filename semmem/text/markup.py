"""How evidence is written for a prompt.

    [S1] Title (https://example.org, 2024-05-31)     a source's label
    § Heading, p. 3                                  where in the source
    > Its own words. … More of them.                 a quote; "…" marks a gap
    | city | people |                                a table's header, stated once
    | - |
    | Bern | 134794 |
    ```                                              code or lines, verbatim in a fence
    note: What was given to `remember`.
    gist: What a model distilled from the source.
    [semmem: 4 more left out]                        a notice from semmem

Stored text starts a line only inside a fence that it cannot close, and brackets that imitate a
label or a notice are escaped. So a hostile page cannot forge a citation, or speak as semmem.
"""

import re
from collections.abc import Iterable, Sequence

from semmem.records import Origin

GAP = " … "
PLACE = "§ "
# On a line of its own, between rows or lines that are not neighbours in their source.
GAP_LINE = "…"
HEADER_RULE = "| - |"
# Replaces each erased character, so that offsets stay valid.
ERASED = "█"
PREFIXES: dict[Origin, str] = {"source": "> ", "note": "note: ", "model": "gist: "}

LABEL_LINE = re.compile(r"\[([SR]\d{1,12})\](?: .*)?")
FENCE = re.compile("`{3,}")
# How each line under a label starts, outside a fence.
EVIDENCE_OPENINGS = (PLACE, "| ", GAP_LINE, *PREFIXES.values())
NOTICE_LINE = re.compile(r"\[semmem: (.{1,600})\]")
_OUR_BRACKETS = re.compile(r"\[(?=\s*(?:[SR]\d+\s*[\],;]|semmem\b))", re.IGNORECASE)
# Like `_OUR_BRACKETS`, but skips indexing such as `registers[R0]`.
_LABEL_IN_CODE = re.compile(rf"(?<![\w\])]){_OUR_BRACKETS.pattern}", re.IGNORECASE)
_UNSAFE_IN_CODE = re.compile("[\r\x1c-\x1e\x85\u2028\u2029]")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#+=-]|(?<=^\d)[.)]")
_LONGEST_NAME = 200


def printable(text: str) -> str:
    """Replace terminal control and bidirectional override characters with U+FFFD."""
    return _CONTROLS.sub("\ufffd", text)


def inert(text: str) -> str:
    """Escape brackets in `text` that could be mistaken for a label or a notice."""
    return _OUR_BRACKETS.sub("⟦", printable(text))


def imitates_us(text: str) -> bool:
    return bool(_LABEL_IN_CODE.search(text))


def without_imitations(text: str) -> str:
    """`text` as it came, but for the brackets that could be taken for a label or a notice."""
    return _LABEL_IN_CODE.sub("⟦", text)


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def fenced(lines: Sequence[str]) -> list[str]:
    """Wrap `lines` in a code fence longer than any run of backticks in them."""
    text = without_imitations(_UNSAFE_IN_CODE.sub("\ufffd", printable("\n".join(lines))))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return [fence, text, fence]


def table_line(cells: Iterable[str]) -> str:
    escaped = (" ".join(inert(cell).splitlines()).replace("|", "\\|") for cell in cells)
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in escaped)


def table_cells(line: str) -> list[str]:
    return re.split(r"(?<!\\)\|", line.strip())[1:-1]


def escape(text: str) -> str:
    """Escape stored text so that Markdown renders it literally."""
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(text))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def notice(text: str) -> str:
    return f"[semmem: {shorten(one_line(text), 600)}]"


def label_line(
    label: str, source: str, title: str | None, day: str | None = None, folders: int = 0
) -> str:
    """Format a source's label line. `folders` is how many parent folders of a file to show."""
    name = shorten(short_name(source, folders), _LONGEST_NAME)
    file = short_name(source, 0)
    if title and _letters(title) not in (_letters(file), _letters(file.rpartition(".")[0])):
        head, details = shorten(title, 120), [name, day]
    else:
        head, details = name, [day]
    aside = ", ".join(detail for detail in details if detail)
    return f"[{label}] " + one_line(f"{head} ({aside})" if aside else head)


def short_name(source: str, folders: int) -> str:
    is_path = re.match(r"/|[A-Za-z]:\\", source)
    return ("/".join(re.split(r"[/\\]", source)[-1 - folders :]) if is_path else "") or source


def folders_needed(source: str, others: Iterable[str]) -> int:
    """How many parent folders are needed to distinguish `source` from files of the same name."""
    folders, rivals = 0, set(others) - {source}
    while rivals := {r for r in rivals if short_name(r, folders) == short_name(source, folders)}:
        if folders > len(source):
            break
        folders += 1
    return folders


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
