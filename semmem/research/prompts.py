"""What a run asks its models, and how it reads their replies."""

from collections.abc import Collection, Sequence

from semmem import checks, present
from semmem.models.chat import (
    SHORT_REPLY_TOKENS,
    Prompt,
    Reply,
    instructions,
    strict_object,
)
from semmem.models.replies import UnusableReplyError, listed
from semmem.records import SourceInfo
from semmem.research.outline import Part, name_of
from semmem.research.plan import Plan
from semmem.runtime.billing import priced

# Fractions of the full answer and evidence size, tried in turn until one fits the cost cap.
SHARES = (1, 0.5, 0.25)

MOST_TITLES = 40

# The output limit, with room for labels and for thinking.
_TOKENS_PER_WORD = 4
_MOST_RESERVED = 0.8
_QUERIES_PER_ROUND = 3
_BYTES_PER_TOKEN = 6
_PLAN_SCHEMA = strict_object(queries={"type": "array", "items": {"type": "string"}})
_SECTION_SCHEMA = strict_object(question={"type": "string"}, source={"type": "string"})
_OUTLINE_SCHEMA = strict_object(sections={"type": "array", "items": _SECTION_SCHEMA})


def planning_prompt(question: str, earlier: Sequence[str], evidence: str) -> Prompt:
    asked = "\n".join(f"- {query}" for query in earlier)
    text = f"Question: {question}\n\nEarlier queries:\n{asked}\n\nEvidence so far:\n{evidence}"
    return Prompt(instructions("plan"), text, SHORT_REPLY_TOKENS, _PLAN_SCHEMA)


def parse_queries(reply: Reply) -> list[str]:
    texts = (item for item in listed(reply.text, "queries") if isinstance(item, str))
    return [*dict.fromkeys(filter(None, map(_as_query, texts)))][:_QUERIES_PER_ROUND]


def outline_prompt(
    question: str, sources: Sequence[SourceInfo], evidence: str, most: int
) -> Prompt:
    titles = (str(present.Source(s.label, name_of(s)[:100])) for s in sources[:MOST_TITLES])
    parts = ("Sources:", *titles, "", "Some evidence:", evidence, "", f"Question: {question}")
    text = "\n".join((*parts, "", f"Plan at most {most} sections."))
    return Prompt(instructions("outline"), text, SHORT_REPLY_TOKENS, _OUTLINE_SCHEMA)


def parse_parts(reply: Reply, labels: Collection[str]) -> list[Part]:
    parts: dict[str, Part] = {}
    for item in listed(reply.text, "sections", "question"):
        fields = item if isinstance(item, dict) else {"question": item}
        if isinstance(text := fields.get("question"), str) and (question := _as_query(text)):
            label = "{}{}".format(*present.numbered(str(fields.get("source"))))
            part = Part(question, [question], label if label in labels else None)
            parts.setdefault(f"{question.casefold()} {part.source}", part)
    return [*parts.values()]


def answer_prompt(question: str, heading: str | None, evidence: str, words: int) -> Prompt:
    """`heading` is given for one section of several."""
    task = f"Use at most {words} words."
    if heading:
        task = f"Write only the section on this, with no heading: {present.one_line(heading)}\n\n"
        task += f"Use about {words} words, or fewer if the evidence is thin."
    text = f"Evidence:\n{evidence}\n\nQuestion: {question}\n\n{task}"
    return Prompt(instructions("synthesize"), text, _TOKENS_PER_WORD * words)


def parse_answer(reply: Reply) -> Reply:
    if not reply.text.strip():
        raise UnusableReplyError("its reply is empty")
    return reply


def reserve_for_writing(plan: Plan, question: str) -> float:
    """The worst cost of the longest sections that the cap allows, leaving some for planning."""
    if not plan.model or plan.max_cost is None:
        return 0
    for share in SHARES:
        stand_in = " " * int(min(plan.section_budget, 10**6) * share * _BYTES_PER_TOKEN)
        prompt = answer_prompt(question, None, stand_in, int(plan.allowance.words * share))
        worst = priced(plan.model.name, plan.model.call(prompt).worst_cost())
        if worst <= plan.max_cost:
            return max(worst, min(worst * plan.allowance.sections, _MOST_RESERVED * plan.max_cost))
    return plan.max_cost


def _as_query(text: str) -> str:
    return checks.storable(" ".join(text.split())[:300])
