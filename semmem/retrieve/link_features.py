"""Features that a candidate gets from others: its neighbours, and the leads that link to it.

They depend on those candidates' probabilities, so each later scorer stage recomputes them.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from semmem.models.embedders.protocol import Vectors, unit
from semmem.retrieve.features import Features, cosines, ranks, scaled, term_set
from semmem.retrieve.keywords import SAME_CAPTURE, Scores
from semmem.retrieve.pool import Groups, Pool, at_ids
from semmem.store.db.protocol import Ids
from semmem.store.ids import POSITION_BITS
from semmem.text.names import words
from semmem.text.terms import is_loose

# A subject of this many characters is seldom mentioned by chance.
_TELLING_SUBJECT = 14
# The IDF that is assumed for a word of a title which the lead does not have.
_USUAL_WEIGHT = 4.0
_LEAD_FEATURES = (
    *("title", "rarest_name", "names", "names_in_source", "missing", "missing_with_name"),
    *("missing_with_title", "rest_of_query", "rest_with_name", "likeness"),
    *("whole_name", "whole_name_in_source", "whole_name_and_missing", "whole_name_and_rest"),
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
    # Pairwise cosines of the candidates, after subtracting their mean vector.
    likeness: Vectors

    @classmethod
    def of(cls, pool: Pool) -> Self:
        sources = Groups(pool.capture_ids)
        sections = np.array([hash((row.id >> POSITION_BITS, row.heading)) for row in pool.rows])
        anchors = np.array([pool.positions[lead.anchor] for lead in pool.leads], np.int64)
        shares = pool.keywords.weights / max(pool.keywords.weights.sum(), 1e-9)
        centred = unit(pool.vectors - pool.vectors.mean(axis=0))
        return cls(
            *(pool.ids, Groups(pool.block_ids), Groups(sections), sources),
            *(_mentions(pool, sources), anchors, _from_leads(pool, sources, anchors, shares)),
            *(shares, (pool.distances == 0) * 1.0, centred @ centred.T),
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
        new = np.empty(len(order))
        new[order] = self.shares @ np.diff(before, axis=1, prepend=0)
        return {
            "form.relative": relative,
            "form.rank": ranks(chances),
            "form.best": float(chances.max()),
            "meaning.like_the_best": (self.likeness @ relative - relative) / relative.sum(),
            "keywords.new": new,
            "keywords.new_in_source": sources.best(new),
            "neighbours.chance_before": at_ids(self.ids, self.ids - 1, relative),
            "neighbours.chance_after": at_ids(self.ids, self.ids + 1, relative),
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


def _mentions(pool: Pool, sources: Groups) -> Scores:
    subjects = [pool.row_captures[at].subject for at in sources.starts.tolist()]
    found = np.zeros((len(subjects), len(pool.rows)))
    if len(set(subjects)) < 2:
        return found
    texts = [_spaced(row.text) for row in pool.rows]
    joined, ends = "|".join(texts), np.cumsum([len(text) + 1 for text in texts])
    for number, subject in enumerate(subjects):
        at = joined.find(f" {subject} ") if subject else -1
        while subject and at >= 0:
            row = ends.searchsorted(at, "right")
            if pool.row_captures[row].subject != subject:
                found[number, row] = min(len(subject) / _TELLING_SUBJECT, 1)
            at = joined.find(f" {subject} ", ends[row])
    return found


def _from_leads(pool: Pool, sources: Groups, anchors: Ids, shares: Scores) -> Scores:
    found = np.zeros((len(_LEAD_FEATURES), len(anchors), len(pool.rows)))
    subjects = [
        {term for term in term_set(pool.row_captures[at].subject) if not is_loose(term)}
        for at in (sources.starts.tolist() if pool.leads else ())
    ]
    held, nearby = pool.distances == 0, pool.distances < SAME_CAPTURE
    rarest = np.log(pool.facts + 2)
    similarity = cosines(pool)
    for number, (lead, at) in enumerate(zip(pool.leads, anchors, strict=True)):
        weights = dict(zip(lead.names.terms, lead.names.weights.tolist(), strict=True))
        stated = set(pool.rows[at].terms.split())
        title = np.zeros(len(subjects))
        for source, subject in enumerate(subjects):
            if not subject.isdisjoint(weights):
                named = sum(weights[term] for term in sorted(subject & weights.keys()))
                title[source] = named / (named + _USUAL_WEIGHT * (len(subject - stated) + 0.25))
        distances, rarity = lead.names.distances(pool.ids), lead.names.weights[:, None] / rarest
        names = rarity * (distances == 0)
        in_source = (rarity * (distances < SAME_CAPTURE)).max(axis=0, initial=0)
        lacking = shares * ~held[:, at]
        missing = lacking @ held
        # Similarity to the part of the query that the lead does not cover (lead projected out).
        likeness = pool.vectors @ pool.vectors[at]
        rest = _spread(pool.vectors @ pool.query_vector - likeness * similarity[at] * 0.7)
        whole = np.zeros(len(pool.rows))
        for weight, bearers in lead.bearers:
            whole = np.maximum(
                whole, at_ids(bearers, pool.ids, np.ones(len(bearers))) * weight / rarest
            )
        elsewhere = pool.capture_ids != pool.capture_ids[at]
        found[:, number] = elsewhere * np.array(
            [
                *(title[sources.numbers], names.max(axis=0, initial=0), names.sum(axis=0)),
                *(in_source, missing, in_source * (missing + lacking @ nearby)),
                title[sources.numbers] * (missing + 0.05),
                *(rest, rest * in_source, _spread(likeness)),
                *(whole, sources.best(whole), sources.best(whole) * missing, whole * rest),
            ]
        )
    return found


def _spread(values: Scores) -> Scores:
    """Min-max scale to the range 0 to 1."""
    return scaled(values - values.min())
