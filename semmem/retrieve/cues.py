"""Which words a kind of question wants: "baselines" is answered by "compare", under "Results"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from semmem.retrieve.keywords import Scores
from semmem.retrieve.pool import Pool
from semmem.text.terms import whole_terms

_INTERROGATIVE = re.compile(r"\b(?:how(?= m) \w+|how|wh(?:at|en|ere|ich|o|y))\b")


@dataclass(frozen=True, eq=False)
class Cues:
    # Terms of questions, terms of facts and headings, and the log-odds that each pair adds.
    asked: NDArray[np.str_]
    stated: NDArray[np.str_]
    weights: NDArray[np.float16]

    @cached_property
    def numbers(self) -> tuple[dict[str, int], list[str]]:
        return {term: at for at, term in enumerate(self.asked.tolist())}, self.stated.tolist()

    def scores(self, pool: Pool) -> tuple[Scores, Scores]:
        """For each candidate, the sum over its own terms, and that over its heading's."""
        score = _scorer(self, pool.query)
        own = [score(row.terms) for row in pool.rows]
        headings = (heading_terms(pool.rows[at].heading) for at in pool.sections.starts.tolist())
        above = [score(" ".join(each)) for each in headings]
        return np.array(own, float), np.array(above, float)[pool.sections.numbers]


@lru_cache(maxsize=8)
def _scorer(cues: Cues, query: str) -> Callable[[str], float]:
    """Sums a question's weights over spaced terms. Each round asks again for the same facts."""
    numbers, stated = cues.numbers
    known = [numbers[term] for term in asking_terms(query) if term in numbers]
    weight = dict(zip(stated, cues.weights[known].sum(0, float).tolist(), strict=True)).get
    return lru_cache(maxsize=4096)(lambda terms: sum(map(weight, terms.split(), repeat(0.0))))


def asking_terms(query: str) -> list[str]:
    """Every question has the empty term, for what any of them wants."""
    return [*dict.fromkeys(["", *_INTERROGATIVE.findall(query.lower()), *whole_terms(query)])]


@lru_cache(maxsize=4096)
def heading_terms(heading: str | None) -> tuple[str, ...]:
    return tuple(f"#{term}" for term in whole_terms((heading or "")[:300]))
