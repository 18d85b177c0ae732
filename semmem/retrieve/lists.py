"""Noticing that a context shows part of a list, so that it can say how long the list is."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from semmem.present import Notice, Say
from semmem.retrieve.candidates import Request
from semmem.retrieve.passages import Passage
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures
from semmem.text.terms import as_words, terms, whole_terms

_ASKS_FOR_ALL = re.compile(r"\b(?:all|every|list|(how many))\b", re.IGNORECASE)
_FEWEST = 3
_MOST_TRIED = 3
_SHORT_QUERY = 3


class Listing(NamedTuple):
    """Every match for a word of the query that most of the shown facts hold."""

    word: str
    matches: list[Passage]

    def notice(self, shown: Sequence[Passage]) -> Notice | None:
        ids = {passage.row.id for passage in shown}
        count = sum(match.row.id in ids for match in self.matches)
        if count == len(self.matches):
            return None
        labels = {match.capture.label for match in self.matches}
        advice = Say.SEARCH_EXACTLY_IN(*labels) if len(labels) == 1 else Say.SEARCH_EXACTLY()
        return Say.PART_OF_A_LIST(count, len(self.matches), self.word) + advice


def _values(passage: Passage) -> str:
    """A row's values without its column names, which would match every row; else the text."""
    return " ".join(cell.value for cell in passage.row.cells()) or passage.row.text


def listing_in(
    sql: Sql, namespace: Namespace, request: Request, shown: Sequence[Passage]
) -> Listing | None:
    """The list that `shown` is part of, if the query asks for all or is short and matches rows."""
    asks_for_all = _ASKS_FOR_ALL.search(request.query)
    asked = set(whole_terms(request.query))
    # In prose, "how many" asks for a stated number and not for a count of sentences.
    others: tuple[str, ...] = ("prose", "code")
    if asks_for_all:
        others = ("prose",) if asks_for_all[1] else ()
    items = [each for each in shown if each.row.type not in others]
    if len(items) < _FEWEST or not (asks_for_all or len(asked) <= _SHORT_QUERY):
        return None
    written = dict.fromkeys(as_words(" ".join(map(_values, items))).split())
    words = {word.casefold(): word for word in written if asked.intersection(terms(word))}
    tried: list[Request] = []
    for folded, word in words.items():
        holding = [each for each in items if folded in each.row.text.casefold()]
        if len(holding) >= _FEWEST and len(tried) < _MOST_TRIED:
            stored = captures.by_id(sql, {each.row.capture for each in holding})
            names = {each.source for each in stored.values()}  # a report shows other names
            found = (c.id for name in names for c in captures.of_source(sql, namespace, name))
            within = sorted(filter(request.allows, found))
            tried.append(replace(request, query=word, captures=within))
    if not tried:
        return None
    from semmem.retrieve import exact

    # The rarest word says most about what the list is of.
    rarest = min(tried, key=lambda each: exact.lines_holding(sql, namespace, each))
    return Listing(rarest.query[:80], exact.matches(sql, namespace, rarest))
