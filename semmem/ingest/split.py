"""Splitting a document into facts: each sentence, list item and table row, verbatim."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document
from semmem.records import Kind, Origin
from semmem.text.kinds import Role, stated_kind
from semmem.text.names import subject_of, words
from semmem.text.pronouns import opens_with_pronoun
from semmem.text.sentences import bounded_spans, sentence_spans

DEFAULT_IMPORTANCE = 0.5
_LONGEST_HEADING = 150
_FURTHEST_ANTECEDENT = 6


@dataclass(frozen=True, slots=True)
class Statement:
    """A fact before it is stored. `start` and `end` are offsets in the clean text."""

    text: str
    start: int
    end: int
    origin: Origin = "source"
    quote: str | None = None
    block: int = 0
    block_size: int = 1
    antecedent: int = 0
    heading: str | None = None
    page: int | None = None
    speaker: str | None = None
    role: Role | None = None
    turn: int | None = None
    kind: Kind = "fact"
    importance: float = DEFAULT_IMPORTANCE
    key: str | None = None
    names: tuple[str, ...] = ()


def split(document: Document, name: str) -> list[Statement]:
    if document.note:
        return [Statement(document.raw, 0, len(document.raw), "note", **document.note._asdict())]
    statements: list[Statement] = []
    subject = subject_of(document.title)
    for offset, block, heading in _under_headings(document):
        text = block.text
        is_prose, first = block.kind == "prose", len(statements)
        spans = list(sentence_spans(text) if is_prose else bounded_spans(text, 0, len(text)))
        for start, end in spans:
            statement = Statement(
                text[start:end],
                offset + start,
                offset + end,
                document.origin,
                block=first,
                block_size=len(spans),
                heading=heading,
                page=block.page,
                speaker=block.speaker,
                role=block.role,
                turn=block.turn,
                kind=stated_kind(text[start:end], block.role),
            )
            if opens_with_pronoun(statement.text):
                statement = replace(
                    statement, antecedent=_antecedent(statement, statements, subject)
                )
            statements.append(statement)
        if len(statements) > limits.FACTS_PER_SOURCE:
            raise InputError(f"{name} holds over {limits.FACTS_PER_SOURCE:,} sentences; split it.")
    return statements


def _under_headings(document: Document) -> Iterator[tuple[int, Block, str | None]]:
    """The blocks that state facts, each with the headings above it."""
    placed = list(document.placed_blocks())
    above: list[Block] = []
    for position, (offset, block) in enumerate(placed):
        if block.kind == "heading":
            above = [outer for outer in above if outer.level < block.level]
            following = placed[position + 1][1] if position + 1 < len(placed) else None
            heads_nothing = following is None or (
                following.kind == "heading" and following.level <= block.level
            )
            # A heading with nothing under it is stored as a fact, or it could never be found.
            if not heads_nothing and len(block.text) <= _LONGEST_HEADING:
                above.append(block)
                continue
        if block.kind != "aside":
            path = [outer.text for outer in above if outer.text not in ("", document.title)]
            yield offset, block, " > ".join(path[-3:]) or None


def _antecedent(statement: Statement, earlier: list[Statement], subject: str | None) -> int:
    """How far back the sentence is that names what a pronoun stands for."""
    for distance, other in enumerate(reversed(earlier[-_FURTHEST_ANTECEDENT:]), 1):
        if other.heading != statement.heading or (other.speaker and other.block != statement.block):
            break
        if not opens_with_pronoun(other.text):
            opening = [word for word in words(other.text[:80]) if word != "the"][:1]
            # The label already shows the title, so its subject needs no second mention.
            return 0 if subject and opening == subject.split()[:1] else distance
    return 0
