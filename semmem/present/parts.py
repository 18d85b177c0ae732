"""The things that can be shown. Each makes its text harmless as it is built.

To show a new type of block, add a class here, a case in `render.py` and one in `parse.py`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from semmem.present.escaping import one_line, unbroken, unmarked, unremarked, verbatim
from semmem.present.notices import Notice
from semmem.text.patterns import lazy
from semmem.text.printing import short_name, shorten

if TYPE_CHECKING:  # an idle hook needs no record
    from semmem.records import Origin

ELLIPSIS = "…"
VOICES: dict[Origin, str] = {"source": "> ", "note": "note: ", "model": "gist: "}
# Stands for no place, after parts that had one.
NOWHERE = "elsewhere"
LINE_NUMBERS = lazy(r"(?:^|, )lines? (\d{1,12})(?:-\d{1,12})?$")
GAP_IN_LINES = lazy(
    r"^…(?: line (?P<line>\d{1,12}):| (?P<alike>\d{1,12}) more like this)?$", re.MULTILINE
)
MORE_ROWS = lazy(r"… (\d{1,12}) more rows?")
_REMARK = lazy(r" \((?:outdated as of \d{4}-\d\d-\d\d|disagrees with S\d+(?:, S\d+)*)\)")
_OUR_PLACE = lazy(r"raw|N\d+|p\. \d{1,5}|(?:lines? )?\d{1,7}(?:-\d{1,7})?|\d{4}-\d\d-\d\d")
MARK = lazy(r"(?:^|, )(outdated as of \d{4}-\d\d-\d\d|changed since R\d+)(?=, |$)")
_LIKE_A_MARK = r"outdated as of(?: \d[\d-]*)?|changed since R\d+|disagrees with S\d+"
_BARE_IMITATION = lazy(rf'(?<![\w"])({_LIKE_A_MARK})', re.IGNORECASE)
_QUOTED_IMITATION = lazy(rf'"({_LIKE_A_MARK})"', re.IGNORECASE)
# A name that opens as one of our lines does, or whose colon would end it early.
_MISLEADING_NAME = lazy(r"^[^\w@]|^(?:note|gist)(?: ?N\d+)?$|:", re.IGNORECASE)
# How a note, a gist or a message opens in a list.
_LIKE_A_VOICE = re.compile(r"\W*(?:(?i:note ?N\d+:)|gist:|\d{4}-\d\d-\d\d, [^:]{1,40}:)")
_LONGEST_NAME = 200
_LONGEST_TITLE = 120
_LONGEST_PROJECT = 40


class _MarkedName(str):
    """A name that ends with semmem's marks. What stands before them is escaped already."""


@dataclass(frozen=True)
class Source:
    """A label or a handle, and what it stands for."""

    label: str
    description: str

    def __post_init__(self) -> None:
        _set(self, description=one_line(self.description))

    @classmethod
    def of(
        cls, label: str, name: str, title: str | None, day: str | None = None, folders: int = 0
    ) -> Source:
        """`folders` is how many parent folders of a file to show."""
        file, shown = short_name(name, 0), shorten(short_name(name, folders), _LONGEST_NAME)
        if not isinstance(name, _MarkedName):
            shown = unmarked(shown)
        if title and _letters(title) not in (_letters(file), _letters(file.rpartition(".")[0])):
            head, details = short_title(title), [shown, day]
        else:
            head, details = shown, [day]
        aside = ", ".join(filter(None, details))
        return cls(label, f"{head} ({aside})" if aside else head)

    def __str__(self) -> str:
        return f"[{self.label}] {self.description}".rstrip()


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Something from a source. `after_gap` marks text left out since the part before."""

    source: Source
    place: str = ""
    # What semmem says of it after the place: `outdated_since` or `changed_since`.
    mark: str = ""
    after_gap: bool = False
    # On the last part of a table, how many of its rows are not shown.
    more_rows: int = 0

    def __post_init__(self) -> None:
        place = _BARE_IMITATION.sub(r'"\1"', one_line(self.place))
        _set(self, place=place.capitalize() if place == NOWHERE else place)

    def stored_words(self) -> Iterator[str]:
        """The pieces of it that come from the source, each without semmem's marks."""
        for each in place_parts(self.place):
            if not _OUR_PLACE.fullmatch(each):
                yield from _QUOTED_IMITATION.split(each)


class Sentence(NamedTuple):
    text: str
    after_gap: bool = False
    # The day on which it stopped being true, or else the labels of sources that contradict it.
    outdated: str | None = None
    rivals: Sequence[str] = ()

    def __str__(self) -> str:
        text = unremarked(self.text)
        if self.outdated:
            return f"{text} ({outdated_since(self.outdated)})"
        if self.rivals:
            return f"{text} (disagrees with {', '.join(self.rivals)})"
        return text


@dataclass(frozen=True, kw_only=True)
class Excerpt(Evidence):
    """One paragraph, or one row on its own."""

    text: str
    origin: Origin = "source"
    # The name of a note, such as N12.
    note: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _set(self, text=unbroken(self.text))

    @staticmethod
    def text_of(sentences: Iterable[Sentence], speaker: str | None = None) -> str:
        text = ""
        for sentence in sentences:
            if text:
                text += f" {ELLIPSIS} " if sentence.after_gap else " "
            text += str(sentence)
        return f"{unremarked(one_line(speaker))}: {text}" if speaker else text

    def stored_words(self) -> Iterator[str]:
        yield from super().stored_words()
        yield from _REMARK.sub("", self.text).split(ELLIPSIS)


@dataclass(frozen=True, kw_only=True)
class Table(Evidence):
    """Rows under a header, or with none. `gaps` are the rows before which others are left out."""

    header: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    gaps: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        super().__post_init__()
        gaps = frozenset(at for at in self.gaps if 0 < at < len(self.rows))
        _set(self, header=_cells(self.header), rows=tuple(map(_cells, self.rows)), gaps=gaps)

    def stored_words(self) -> Iterator[str]:
        yield from super().stored_words()
        for row in (self.header, *self.rows):
            yield from row if row[1:] else " > ".join(row).split(" > ")  # subheadings


@dataclass(frozen=True)
class Run:
    """Lines that follow each other, the number of the first, and how many more are like them."""

    text: str
    line: int | None = None
    alike: int = 0

    def __post_init__(self) -> None:
        text = GAP_IN_LINES.sub(lambda gap: gap[0].replace(ELLIPSIS, "..."), verbatim(self.text))
        _set(self, text=text, line=self.line or None)


@dataclass(frozen=True, kw_only=True)
class Lines(Evidence):
    """Code or output. There is a gap between each two runs, and maybe at either end."""

    runs: tuple[Run, ...]
    starts_late: bool = False
    ends_early: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if LINE_NUMBERS.search(self.place):
            _set(self, place=f"{self.place}.")

    def stored_words(self) -> Iterator[str]:
        yield from super().stored_words()
        yield from (line.strip(ELLIPSIS) for run in self.runs for line in run.text.split("\n"))


@dataclass(frozen=True)
class Step:
    """A tool call in a research log, and the handle of its result if that was stored."""

    handle: str | None
    call: str

    def __post_init__(self) -> None:
        _set(self, call=one_line(self.call))

    def __str__(self) -> str:
        return f"- {self.handle} {self.call}" if self.handle else f"- {self.call}"


Part: TypeAlias = Source | Excerpt | Table | Lines | Step | Notice


def voice(origin: Origin, note: str | None = None) -> str:
    """What opens a line, and says whose words follow."""
    return f"note {note}: " if note else VOICES[origin]


def speaking(speaker: str | None) -> str:
    """What opens a speaker's line. A name that could pass for semmem's own words is quoted."""
    if not speaker:
        return ""
    name = unremarked(one_line(speaker)).strip()
    return f'"{name}": ' if _MISLEADING_NAME.search(name) else f"{name}: "


def unvoiced(text: str) -> str:
    """A source's words for a list that has notes too. They are quoted if they open like one."""
    text = one_line(text)
    return f'"{text}"' if _LIKE_A_VOICE.match(text) else text


def gaps_between(numbers: Sequence[int]) -> frozenset[int]:
    """A table's `gaps`, from the numbers that its rows have in their source."""
    return frozenset(at for at, (a, b) in enumerate(pairwise(numbers), 1) if b != a + 1)


def shortened(text: str, start: int, end: int) -> str:
    """`text[start:end]`, marked on each side where some is left out."""
    return marked(text[start:end], start > 0, end < len(text))


def marked(text: str, lacks_start: bool, lacks_end: bool) -> str:
    return (ELLIPSIS if lacks_start else "") + text + (ELLIPSIS if lacks_end else "")


def outdated_since(day: str) -> str:
    return f"outdated as of {day}"


def changed_since(handle: str) -> str:
    return f"changed since {handle}"


def marked_name(name: str, is_earlier: bool, project: str | None, folders: int = 0) -> str:
    """A source's name, marked as that of an earlier run or of another project."""
    marks = ["earlier"] if is_earlier else []
    if project:
        marks.append(f"project {shorten(project, _LONGEST_PROJECT)}")
    if not marks:
        return name
    after = f" ({'; '.join(marks)})"
    shown = shorten(short_name(name, folders), _LONGEST_NAME - len(after))
    return _MarkedName(unmarked(shown) + after)


def short_title(title: str) -> str:
    return unmarked(shorten(title, _LONGEST_TITLE))


def place_parts(place: str) -> list[str]:
    """The titles and headings in a place, or in a path of headings."""
    return re.split(r", | > ", place)


def _cells(row: Sequence[str]) -> tuple[str, ...]:
    cells = tuple(unremarked(cell) if "(" in cell else cell for cell in map(unbroken, row))
    return ("−",) if cells == ("-",) else cells  # that would be the rule under a header


def _set(part: object, **fields: object) -> None:
    vars(part).update(fields)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
