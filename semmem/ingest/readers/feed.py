"""Atom and RSS feeds, through feedparser. Each entry's title becomes its heading."""

import io
from dataclasses import replace
from typing import Any

import feedparser

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, cell_block, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.html import read_fragment
from semmem.ingest.readers.plain import plain_blocks
from semmem.text.cells import Cell


def read(text: str, name: str) -> Document:
    # A stream, since feedparser would fetch a string that looks like a URL.
    headers = {"content-type": "application/xml; charset=utf-8"}
    feed = feedparser.parse(io.BytesIO(text.encode()), response_headers=headers)
    if feed.bozo and (not feed.entries or not text.rstrip().endswith(("feed>", "rss>", "RDF>"))):
        raise InputError(f"{name} is a damaged feed: {feed.bozo_exception}.")
    blocks = []
    for entry in feed.entries:
        authors = ", ".join(author.get("name", "") for author in entry.get("authors", []))
        fields = {"title": _title(entry)} | {
            key: entry.get(key, "") for key in ("link", "published")
        }
        fields |= {"authors": authors, "updated": dict(entry).get("updated", "")}
        cells = [
            Cell(at, key, squeeze(normalize(v))) for at, (key, v) in enumerate(fields.items()) if v
        ]
        blocks.append(Block(fields["title"], "heading", level=1))
        blocks += [cell_block(cells, "record")] if cells else []
        for body in entry.get("content") or filter(None, [entry.get("summary_detail")]):
            found = read_fragment(body.value) if "html" in body.type else plain_blocks(body.value)
            blocks += (replace(block, level=block.level + 1, line=None) for block in found)
    return Document(blocks, text, title=_title(feed.feed) or None)


def _title(entry: Any) -> str:
    title = entry.get("title", "")
    if "html" in entry.get("title_detail", {}).get("type", ""):
        title = " ".join(block.text for block in read_fragment(title))
    return squeeze(normalize(title))
