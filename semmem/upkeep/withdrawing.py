"""Closing the fact that a caller names: by its id, by a note's name, or by a message's words."""

import re
from collections.abc import Set

from semmem import checks, limits, present
from semmem.errors import InputError, NotFoundError
from semmem.records import Fact
from semmem.retrieve.facts import facts_at, find_fact, find_note
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import normal_form
from semmem.store.ids import Namespace, fact_number, partition
from semmem.store.tables import captures, occurrences
from semmem.store.tables.occurrences import Occurrence
from semmem.text.terms import terms
from semmem.text.times import iso_day
from semmem.upkeep import closing

_BETWEEN_NAMES = re.compile(r"[,;]| and |(?<=\d) ")
_TERMS_SOUGHT = 8
_MOST_COMPARED = 2_000


def forget(sql: Sql, scope: Scope, fact: str | Fact) -> list[Fact]:
    """Close what `fact` names, from now on. Returns each fact that this closed."""
    now = scope.now()
    rows = _still_open(sql, statements_named(sql, scope.namespace, fact, now), "That fact", now)
    closing.close(sql, closing.with_spoken_quotes(sql, rows), at=now, now=now, because="forgotten")
    last = {row.fact: row.id for row in rows}
    return facts_at(sql, occurrences.by_id(sql, last.values()), now)


def sentences_named(sql: Sql, namespace: Namespace, fact: object) -> set[str]:
    """What a message would have to say to state `fact`, in the form that `says` takes."""
    if isinstance(fact, Fact) or fact_number(fact) is not None:
        rows = find_fact(sql, namespace, fact)
        return {_plain(f"{row.speaker}: {row.text}") for row in rows if row.speaker}
    given = _as_text(fact)
    return set() if _note_numbers(given) else {_plain(given.lstrip("> "))}


def says(row: Occurrence, sentences: Set[str]) -> bool:
    """Whether it is one of `sentences`, with or without its speaker."""
    return not sentences.isdisjoint((_plain(row.text), _plain(f"{row.speaker}: {row.text}")))


def statements_named(sql: Sql, namespace: Namespace, fact: object, now: int) -> list[Occurrence]:
    """An id stands for a fact in every source, and a name for the note alone."""
    if isinstance(fact, Fact) or fact_number(fact) is not None:
        return find_fact(sql, namespace, fact)
    given = _as_text(fact)
    if not (numbers := _note_numbers(given)):
        return _saying(sql, namespace, given)
    return [
        row
        for number in numbers
        for row in _still_open(sql, find_note(sql, namespace, number), f"N{number}", now)
    ]


def _as_text(fact: object) -> str:
    if isinstance(fact, list | tuple | set):
        raise InputError('Name several notes in one string, as in "N1, N3", and not in a list.')
    return checks.text(fact, "The note", limits.FACT_CHARACTERS)


def _note_numbers(given: str) -> list[int]:
    """The notes that it names, or none if it is not a list of names."""
    # A note may be given as it was shown: its name, a colon and its words.
    names = ",".join(line.partition(":")[0] for line in given.splitlines())
    numbers = [present.note_number(name) for name in _BETWEEN_NAMES.split(names) if name.strip()]
    return [] if None in numbers else [number or 0 for number in dict.fromkeys(numbers)]


def _still_open(sql: Sql, rows: list[Occurrence], name: str, now: int) -> list[Occurrence]:
    if held := [row for row in rows if row.holds_at(now)]:
        return held
    last = max(rows, key=lambda row: row.valid_to or 0)
    successors = occurrences.of_facts(sql, [last.replaced_by] if last.replaced_by else [])
    found = captures.by_id(sql, {row.capture for row in successors if row.holds_at(now)})
    advice = "search for what is current"
    if note := next((each.note for each in found.values() if each.note), None):
        advice = f"{note} replaced it, so name that note if it is outdated too"
    raise InputError(
        f"{name} was already closed on {iso_day(last.valid_to or now)}; {advice}. "
        "Nothing was changed."
    )


def _saying(sql: Sql, namespace: Namespace, said: str) -> list[Occurrence]:
    """The open notes and sentences of messages that are these words, perhaps with a speaker."""
    said = said.lstrip("> ")
    prefix = partition(namespace.id, closed=False)
    sought = " ".join(prefix + term for term in terms(said)[:_TERMS_SOUGHT])
    ids = sql.postings([sought], 0, 2**62, _MOST_COMPARED)[0].tolist() if sought else []
    rows = [
        row
        for row in occurrences.by_id(sql, ids)
        if (row.speaker or row.origin == "note") and says(row, {_plain(said)})
    ]
    if not rows:
        raise NotFoundError(
            f"{said[:40]!r} is no current note or message, so nothing was changed. Search, and "
            "give a note's name, such as N12, or one whole sentence of a message."
        )
    if len(speakers := sorted({row.speaker for row in rows if row.speaker})) > 1:
        raise InputError(
            f"Several speakers said that, so nothing was changed; begin with '{speakers[0]}:'."
        )
    return rows


def _plain(text: str) -> str:
    return normal_form(text).casefold()
