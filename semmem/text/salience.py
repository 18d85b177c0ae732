"""How informative a sentence of a conversation is, for summaries that quote the best."""

import re
from itertools import islice

from semmem.text.kinds import role_of, stated_kind
from semmem.text.sentences import sentence_spans
from semmem.text.terms import whole_terms

_SPECIFIC = re.compile(r"\d+|(?<=\w )[A-Z][a-z]+")
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")
_SENTENCES_CONSIDERED = 40


def salient_span(role: str, content: str) -> tuple[int, int, float]:
    """The best sentence's start, end and score. Tool results are left out of summaries."""
    if role == "tool":
        return 0, 0, 0.0
    spans = (
        (line.start() + start, line.start() + end)
        for line in re.finditer(r".+", content)
        for start, end in sentence_spans(line[0])
    )
    scored = [
        (start, end, salience(role, content[start:end]))
        for start, end in islice(spans, _SENTENCES_CONSIDERED)
    ]
    return max(scored, key=lambda span: span[2], default=(0, 0, 0.0))


def salience(role: str, sentence: str) -> float:
    substance = min(len(whole_terms(sentence)), 8) / 8
    specific = min(len(_SPECIFIC.findall(sentence)), 2) / 2
    personal = role != "assistant" and _PERSONAL.search(sentence) is not None
    score = substance + specific + personal
    if stated_kind(sentence, role_of(role)) != "fact":
        score += 2
    return score / 2 if sentence.endswith("?") else score
