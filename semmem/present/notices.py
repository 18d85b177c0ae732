"""All that semmem says in its own voice. To add a kind of notice, add a line to `Say`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum
from functools import cache

from semmem.present.escaping import one_line
from semmem.text.printing import shorten

OPENING = "[semmem: "
_LONGEST_VALUE = 590
# What may fill each blank. Only numbers, labels and names cannot carry someone else's words.
_OURS = {"number": r"\d+", "label": r"[SR]\d+", "notes": r"N\d+(?:, N\d+)*"}
_BLANKS = _OURS | {"words": r"[^;]+?", "sentence": r".+"}
_BLANK = re.compile(r"\{(\w+)\}")


class Say(Enum):
    """A clause of a notice. Call one with the values for its blanks: `Say.LEFT_OUT(4)`.

    Clauses are joined by semicolons, unless the later one begins with a comma or a colon.
    """

    # Searching
    LEFT_OUT = "{number} more left out"
    OLDEST_FIRST = "oldest first, also within a day"
    WEAK_MATCHES = "weak matches, which may be beside the point"
    NOTHING_STORED = "this memory is empty"
    NOTHING_PASSES = "nothing passes the filters"
    NOTHING_CURRENT = "no current fact matches"
    UNMENTIONED = "nothing shown mentions {words}"
    NO_ROOM_FOR = "no room for {words}"
    PARTIAL_SEARCH = "partial search, by keyword alone"
    INDEX_AWAY = ": the vector index is away"
    AWAITING_EMBEDDING = ": {number} source(s) await embedding"
    PART_OF_A_LIST = '{number} of {number} with "{words}" shown'
    SEARCH_EXACTLY = "search for that with exact=true for all"
    SEARCH_EXACTLY_IN = "search for that with exact=true and source={label} for all"
    MATCHES = "{number} of {number} matches"
    OPENINGS_ONLY = "documents are listed by their openings; read them for the rest"
    SEARCH_ON = "search with offset={number} for more"

    # Runs and projects
    IN_EARLIER_RUN = "not counted: {number} of {number} matches in the earlier run {label} shown"
    LATEST_RUN = "the latest run after {label} is {label}"
    WHICH_IS_EMPTY = ", which is empty"
    LATEST_IS_GONE = "the latest run after {label} is no longer stored"
    OTHER_PROJECTS = "other projects were not searched; set all_projects for them"

    # Reading
    ROWS_MATCH = "{number} row(s) match"
    CONTINUES = "continues at offset {number}"
    NONE_HOLDS = "none of these facts holds any longer"

    # Queries
    ROWS = "{number} row(s)"
    ROWS_LEFT_OUT = (
        "{number} of {number} rows shown, and {number} left out; group them, or raise budget"
    )
    TOTALS_LEFT_OUT = "the last row of {words} holds totals, and is left out"
    MAY_BE_A_TOTAL = "row {number} of {words} may hold totals, and is counted"
    ONE_RECORD = "{words} is one object, and not a list"
    IS_TEXT = "{words} is text, whose sums and order may be wrong, because of the value {words}"
    HAS_TIMES = "a day alone means its start in {words}; for whole days, use date() on it"
    EXTRACT_IS_TEXT = "regexp_extract gives text; to sort or compare it as a number, CAST it"
    IS_A_LIST = "{words} is a list, and is compared as a whole; its values are the rows of {words}"
    ONLY_LINES = "{label} has no table, so these are its lines"
    ONE_TABLE = "these are rows of {words} alone; to see those of {words}, use query"

    # Digests and stubs
    REPORTS_ERRORS = "it reports errors"
    ALL_SHOWN = "all shown"
    PART_SHOWN = "part shown"
    LINES_SHOWN = "{number} of {number} lines shown"
    SHOWN = "{number} of {number} {words} shown"
    PROFILE = "profile of {number} {words}"
    IN_PART = ", in part"
    FROM_SOURCES = ", from {number} sources"
    WITH = ", with {number} {words}"
    STORED_AS = "stored as {label}"
    SEARCH_OR_READ = "search or read it"
    READ_AT = "read it at {words}"
    QUERY_IT = "query it"
    EVIDENCE_REMOVED = "recalled evidence removed; search again if you need it"
    RESEARCH_LOG = (
        "research log: earlier steps are stored as {label}; search or read for their results"
    )

    # How a command ended
    EXITED = "exit status {number}"
    KILLED = "killed by signal {number}"

    # Digests of output
    IN_LINES = ", in {number} lines"
    BETWEEN = ", from {words} to {words}"

    # The hook
    IN_A_SHELL = "from a shell: {sentence}"
    CUT_BY_HOST = "this output was cut; for a digest of all of it, run it as {sentence}"

    # Threads
    LATEST_TURNS = "latest turns"
    EARLIER_TURNS = "earlier in this thread"

    # The tools' replies
    REMEMBERED = "remembered as {notes} under {label}"
    MAY_REPLACE = "if that makes one of these notes untrue, forget it by its name"
    CLOSED_NOTES = "closed {notes}"
    CLOSED_STATEMENTS = "closed {number} statement(s)"
    KEPT_ON_RECORD = "include_outdated still finds it"
    STORED_FACTS = "stored {number} new facts from {number} source(s)"
    STORED_UNDER = "stored {number} new facts under {label}"
    NOT_READ = "not read: {sentence}"
    ERROR = "error: {sentence}"

    # What changed since an earlier run
    SINCE = "since {label}"
    NOW_FAILING = ", {number} now failing"
    NOW_PASSING = ", {number} now passing"
    NO_LONGER_REPORTED = ", {number} failure(s) no longer reported"
    STILL_FAILING = ", {number} still failing"
    ROWS_CHANGED = ", {number} row(s) changed"
    ROWS_ADDED = ", {number} row(s) added"
    ROWS_REMOVED = ", {number} row(s) removed"
    FIELDS_CHANGED = ", {number} field(s) changed"
    LINES_ADDED = ", {number} line(s) added"
    LINES_REMOVED = ", {number} line(s) removed"
    SAME_OUTPUT = ", the output is the same"
    ONLY_TIMES = ", only times, temporary names or spacing changed"
    ONLY_ORDER = ", only the order or times changed"

    def __call__(self, *values: object) -> Notice:
        blanks = _BLANK.findall(self.value)
        filled = (_fill(blank, value) for blank, value in zip(blanks, values, strict=True))
        return Notice(((self, tuple(filled)),))


_OPENINGS = [(kind.value.partition("{")[0], kind) for kind in Say]


@dataclass(frozen=True)
class Notice:
    """One line from semmem: each of its clauses, with the values in that clause's blanks."""

    clauses: tuple[tuple[Say, tuple[str, ...]], ...]

    def __add__(self, other: Notice) -> Notice:
        return Notice(self.clauses + other.clauses)

    def __str__(self) -> str:
        return f"{OPENING}{self.words}]"

    @property
    def words(self) -> str:
        text = ""
        for kind, values in self.clauses:
            if text and not kind.value.startswith((",", ":")):
                text += "; "
            text += _BLANK.sub("{}", kind.value).format(*values)
        return text.lstrip(",: ")

    @property
    def has_only_our_words(self) -> bool:
        """Whether it is harmless even if someone else wrote it."""
        blanks = (blank for kind, _ in self.clauses for blank in _BLANK.findall(kind.value))
        return all(blank in _OURS for blank in blanks)

    def values(self, kind: Say) -> tuple[str, ...] | None:
        """The values of its clause of this kind, if it has one."""
        return next((values for each, values in self.clauses if each is kind), None)


def joined(*notices: Notice | None) -> Notice:
    """One notice with the clauses of all that are given."""
    return Notice(tuple(clause for notice in notices if notice for clause in notice.clauses))


def parse_notice(line: str) -> Notice | None:
    if not (line.startswith(OPENING) and line.endswith("]")) or len(line) > 3 * _LONGEST_VALUE:
        return None
    text, position, clauses = line[len(OPENING) : -1], 0, []
    while position < len(text):
        kinds = (kind for opening, kind in _OPENINGS if text.startswith(opening, position))
        matches = ((kind, _pattern(kind).match(text, position)) for kind in kinds)
        kind, match = next(((kind, match) for kind, match in matches if match), (None, None))
        if kind is None or match is None:
            return None
        clauses.append((kind, match.groups()))
        position = match.end()
    return Notice(tuple(clauses)) if clauses else None


def _fill(blank: str, value: object) -> str:
    text = shorten(one_line(str(value)), _LONGEST_VALUE)
    if blank == "words":
        text = text.replace(";", ",")
    return text or "?"


@cache
def _pattern(kind: Say) -> re.Pattern[str]:
    """It also takes the semicolon after the clause."""
    pieces = _BLANK.split(kind.value)
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (f"({_BLANKS[blank]})" for blank in pieces[1::2])
    # Words may hold commas, so a clause that ends with them runs on to the semicolon.
    ending = "(?:; |$)" if kind.value.endswith("{words}") else "(?:; |$|(?=[,:] ))"
    return re.compile("".join(pieces) + ending)
