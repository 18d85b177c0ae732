"""Grids from a source's facts, whose cells a reader has already told apart."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from semmem.tables.aligned import aligned_grid
from semmem.tables.model import Grid
from semmem.tables.nested import grid_of
from semmem.text.cells import EMPTY, Cell, StoredRow, headings_of, identifying
from semmem.text.printing import ERASED


class _Block(NamedTuple):
    type: str
    heading: str
    cells: list[Cell]
    facts: list[StoredRow]


def grids_in(facts: Iterable[StoredRow]) -> list[Grid]:
    """Tables in their order, then aligned columns, then JSON's records."""
    facts = [*facts]
    lines = [fact for fact in facts if fact.type == "line"]
    blocks = [*_blocks(facts)] if len(lines) < len(facts) else []
    grids = [*_row_grids(blocks), aligned_grid(_whole_lines(lines))]
    if any(block.type == "record" for block in blocks):
        grids.append(grid_of(_as_json(blocks)))
    return [grid for grid in grids if grid]


def _blocks(facts: Iterable[StoredRow]) -> Iterator[_Block]:
    """Joins the parts in which a wide row is stored."""
    for (type, _), members in groupby(facts, lambda fact: (fact.type, fact.block)):
        parts, cells = [*members], list[Cell]()
        if type in ("row", "record"):
            for has_cells, run in groupby(parts, lambda part: bool(part.cells())):
                if has_cells:
                    cells += (cell for part in run for cell in part.cells())
                else:  # one cell so long that it was cut, and follows the cell before
                    name, colon, value = " ".join(part.text for part in run).partition(": ")
                    column = cells[-1].column + 1 if cells else 0
                    cells.append(Cell(~column, name, value) if colon else Cell(~column, "", name))
        yield _Block(type, parts[0].heading or "", cells, parts)


def _whole_lines(facts: Sequence[StoredRow]) -> Iterator[str]:
    for number, parts in groupby(facts, lambda fact: fact.line):
        texts = [part.text for part in parts]
        yield from ["".join(texts)] if number else texts


def _row_grids(blocks: Sequence[_Block]) -> Iterator[Grid]:
    runs = groupby(blocks, lambda block: (block.type, headings_of(block.facts[0])[0]))
    for (type, heading), members in runs:
        if type != "row":
            continue
        run = [*members]
        if any(headings_of(block.facts[0])[1] for block in run):
            last = max(max(cell.column, ~cell.column) for block in run for cell in block.cells)
            run = [_with_section(block, last + 1) for block in run]
        names: dict[int, str] = {}
        rows: list[list[Cell]] = []
        for block in run:
            placed = {cell.column: cell.name for cell in block.cells if cell.column >= 0}
            if any(names.get(column, name) != name for column, name in placed.items()):
                yield _row_grid(heading, names, rows)
                names, rows = {}, []
            names |= placed
            rows.append(block.cells)
        yield _row_grid(heading, names, rows)


def _with_section(block: _Block, column: int) -> _Block:
    """The subheadings above a row, as a last column."""
    inner = headings_of(block.facts[0])[1]
    return block._replace(cells=[*block.cells, Cell(column, "section", inner)]) if inner else block


def _row_grid(title: str, names: dict[int, str], rows: Sequence[Sequence[Cell]]) -> Grid:
    by_name = {name: column for column, name in names.items() if name}
    values: dict[int, list[str | None]] = {}
    for at, cells in enumerate(rows):
        for column, name, value in cells:
            if column < 0:  # a long cell's place is known by its name, or else guessed
                free = ~column if names.get(~column, name) == name else max(names) + 1
                column = by_name.setdefault(name, free)
                names[column] = name
            if column not in values:
                values[column] = [None] * len(rows)
            values[column][at] = value
    if names.get(0) == "" and any(names.values()):
        names[0] = "label"
    return Grid("rows", len(rows), title, [(names[at], values[at]) for at in sorted(values)])


def _as_json(blocks: Sequence[_Block]) -> list[dict[str, Any]]:
    """Records nested again. A heading is its owner's heading, that owner's name and a key."""
    top: list[dict[str, Any]] = []
    owners: dict[str, dict[str, Any]] = {}

    def owner_at(path: str) -> dict[str, Any]:
        """An object that held nothing but lists, or was erased, left no record: make one."""
        if path not in owners:
            owners[path] = {}
            its_list, _, name = path.rpartition(" > ")
            add(its_list if ERASED in name else path, owners[path])
        return owners[path]

    def add(path: str, record: dict[str, Any]) -> None:
        above, _, key = path.rpartition(" > ")
        if not path:
            top.append(record)
        elif isinstance(siblings := owner_at(above).setdefault(key, []), list):
            siblings.append(record)

    for block in blocks:
        if block.type == "record":
            record = {_key(cell, block): _value(cell) for cell in block.cells}
            add(block.heading, record)
            name = " ".join(cell.value[:60] for cell in identifying(block.cells))
            owners[" > ".join(filter(None, (block.heading, name)))] = record
            continue
        above, _, key = block.heading.rpartition(" > ")
        if key and above in owners and isinstance(before := owners[above].get(key, ""), str):
            joiner = " " if block.type == "prose" else "\n"
            text = joiner.join(fact.text for fact in block.facts)
            owners[above][key] = f"{before}\n{text}" if before else text
    return top


def _key(cell: Cell, block: _Block) -> str:
    return cell.name or ("value" if len(block.cells) == 1 else f"column_{cell.column + 1}")


def _value(cell: Cell) -> str | None:
    return None if cell.value in EMPTY else cell.value
