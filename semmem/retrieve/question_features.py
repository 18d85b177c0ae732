"""The features of a question as a whole: how well the memory matches it, and how clearly."""

import math
from itertools import compress

import numpy as np

from semmem.retrieve.features import Features
from semmem.retrieve.keywords import SAME_CAPTURE, Scores
from semmem.retrieve.pool import Pool
from semmem.text.terms import whole_terms


def question_features(pool: Pool, own: Features, chances: Scores, order: list[int]) -> Features:
    keywords, best = pool.keywords, order[0]
    found = keywords.weights.sum() / max(keywords.total, 1e-9)
    capitalised = " ".join(word for word in pool.query.split() if word[:1].isupper())
    names = whole_terms(capitalised)
    near_best = set(compress(keywords.terms, pool.distances[:, best] < SAME_CAPTURE))

    def top(name: str) -> float:
        return float(np.max(own[name]))

    def of_best(name: str) -> float:
        return float(np.asarray(own[name])[best])

    rarity = keywords.weights.sum() / math.log(pool.facts + 2)
    return {
        "meaning.known": top("meaning.known"),
        "meaning.best": top("meaning.cosine"),
        "meaning.of_best": of_best("meaning.cosine"),
        "meaning.agreement": top("meaning.agreement"),
        "keywords.found": found,
        "keywords.share": top("keywords.share") * found,
        "keywords.nearby": top("keywords.nearby") * found,
        "keywords.weight": top("keywords.nearby") * rarity,
        "keywords.of_best": of_best("keywords.share"),
        "keywords.near_best": of_best("keywords.nearby"),
        "keywords.phrases": top("keywords.phrases"),
        "source.terms": top("source.terms") * found,
        "names.subject_asked": top("names.subject_asked"),
        "names.title_share": top("names.title_share") * found,
        "names.unknown": -sum(term not in keywords.terms for term in names),
        "names.elsewhere": -sum(term not in near_best for term in names),
        "form.facts": pool.facts,
        "form.chance": float(chances[best]),
        "form.cues": of_best("keywords.cues"),
        "form.headed": min(of_best("form.place_in_section"), 0),
        "form.others": float(chances[order[1:]].sum()),
        "form.elsewhere": float(chances[pool.capture_ids != pool.capture_ids[best]].sum()),
        "form.terms": len(keywords.terms),
    }
