"""Records written as paragraphs of `Name: value` lines, as many MCP servers list their results."""

import re

from semmem.ingest.blocks import Document, unplaced
from semmem.ingest.readers.json import records
from semmem.ingest.readers.plain import plain_blocks
from semmem.ingest.readers.sniff import stanza_opening

_FIELD = re.compile(r"([A-Za-z][\w -]{0,23}): +(\S.*)\n?")


def read(text: str, name: str) -> Document:
    opening = stanza_opening(text)
    introduction, *stanzas = re.split(f"(?m)^(?={opening})", text) if opening else [text]
    listed = records([*map(_fields, stanzas)], "", lambda value: unplaced(plain_blocks(value)))
    return Document([*plain_blocks(introduction), *listed], text)


def _fields(stanza: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    end = 0
    while (field := _FIELD.match(stanza, end)) and field[1] not in fields:
        fields[field[1]], end = field[2], field.end()
    if rest := stanza[end:].strip("\n"):
        fields[f"{[*fields][-1]}, continued"] = rest
    return fields
