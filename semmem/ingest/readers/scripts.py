"""Superscript, subscript and strikethrough as plain text, so that 10⁶ never becomes 106."""

import re

_LOWERED = str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋")
# Superscripts that need no "^": ordinal suffixes, footnote symbols and citations.
_SAME_ON_THE_LINE = re.compile(r"st|nd|rd|th|e|er|[^\w+−-]+|\[.*\]|")


def raised(text: str) -> str:
    return text if _SAME_ON_THE_LINE.fullmatch(text.strip()) else _marked("^", text)


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if re.fullmatch(r"[0-9+\s-]*", text) else _marked("_", text)


def struck(text: str) -> str:
    return f"[struck: {text.strip()}]" + _space_after(text) if text.strip() else text


def _space_after(text: str) -> str:
    return " " if text.endswith(" ") else ""


def _marked(sign: str, text: str) -> str:
    bare = text.strip()
    inner = bare if re.fullmatch(r"[+−-]?[\w.]*[+−-]?", bare) else f"({bare})"
    return sign + inner + _space_after(text)
