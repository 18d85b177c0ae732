"""What every reader produces: a document, as a list of typed blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from semmem.records import FactType, Kind, Origin
from semmem.text.cells import Cell, row_text
from semmem.text.kinds import Role

DEFAULT_IMPORTANCE = 0.5


# Never changed once it is made. A frozen one takes five times as long to make, for each line.
@dataclass(slots=True)
class Block:
    """A piece of a source as it was written, and its place there."""

    text: str
    # An "aside" is kept for reading, but is not searched.
    type: FactType | Literal["heading", "aside"] = "prose"
    # The whitespace between the previous block and this one.
    gap: str = "\n\n"
    # A heading's depth.
    level: int = 0
    # The enclosing scope below the headings: a class, a table's caption or a JSON path.
    section: str | None = None
    page: int | None = None
    line: int | None = None
    # The offsets in `text` where the next page starts or, without pages, the next line.
    breaks: tuple[int, ...] = ()
    cells: tuple[Cell, ...] = ()
    # For a row: whether it is its table's first, and how many parts at the end of `section` are
    # subheadings inside the table.
    opens_table: bool = False
    subheadings: int = 0
    # Whether this line belongs with the one before, as in a stack trace or a diff's hunk.
    continues: bool = False
    importance: float = DEFAULT_IMPORTANCE
    speaker: str | None = None
    role: Role | None = None
    # The index of the chat message that this block comes from.
    turn: int | None = None


class Note(NamedTuple):
    """The attributes that the caller of `remember` gives a fact."""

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
    # Whether this is only an excerpt of its source. The caller's `whole` overrides it.
    partial: bool = False
    origin: Origin = "source"
    # Set when all of the text is one fact, which is not split.
    note: Note | None = None
    # For chat messages, the time of each, or `None` where it has none.
    times: Sequence[int | None] = ()
    # Messages about the parts that could not be read.
    warnings: tuple[str, ...] = ()

    def clean_text(self) -> str:
        return "".join([lead + block.text for lead, block in self.with_leads()])

    def placed_blocks(self) -> Iterator[tuple[int, Block]]:
        """Each block with the offset of its text in the clean text."""
        offset = 0
        for lead, block in self.with_leads():
            offset += len(lead)
            yield offset, block
            offset += len(block.text)

    def with_leads(self) -> Iterator[tuple[str, Block]]:
        """Each block with what stands between it and the one before in the clean text."""
        leads = [f"{b.gap}{b.speaker}: " if b.speaker else b.gap for b in self.blocks]
        if leads:
            leads[0] = leads[0].removeprefix(self.blocks[0].gap)
        return zip(leads, self.blocks, strict=True)


class Content(NamedTuple):
    """The raw input, and a document for each source in it."""

    raw: str
    documents: list[Document]


def cell_block(
    cells: Sequence[Cell],
    type: Literal["row", "record"],
    section: str | None = None,
    line: int | None = None,
) -> Block:
    return Block(row_text(cells), type, "\n", section=section, line=line, cells=tuple(cells))


def entry_blocks(title: str, fields: Mapping[str, str], body: Iterable[Block]) -> list[Block]:
    """A message or an item of a feed: its title, a record of its fields, and its text."""
    cells = [Cell(at, name, value) for at, (name, value) in enumerate(fields.items()) if value]
    record = [cell_block(cells, "record")] if cells else []
    below = (replace(block, level=block.level + 1) for block in unplaced(body))
    return [Block(title, "heading", level=1), *record, *below]


def unplaced(blocks: Iterable[Block]) -> list[Block]:
    """Without the line numbers of a text that is only a part of its source."""
    return [replace(block, line=None, breaks=()) for block in blocks]


def opening_title(blocks: Sequence[Block]) -> str | None:
    return blocks[0].text if blocks and blocks[0].level == 1 else None


def link_blocks(links: Sequence[tuple[str, str]]) -> list[Block]:
    """List links in one block for the document's end, to keep URLs out of its sentences."""
    lines = [f"[{squeeze(text)}]({url})" for text, url in links if text.strip() not in ("", url)]
    return [Block("\n".join(dict.fromkeys(lines)), "aside")] if lines else []


def squeeze(text: str) -> str:
    return " ".join(text.split())
