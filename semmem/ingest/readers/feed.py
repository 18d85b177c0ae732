"""Atom and RSS feeds, through feedparser. Each entry's title becomes its heading."""

import io
from typing import Any

import feedparser

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, entry_blocks, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.html import read_fragment
from semmem.ingest.readers.plain import plain_blocks


def read(text: str, name: str) -> Document:
    # A stream, since feedparser would fetch a string that looks like a URL.
    headers = {"content-type": "application/xml; charset=utf-8"}
    feed = feedparser.parse(io.BytesIO(text.encode()), response_headers=headers)
    if feed.bozo and (not feed.entries or not text.rstrip().endswith(("feed>", "rss>", "RDF>"))):
        raise InputError(f"{name} is a damaged feed: {feed.bozo_exception}.")
    blocks = [block for entry in feed.entries for block in _entry(entry)]
    return Document(blocks, text, title=_title(feed.feed) or None)


def _entry(entry: Any) -> list[Block]:
    fields = {
        "title": _title(entry),
        "link": entry.get("link", ""),
        "published": entry.get("published", ""),
        "authors": ", ".join(author.get("name", "") for author in entry.get("authors", [])),
        "updated": dict(entry).get("updated", ""),
    }
    body: list[Block] = []
    for part in entry.get("content") or filter(None, [entry.get("summary_detail")]):
        body += read_fragment(part.value) if "html" in part.type else plain_blocks(part.value)
    fields = {name: squeeze(normalize(value)) for name, value in fields.items()}
    return entry_blocks(fields["title"], fields, body)


def _title(entry: Any) -> str:
    title = entry.get("title", "")
    if "html" in entry.get("title_detail", {}).get("type", ""):
        title = " ".join(block.text for block in read_fragment(title))
    return squeeze(normalize(title))
