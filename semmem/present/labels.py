"""Labels (S3) and handles (R7), as they are cited and as callers give them back."""

import re

CITATION = re.compile(r"\[(S\d+(?:\s*[,;]\s*S\d+)*)\]")
_NUMBERED = re.compile(r"\[?(S|R|capture:|run:)([0-9]{1,12})\]?")


def citation(label: str) -> str:
    return f"[{label}]"


def labels_in(text: str) -> list[str]:
    """The labels that `text` cites, each once."""
    return [*dict.fromkeys(re.findall(r"S\d+", " ".join(CITATION.findall(text))))]


def numbered(name: str) -> tuple[str, int]:
    """("S", 3) for "S3" or "[S3]"; likewise "R", "capture:" and "run:". Else ("", 0)."""
    match = _NUMBERED.fullmatch(name)
    return (match[1], int(match[2])) if match else ("", 0)
