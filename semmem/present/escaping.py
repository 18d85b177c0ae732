"""Making stored text harmless, so that it stays text wherever it is shown."""

import re

from semmem.text.patterns import lazy
from semmem.text.printing import printable

_OF_OURS = r"(?=\s*(?:[SR]\d+\s*[\],;]|semmem\b))"
_OUR_BRACKETS = lazy(rf"\[{_OF_OURS}", re.IGNORECASE)
# Like `_OUR_BRACKETS`, but skips indexing such as `registers[R0]`. JSON's \n is no name.
_OUR_BRACKETS_IN_CODE = lazy(rf"\[(?:(?<![\w\])].)|(?<=\\[nrt].)){_OF_OURS}", re.IGNORECASE)
_OTHER_LINE_BREAKS = lazy("[\r\x1c-\x1e\x85\u2028\u2029]")
_MARKDOWN_SIGNS = lazy(r"[\\`*\[\]<>|~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#+=-]|(?<=^\d)[.)]")
_OUR_REMARKS = lazy(r"\((?=[^\w(]*(?:outdated\W+as\W+of|disagrees\W+with\W+S\d))", re.IGNORECASE)
# What follows the name of an earlier run, or of another project's. A call has no space before it.
_OUR_NAME_MARKS = lazy(r"(?<!\S)\((?=[^\w(]*(?:(?i:earlier)\s*[;)]|project\s))")
_BRACKET, _PARENTHESIS = "⟦", "⦅"


def inert(text: str) -> str:
    """`text` without control characters, or brackets that pass for a label or a notice."""
    return _OUR_BRACKETS.sub(_BRACKET, printable(text))


def unremarked(text: str) -> str:
    """`text` without a parenthesis that passes for semmem's remark on a sentence."""
    return _OUR_REMARKS.sub(_PARENTHESIS, printable(text))


def unmarked(name: str) -> str:
    """A name or a title without a parenthesis that passes for semmem's mark on it."""
    return _OUR_NAME_MARKS.sub(_PARENTHESIS, unremarked(name))


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def unbroken(text: str) -> str:
    """Like `one_line`, but keeps runs of spaces, which matter in a value."""
    return inert(" ".join(text.splitlines())).strip()


def imitates_us(text: str) -> bool:
    return bool(_OUR_BRACKETS_IN_CODE.search(text))


def unforged(text: str) -> str:
    """`text` as it came, but for the brackets that could be taken for a label or a notice."""
    return _OUR_BRACKETS_IN_CODE.sub(_BRACKET, text)


def verbatim(text: str) -> str:
    """`text` for the inside of a fence."""
    return unforged(_OTHER_LINE_BREAKS.sub("\ufffd", printable(text)))


def fenced(text: str) -> str:
    """`text` in a code fence that is longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{verbatim(text)}\n{fence}"


def as_markdown(text: str) -> str:
    """`text` on one line, escaped so that Markdown renders it literally."""
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(text))


def with_own_brackets(text: str) -> str:
    """`text` with the brackets and parentheses that it had before it was shown."""
    return text.replace(_BRACKET, "[").replace(_PARENTHESIS, "(")


def squashed(text: str) -> str:
    """`text` without all that showing it may have changed, to compare it with what is stored."""
    return "".join(with_own_brackets(printable(text)).replace("\\|", "|").split())
