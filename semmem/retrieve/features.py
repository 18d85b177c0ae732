"""Per-candidate scorer features. Each name's prefix is the score part that it counts towards.

No feature depends on one embedder's range of cosines, or on the length of the query.
"""

import re
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semmem.models.embedders.protocol import unit
from semmem.retrieve.cues import Cues
from semmem.retrieve.keywords import SAME_CAPTURE, Scores
from semmem.retrieve.pool import Pool, at_ids
from semmem.store.ids import POSITION_BITS
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import Mentions
from semmem.text.terms import terms

# A single number stands for the same value in every candidate.
Features: TypeAlias = dict[str, Scores | float]

# What a term counts for, by its distance in sentences.
_FADED = 0.7 ** np.arange(41)
_SHORT_SENTENCE = 40
_SIGNATURE = re.compile(r"^(?!\s*(?:@|#|//|/?\*|$))[^(\n]*", re.MULTILINE)
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
# These start with a plain character, which the regex engine can skip ahead to.
_FIGURE = re.compile(r" [$(]?\d")
_FIRST_PERSON = re.compile(r"[WwOo](?<!\w.)(?:(?<=[Ww])e|(?<=[Oo])ur)\b")
_NAME_INSIDE = re.compile(r" (?<=[a-z,] )[A-Z]")
_ASKS_WHEN = re.compile(
    r"\b(?:when|year|date|born|died?|older|younger|earlier|later|first)\b", re.I
)
_ASKS_HOW_MUCH = re.compile(r"\bhow (?:m|big|large|long|old|far)|\b(?:number|size|amount)\b", re.I)


def own_features(pool: Pool, cues: Cues) -> Features:
    blocks, sections, sources = pool.blocks, pool.sections, pool.sources
    cosine, shares = pool.cosines, pool.shares
    captures = [pool.row_captures[at] for at in sources.starts.tolist()]
    in_title = _holding(pool, [capture.title for capture in captures])
    found = _by_keyword(pool, in_title[:, sources.numbers])
    bm25 = np.asarray(found["keywords.bm25"])
    relative = scaled(cosine)
    both = (relative + bm25) / 2
    held = pool.held.astype(float)
    in_source = shares @ (pool.distances < SAME_CAPTURE)
    centred = _centred(pool)
    matching = np.argsort(-bm25, kind="stable")[: min(np.count_nonzero(bm25), 5)]
    return {
        "meaning.known": ~np.isnan(pool.similarity) * 1.0,
        "meaning.cosine": cosine,
        "meaning.relative": relative,
        "meaning.rank": ranks(cosine),
        "meaning.centred": centred,
        "meaning.centred_rank": ranks(centred),
        # Mean cosine of the top 5 by BM25. If low, the embedder may not know the language or topic.
        "meaning.agreement": float(relative[matching].mean()) if len(matching) else -1.0,
        **found,
        "neighbours.before": at_ids(pool.ids, pool.ids - 1, both),
        "neighbours.after": at_ids(pool.ids, pool.ids + 1, both),
        "neighbours.centred_before": at_ids(pool.ids, pool.ids - 1, centred),
        "neighbours.centred_after": at_ids(pool.ids, pool.ids + 1, centred),
        "neighbours.paragraph_centred": blocks.mean(centred),
        "neighbours.paragraph_cosine": blocks.best(relative),
        "neighbours.paragraph_bm25": blocks.best(bm25),
        "neighbours.section": sections.best(both),
        "neighbours.section_terms": scaled(shares @ sections.best(held)),
        "source.cosine": sources.best(relative),
        "source.bm25": sources.best(bm25),
        "source.terms": in_source,
        "source.terms_relative": scaled(in_source),
        "source.best_there": both / np.maximum(sources.best(both), 1e-9),
        **_by_title(pool, captures, in_title),
        **_by_form(pool),
        **_by_cues(pool, cues),
    }


def _by_cues(pool: Pool, cues: Cues) -> Features:
    """Against the mean of the source, since its title's terms are in each of its facts."""
    own, above = (each - pool.sources.mean(each) for each in cues.scores(pool))
    return {
        "keywords.cue": own,
        "keywords.cue_above": above,
        "keywords.cues": own + above,
        "neighbours.cue_before": at_ids(pool.ids, pool.ids - 1, own),
        "neighbours.paragraph_cue": pool.blocks.mean(own + above),
    }


def _centred(pool: Pool) -> Scores:
    """The cosine after subtracting the candidates' mean vector, to remove their shared topic."""
    known = ~np.isnan(pool.similarity)
    if known.sum() < 3:
        return np.zeros(len(known))
    centre = pool.vectors[known].mean(axis=0)
    cosine = np.einsum("nd,d->n", unit(pool.vectors - centre), unit(pool.query_vector - centre))
    return np.asarray(np.where(known, cosine, 0), float)


def scaled(values: Scores) -> Scores:
    top = values.max(initial=0)
    return values / top if top > 0 else values


def ranks(values: Scores) -> Scores:
    """Minus the number of candidates with a higher value."""
    return np.asarray(np.sort(values).searchsorted(values, "right") - len(values), float)


@lru_cache(maxsize=4096)
def term_set(text: str | None) -> frozenset[str]:
    return frozenset(terms((text or "")[:300]))


def _by_keyword(pool: Pool, in_title: NDArray[np.bool_]) -> Features:
    keywords, rows, shares, held = pool.keywords, pool.rows, pool.shares, pool.held
    lengths = np.array([row.terms.count(" ") + 1 for row in rows])
    # BM25's length normalization, with a term frequency of 1 as is usual in a sentence.
    bm25 = scaled(shares @ held / (0.8 + 0.2 * lengths / lengths.mean()))
    nearby = shares @ _FADED.take(pool.distances, mode="clip")
    in_heading = _holding(pool, [row.heading for row in rows])
    innermost = [row.heading and row.heading.rpartition(" > ")[2] for row in rows]
    in_text = shares @ (held & ~in_heading & ~in_title)
    names = [*map(_name_of, rows)]
    in_name = _holding(pool, names)
    # A fact's terms are in the order of its words, so a phrase of the query is a substring.
    phrases = [" ".join(keywords.terms[at : at + 3]) for at in range(len(keywords.terms) - 2)]
    matching = np.flatnonzero(held.sum(axis=0) > 2).tolist()
    in_order = np.zeros(len(rows))
    in_order[matching] = [sum(map(rows[at].terms.__contains__, phrases)) for at in matching]
    return {
        "keywords.share": shares @ held,
        "keywords.bm25": bm25,
        "keywords.rank": ranks(bm25),
        "keywords.density": held.sum(axis=0) / lengths,
        "keywords.nearby": nearby,
        "keywords.nearby_relative": scaled(nearby),
        "keywords.text": in_text,
        "keywords.heading": shares @ in_heading,
        "keywords.own_heading": _holding(pool, innermost).sum(axis=0) / _term_counts(innermost),
        "keywords.name": shares @ in_name,
        "keywords.name_asked": in_name.sum(axis=0) / _term_counts(names),
        "keywords.phrases": in_order / max(len(phrases), 1),
    }


def _holding(pool: Pool, texts: list[str | None]) -> NDArray[np.bool_]:
    """For each term of the query and each text, whether the text has the term."""
    if not any(texts):
        return np.zeros((len(pool.keywords.terms), len(texts)), bool)
    numbers = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    asked = {term: at for at, term in enumerate(pool.keywords.terms)}
    found = np.zeros((len(asked), len(numbers)), bool)
    for text, at in numbers.items():
        for term in asked.keys() & term_set(text):
            found[asked[term], at] = True
    return found[:, [numbers[text] for text in texts]]


def _term_counts(texts: list[str | None]) -> Scores:
    return np.array([len(term_set(text)) or 1 if text else 1 for text in texts], float)


def _name_of(row: Occurrence) -> str | None:
    """What a definition is called, or a row's first cell."""
    if row.type == "code":
        signature = _SIGNATURE.search(row.text)
        return signature[0] if signature else None
    return row.cells()[0].value if row.layout and row.type != "line" else None


def _by_title(pool: Pool, found: list[Capture], in_title: NDArray[np.bool_]) -> Features:
    subjects = [capture.subject for capture in found]
    asked = _outermost(pool.asked, set(subjects))
    by_source = {
        "names.subject_asked": np.array([len(s) if s and s in asked else 0 for s in subjects]),
        "names.title_share": pool.shares @ in_title,
        "names.title_asked": _holding(pool, subjects).sum(axis=0) / _term_counts(subjects),
    }
    return {name: values[pool.sources.numbers] * 1.0 for name, values in by_source.items()}


def _outermost(names: Mentions, subjects: set[str | None]) -> set[str]:
    """The subjects among `names`, without "York" where it is part of "New York"."""
    known = {name: span for name, span in names.items() if name in subjects}
    return {
        name
        for name, (first, last) in known.items()
        if not any(a <= first and last <= b and b - a > last - first for a, b in known.values())
    }


def _by_form(pool: Pool) -> Features:
    rows, ids, sections = pool.rows, pool.ids, pool.sections
    looks = np.array([_looks(row.text) for row in rows], float)
    has_year, figures, names, is_ours, commas = looks.T
    positions = ids - (pool.capture_ids << POSITION_BITS)
    is_titled = np.array([capture.subject is not None for capture in pool.row_captures])
    is_headed = np.array([bool(row.heading) and row.type == "prose" for row in rows])
    sizes = np.array([row.block_size for row in rows])
    in_section = ids - ids[sections.starts][sections.numbers]
    return {
        "form.length": np.array([*map(_length, rows)], float),
        # A titled source's first sentences say who or what its subject is.
        "form.position": np.where(is_titled, np.minimum(positions, 6), 6.0),
        "form.place_in_source": np.where(
            is_headed, positions / pool.sources.best(positions + 1.0), -1
        ),
        "form.place_in_section": np.where(is_headed, in_section, -1.0),
        "form.place_in_paragraph": (ids - pool.block_ids).clip(0, 6) * 1.0,
        "form.paragraph_length": sizes.clip(0, 9) * 1.0,
        "form.is_code": np.array([row.type == "code" for row in rows], float),
        "form.is_row": np.array([row.type in ("row", "record") for row in rows], float),
        "form.date_wanted": np.where(bool(_ASKS_WHEN.search(pool.query)), has_year, 0),
        "form.number_wanted": np.where(bool(_ASKS_HOW_MUCH.search(pool.query)), figures, 0),
        "form.figures": figures,
        "form.names": names,
        "form.first_person": is_ours,
        "form.commas": commas,
    }


def _length(row: Occurrence) -> int:
    """In training, what is very short is a fragment. A note or a lone sentence is none."""
    size = len(row.text.encode())
    is_lone_sentence = row.block_size == 1 and not row.speaker and row.text.endswith((".", "。"))
    if row.origin == "note" or (row.type == "prose" and is_lone_sentence):
        return max(size, _SHORT_SENTENCE)
    return size


@lru_cache(maxsize=4096)
def _looks(text: str) -> tuple[int, ...]:
    figures, names = len(_FIGURE.findall(text)), len(_NAME_INSIDE.findall(text))
    has_year, is_ours = bool(figures and _YEAR.search(text)), bool(_FIRST_PERSON.search(text))
    return has_year, figures, names, is_ours, text.count(",")
