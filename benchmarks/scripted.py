"""Scripted models behind the real SDKs. They show what a call costs, not how good it is."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence

import anthropic
import httpx2
import openai

from semmem import ChatModel
from semmem.models.tokens import Tokenizer, resolve_tokenizer

_MOST_FACTS = 10  # as the prompt allows
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+")


def scripted_extractor(count: Tokenizer) -> ChatModel:
    """Gives the most facts that it may, each an evenly spaced sentence written out twice."""

    def extract(prompt: str) -> str:
        sentences = _SENTENCE_BREAK.split(prompt.partition("Passage:\n")[2])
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
        return json.dumps({"facts": facts}, ensure_ascii=False)

    return _cheap_model(extract, count)


def scripted_planner(count: Tokenizer, questions: Sequence[str]) -> ChatModel:
    """Plans a section for each question, and follows each up with the most queries that it may."""

    def plan(prompt: str) -> str:
        if prompt.startswith("Sources:"):
            return json.dumps({"sections": [{"question": q, "source": ""} for q in questions]})
        asked = prompt.partition("\n")[0].removeprefix("Question: ")
        return json.dumps({"queries": [f"{asked} {more}" for more in ("When?", "Who?", "Why?")]})

    return _cheap_model(plan, count)


def scripted_writer() -> ChatModel:
    """Copies its evidence, with citations, until it has the words that it was asked for."""
    count = resolve_tokenizer("claude")

    def answer(request: httpx2.Request) -> httpx2.Response:
        asked = json.loads(request.content)
        prompt = asked["messages"][-1]["content"]
        wanted, text = int(re.findall(r"(\d+) words", prompt)[-1]), ""
        for label, evidence in re.findall(r"^(\[S\d+\]).*\n((?:[>§].*\n)+)", prompt, re.M):
            for paragraph in re.findall(r"^> (.*)", evidence, re.M):
                for sentence in _SENTENCE_BREAK.split(paragraph.replace(" … ", " ")):
                    text += f"{sentence.rstrip('.')} {label}. " * (len(text.split()) < wanted)
        usage = {"input_tokens": count(asked["system"] + prompt), "output_tokens": count(text)}
        reply = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        return httpx2.Response(200, json=reply | {"usage": usage})

    transport = httpx2.Client(transport=httpx2.MockTransport(answer))
    client = anthropic.Anthropic(api_key="unused", http_client=transport)
    return ChatModel("anthropic:claude-sonnet-5-5", client=client)


def _cheap_model(reply_to: Callable[[str], str], count: Tokenizer) -> ChatModel:
    def answer(request: httpx2.Request) -> httpx2.Response:
        asked = json.loads(request.content)
        reply = reply_to(asked["messages"][-1]["content"])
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
