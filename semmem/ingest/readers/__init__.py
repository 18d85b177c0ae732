"""Readers, which turn one format each into blocks.

To add one, write a module here with `read(content, name) -> Document`, and list it below.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from semmem.ingest.blocks import Document

# Each module, and the suffixes that it reads. Those in BINARY take bytes, and the others text.
_SUFFIXES = {
    "pdf": "pdf",
    "office": "docx docm doc xlsx xlsm xls pptx ppt odt ods odp rtf epub",
    "mail": "eml mbox",
    "plain": "txt",
    "markdown": "md markdown mdx",
    "rst": "rst",
    "html": "html htm xhtml",
    "feed": "atom rss",
    "csv": "csv tsv",
    "json": "json jsonl ndjson geojson",
    "stanzas": "rec",
    "subtitles": "vtt srt sbv ass ssa",
    "notebook": "ipynb",
    "lines": "log out diff patch",
    "code": "py pyi js mjs cjs jsx ts mts cts tsx go rs java c h cc cpp cxx hh hpp hxx cs kt swift "
    "scala rb php pl lua r jl dart zig ex exs erl hs ml clj sh bash zsh ps1 bat sql css scss vue "
    "svelte proto tf cmake gradle mk yaml yml toml ini cfg conf makefile dockerfile "
    "kts groovy pm nim cr sol vb fs psm1",
}
BINARY = ("pdf", "office", "mail")
FORMATS = {f".{suffix}": form for form, listed in _SUFFIXES.items() for suffix in listed.split()}


def reader(form: str) -> Callable[[Any, str], Document]:
    """Return a format's `read` function, importing its module and libraries on first use."""
    read: Callable[[Any, str], Document] = import_module(f"{__name__}.{form}").read
    return read
