"""Features that a candidate gets from others: its neighbours, and the leads that link to it.

They depend on those candidates' probabilities, so each later scorer stage recomputes them.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, filterfalse
from operator import itemgetter
from typing import Self

import numpy as np

from semmem.models.embedders.protocol import Vectors, unit
from semmem.retrieve.features import Features, ranks, scaled, term_set
from semmem.retrieve.keywords import SAME_CAPTURE, Scores, among
from semmem.retrieve.pool import Groups, Pool, at_ids
from semmem.store.db.protocol import Ids
from semmem.text.names import words
from semmem.text.terms import is_loose

# A subject of this many characters is seldom mentioned by chance.
_DISTINCTIVE_SUBJECT = 14
# The IDF that is assumed for a word of a title which the lead does not have.
_USUAL_WEIGHT = 4.0
_LEAD_FEATURES = (
    *("title", "rarest_name", "names", "names_in_source", "missing", "missing_with_name"),
    *("missing_with_title", "rest_of_query", "likeness"),
    *("whole_name", "whole_name_and_missing", "whole_name_and_rest"),
)


@dataclass(frozen=True)
class Links:
    """How the candidates of a pool are related. It holds no text."""

    ids: Ids
    blocks: Groups
    sections: Groups
    sources: Groups
    # Shape (source, candidate): confidence that the candidate names that other source's subject.
    mentions: Scores
    # Each lead's position in the pool, and `_LEAD_FEATURES` with shape (feature, lead, candidate).
    anchors: Ids
    from_leads: Scores
    # For each term of the query: its share of the weight, and which candidates hold it.
    shares: Scores
    held: Scores
    # The candidates' unit vectors, after subtracting their mean.
    centred: Vectors

    @classmethod
    def of(cls, pool: Pool) -> Self:
        anchors = np.array([pool.positions[lead.anchor] for lead in pool.leads], np.int64)
        return cls(
            *(pool.ids, pool.blocks, pool.sections, pool.sources),
            *(_mentions(pool), anchors, _from_leads(pool, anchors)),
            *(pool.shares, pool.held.astype(float), unit(pool.vectors - pool.vectors.mean(axis=0))),
        )

    def features(self, chances: Scores) -> Features:
        """`chances` is each candidate's probability so far."""
        relative, sources = scaled(chances), self.sources
        in_source = sources.best(relative)
        by_source = in_source[sources.starts]
        named = (self.mentions * relative).max(axis=1)[sources.numbers]
        followed = (self.from_leads * relative[self.anchors, None] ** 0.5).max(axis=1, initial=0)
        # The weight of the query terms that a candidate has and no higher-ranked candidate has.
        order = np.argsort(-chances, kind="stable")
        before = np.maximum.accumulate(self.held[:, order], axis=1)
        before[:, 1:] -= before[:, :-1]
        new = np.empty(len(order))
        new[order] = self.shares @ before
        # Not a matrix product: BLAS would leave threads spinning, which slows the embedder.
        likeliest = np.einsum("nd,n->d", self.centred, relative.astype(np.float32))
        likeness = np.einsum("nd,d->n", self.centred, likeliest)
        return {
            "form.relative": relative,
            "form.rank": ranks(chances),
            "form.best": float(chances.max()),
            "meaning.like_the_best": (likeness - relative) / relative.sum(),
            "keywords.new": new,
            "keywords.new_in_source": sources.best(new),
            "neighbours.chance_before": at_ids(self.ids, self.ids - 1, relative),
            "neighbours.chance_after": at_ids(self.ids, self.ids + 1, relative),
            "neighbours.chance_two_before": at_ids(self.ids, self.ids - 2, relative),
            "neighbours.chance_two_after": at_ids(self.ids, self.ids + 2, relative),
            "neighbours.paragraph_best": self.blocks.best(relative),
            "neighbours.paragraph_chance": self.blocks.total(relative) - relative,
            "neighbours.section_chance": self.sections.total(relative) - relative,
            "source.chance": in_source,
            "source.share": relative / np.maximum(in_source, 1e-9),
            "source.rank": ranks(by_source)[sources.numbers],
            "names.named": named,
            "names.named_and_best": named * relative / np.maximum(in_source, 1e-9),
            "names.naming": (self.mentions * by_source[:, None]).max(axis=0),
            "names.naming_any": self.mentions.max(axis=0),
            **{f"names.{name}": row for name, row in zip(_LEAD_FEATURES, followed, strict=True)},
        }


@lru_cache(maxsize=4096)
def _spaced(text: str) -> str:
    return f" {' '.join(words(text[:1000]))} "


def _mentions(pool: Pool) -> Scores:
    subjects = [pool.row_captures[at].subject for at in pool.sources.starts.tolist()]
    found = np.zeros((len(subjects), len(pool.rows)))
    if len(set(subjects)) < 2:
        return found
    texts = [_spaced(row.text) for row in pool.rows]
    joined, ends = "|".join(texts), [*accumulate(len(text) + 1 for text in texts)]
    for number, subject in enumerate(subjects):
        at = joined.find(f" {subject} ") if subject else -1
        while subject and at >= 0:
            row = bisect_right(ends, at)
            if pool.row_captures[row].subject != subject:
                found[number, row] = min(len(subject) / _DISTINCTIVE_SUBJECT, 1)
            at = joined.find(f" {subject} ", ends[row])
    return found


def _from_leads(pool: Pool, anchors: Ids) -> Scores:
    """`_LEAD_FEATURES`, each with shape (lead, candidate)."""
    if not pool.leads:
        return np.zeros((len(_LEAD_FEATURES), 0, len(pool.rows)))
    title = _titles_named(pool, anchors)[:, pool.sources.numbers]
    rarest = math.log(pool.facts + 2)
    rarest_name, names, in_source, whole = np.zeros((4, len(anchors), len(pool.rows)))
    for number, lead in enumerate(pool.leads):
        distances, rarity = lead.names.distances(pool.ids), lead.names.weights[:, None] / rarest
        each = np.where(distances == 0, rarity, 0)
        rarest_name[number], names[number] = each.max(axis=0, initial=0), each.sum(axis=0)
        in_source[number] = np.where(distances < SAME_CAPTURE, rarity, 0).max(axis=0, initial=0)
        for weight, bearers in sorted(lead.bearers, key=itemgetter(0)):
            whole[number, among(pool.ids, bearers)] = weight / rarest
    lacking = np.where(pool.held[:, anchors].T, 0, pool.shares)
    missing, nearby = lacking @ pool.held, lacking @ (pool.distances < SAME_CAPTURE)
    # Similarity to the part of the query that the lead does not cover (lead projected out).
    likeness = np.einsum("ld,nd->ln", pool.vectors[anchors], pool.vectors)
    rest = _spread(np.nan_to_num(pool.similarity) - likeness * pool.cosines[anchors, None] * 0.7)
    elsewhere = pool.capture_ids != pool.capture_ids[anchors, None]
    found = np.array(
        [
            *(title, rarest_name, names, in_source, missing, in_source * (missing + nearby)),
            *(title * (missing + 0.05), rest, _spread(likeness)),
            *(whole, pool.sources.best(whole) * missing, whole * rest),
        ]
    )
    return np.where(elsewhere, found, 0)


def _titles_named(pool: Pool, anchors: Ids) -> Scores:
    """How much of each source's subject a lead names, weighted by rarity: shape (lead, source)."""
    subjects = [_whole_terms(pool.row_captures[at].subject) for at in pool.sources.starts.tolist()]
    found = np.zeros((len(anchors), len(subjects)))
    for number, (lead, at) in enumerate(zip(pool.leads, anchors, strict=True)):
        weights = dict(zip(lead.names.terms, lead.names.weights.tolist(), strict=True))
        names, stated = set(weights), set(pool.rows[at].terms.split())
        for source, subject in enumerate(subjects):
            if not subject.isdisjoint(names):
                named = sum(weights[term] for term in sorted(subject & names))
                unnamed = _USUAL_WEIGHT * (len(subject - stated) + 0.25)
                found[number, source] = named / (named + unnamed)
    return found


@lru_cache(maxsize=4096)
def _whole_terms(subject: str | None) -> frozenset[str]:
    return frozenset(filterfalse(is_loose, term_set(subject)))


def _spread(values: Scores) -> Scores:
    """Min-max scale each row to the range 0 to 1."""
    above = values - values.min(axis=1, keepdims=True)
    spread: Scores = above / np.maximum(above.max(axis=1, keepdims=True), 1e-12)
    return spread
