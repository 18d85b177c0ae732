"""A scripted extractor behind the real SDK. It shows what extraction costs, not how good it is."""

from __future__ import annotations

import json
import re

import httpx2
import openai

from semmem import ChatModel
from semmem.models.tokens import Tokenizer

_MOST_FACTS = 10  # as the prompt allows


def scripted_extractor(count: Tokenizer) -> ChatModel:
    """Gives the most facts that it may, each an evenly spaced sentence written out twice."""

    def answer(request: httpx2.Request) -> httpx2.Response:
        asked = json.loads(request.content)
        passage = asked["messages"][-1]["content"].partition("Passage:\n")[2]
        sentences = re.split(r"(?<=[.!?])\s+", passage)
        chosen = sentences[:: max(len(sentences) // _MOST_FACTS, 1)][:_MOST_FACTS]
        facts = [
            {
                "quote": s,
                "text": s,
                "kind": "fact",
                "importance": 0.5,
                "names": re.findall(r" ([A-Z]\w+)", s)[:3],
            }
            for s in chosen
        ]
        reply = json.dumps({"facts": facts}, ensure_ascii=False)
        usage = {
            "prompt_tokens": count(json.dumps(asked, ensure_ascii=False)),
            "completion_tokens": count(reply),
        }
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": reply},
        }
        return httpx2.Response(200, json={"choices": [choice], "usage": usage})

    transport = httpx2.Client(transport=httpx2.MockTransport(answer))
    return ChatModel(
        "openai:gpt-6-luna", client=openai.OpenAI(api_key="unused", http_client=transport)
    )
