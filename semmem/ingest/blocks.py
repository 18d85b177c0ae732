"""What every reader produces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from semmem.records import Kind, Origin
from semmem.text.kinds import Role

# "prose" is split into sentences. A "line" is one fact: a table row, a record, a line of code.
# "aside" is kept for reading, but states no fact.
BlockKind = Literal["prose", "line", "heading", "aside"]


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    kind: BlockKind = "prose"
    # What separates it from the block before.
    gap: str = "\n\n"
    level: int = 0
    page: int | None = None
    speaker: str | None = None
    role: Role | None = None
    # The position of its message in a list of them.
    turn: int | None = None


class Note(NamedTuple):
    """What `remember` is told about its fact."""

    kind: Kind
    importance: float
    key: str | None


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block]
    raw: str
    # Set when the content names its own source, as each of a list of search results does.
    source: str | None = None
    title: str | None = None
    date: int | None = None
    # Whether this is only part of what its source says, unless the caller knows better.
    partial: bool = False
    origin: Origin = "source"
    # Set when all of the text is one fact, which is not split.
    note: Note | None = None

    def clean_text(self) -> str:
        return "".join(lead + block.text for lead, block in self._with_leads())

    def placed_blocks(self) -> Iterator[tuple[int, Block]]:
        """Each block with the offset of its text in the clean text."""
        offset = 0
        for lead, block in self._with_leads():
            yield offset + len(lead), block
            offset += len(lead) + len(block.text)

    def _with_leads(self) -> Iterator[tuple[str, Block]]:
        for position, block in enumerate(self.blocks):
            gap = block.gap if position else ""
            yield (f"{gap}{block.speaker}: " if block.speaker else gap), block


class Content(NamedTuple):
    """Some content as it came, and a document for each source in it."""

    raw: str
    documents: list[Document]


def table_blocks(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Block]:
    """One block for each row, carrying its column names so that it can stand alone."""
    lines = []
    for row in rows:
        names = [*header, *[""] * (len(row) - len(header))]
        cells = zip(map(squeeze, names), map(squeeze, row), strict=False)
        lines.append("; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell))
    if not any(lines):
        lines = ["; ".join(filter(None, map(squeeze, header)))]
    return line_blocks(lines)


def line_blocks(lines: Sequence[str]) -> list[Block]:
    kept = [line.rstrip() for line in lines if line.strip()]
    return [Block(line, "line", "\n" if position else "\n\n") for position, line in enumerate(kept)]


def squeeze(text: str) -> str:
    return " ".join(text.split())
