import json

import anthropic
import openai
import pytest

from tests.api_rules import check_anthropic
from tests.histories import tool_round
from tests.provider import Provider
from tests.support import survey

pytestmark = pytest.mark.extras


def test_openai_objects_pass_through_and_the_sdk_sends_the_result(memory):
    call, result = tool_round("chat", {"c": survey("auk")})
    history = [
        {"role": "user", "content": "Count."},
        openai.types.chat.ChatCompletionMessage(**call),
        result,
    ]
    purged = memory.purge(history, keep=0)
    assert purged[1] is history[1]
    provider = Provider()
    provider.client("openai").chat.completions.create(model="m", messages=purged, max_tokens=9)
    assert "stored as R1" in provider.requests[0]["messages"][2]["content"]
    assert memory.search("auk")[0].source == "web(about c)"


def test_responses_objects_fold_with_their_outputs(memory):
    reasoning, call, output = tool_round("responses", {"c": survey("auk")}, thinking=True)
    types = openai.types.responses
    history = [{"role": "user", "content": "Count."}]
    history += [
        types.ResponseReasoningItem(**reasoning),
        types.ResponseFunctionToolCall(**call),
        output,
    ]
    assert [message["role"] for message in memory.purge(history, keep=0, budget=110)] == [
        "user",
        "user",
    ]


def test_anthropic_blocks_lose_their_thinking_after_an_edit(memory):
    plain = [{"role": "user", "content": "Count."}]
    for name in "ab":
        plain += tool_round("anthropic", {name: survey(name)}, thinking=True)
    plain.append({"role": "user", "content": "And the total?"})
    kinds = {"thinking": anthropic.types.ThinkingBlock, "tool_use": anthropic.types.ToolUseBlock}
    history = [
        m | {"content": [kinds[b["type"]](**b) for b in m["content"]]}
        if m["role"] == "assistant"
        else m
        for m in plain
    ]
    provider = Provider()
    provider.client("anthropic").messages.create(
        model="m", messages=memory.purge(history), max_tokens=9
    )
    sent = provider.requests[0]["messages"]
    check_anthropic(sent, plain)
    assert json.dumps(sent).count("signature") == 1
    assert len(history[3]["content"]) == 2
