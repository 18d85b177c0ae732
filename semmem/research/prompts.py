"""What a run asks its models, and how it reads their replies."""

from collections.abc import Sequence

from semmem import checks
from semmem.models.chat import (
    SHORT_REPLY_TOKENS,
    ChatModel,
    Prompt,
    Reply,
    instructions,
    strict_object,
)
from semmem.models.replies import UnusableReplyError, listed
from semmem.runtime.billing import priced

# Fractions of the full answer and evidence size, tried in turn until one fits the cost cap.
SHARES = (1, 0.5, 0.25)

_ANSWER_TOKENS = 1_500
_QUERIES_PER_ROUND = 3
_BYTES_PER_TOKEN = 6
_PLAN_SCHEMA = strict_object(queries={"type": "array", "items": {"type": "string"}})


def planning_prompt(question: str, earlier: Sequence[str], evidence: str) -> Prompt:
    asked = "\n".join(f"- {query}" for query in earlier)
    text = f"Question: {question}\n\nEarlier queries:\n{asked}\n\nEvidence so far:\n{evidence}"
    return Prompt(instructions("plan"), text, SHORT_REPLY_TOKENS, _PLAN_SCHEMA)


def parse_queries(reply: Reply) -> list[str]:
    texts = (item for item in listed(reply.text, "queries") if isinstance(item, str))
    queries = (checks.storable(" ".join(text.split())[:300]) for text in texts)
    return [*dict.fromkeys(filter(None, queries))][:_QUERIES_PER_ROUND]


def answer_prompt(question: str, evidence: str, share: float = 1) -> Prompt:
    tokens = int(_ANSWER_TOKENS * share)
    text = f"Evidence:\n{evidence}\n\nQuestion: {question}\n\nUse at most {tokens // 4} words."
    return Prompt(instructions("synthesize"), text, tokens)


def parse_answer(reply: Reply) -> Reply:
    if not reply.text.strip():
        raise UnusableReplyError("its reply is empty")
    return reply


def reserve_for_answer(model: ChatModel, question: str, budget: int, cap: float) -> float:
    """The worst-case cost of the longest answer that `cap` can pay for."""
    for share in SHARES:
        stand_in = " " * int(min(budget, 10**6) * share * _BYTES_PER_TOKEN)
        worst = priced(
            model.name, model.call(answer_prompt(question, stand_in, share)).worst_cost()
        )
        if worst <= cap:
            return worst
    return cap
