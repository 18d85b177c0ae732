"""What each provider's API demands of a history, written without any of semmem's code."""

from itertools import pairwise

THINKING = ("thinking", "redacted_thinking")


def blocks(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def check_chat(messages, _original):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
            assert isinstance(message["content"], str) or all(
                p["type"] == "text" for p in blocks(message)
            )
        else:
            assert not waiting, "a call lost its result"
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    assert not waiting


def check_responses(items, original):
    calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
    outputs = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    assert sorted(calls) == sorted(outputs)
    for item, following in pairwise(original):
        if item.get("type") == "reasoning" and (item in items or following in items):
            assert items[items.index(item) + 1] == following, "reasoning was parted from its item"
    for item in original:
        if item.get("type") in ("compaction", "mcp_approval_request", "image_generation_call"):
            assert item in items, "an item that cannot be made again was dropped"
        if item.get("caller") and not any(each.get("type") == "program_output" for each in items):
            assert item in items, "a running program lost a result"
    for item in items:
        if isinstance(item.get("output"), list):
            assert all(part["type"].startswith("input_") for part in item["output"])


def check_anthropic(messages, original):
    assert messages[0]["role"] == "user" or messages[0] == original[0]
    for message, following in pairwise(messages):
        assert following["role"] != "system" or message["role"] == "user", "a misplaced system"
        assert message["role"] != "system" or following["role"] == "assistant", "a misplaced system"
    for part in (part for message in original for part in blocks(message)):
        assert part["type"] != "compaction" or any(part in blocks(each) for each in messages)
    assert messages[-1]["role"] != "assistant" or original[-1]["role"] == "assistant"
    waiting, served, answered = [], [], []
    for position, message in enumerate(messages):
        assert message["content"], "an empty message"
        parts = blocks(message)
        results = [part for part in parts if part["type"] == "tool_result"]
        assert parts[: len(results)] == results, "results must come first"
        assert sorted(part["tool_use_id"] for part in results) == sorted(waiting)
        waiting = [part["id"] for part in parts if part["type"] == "tool_use"]
        for part in parts:
            assert part["type"] != "text" or part["text"]
            assert not part.get("is_error") or part["content"]
            if part["type"] in THINKING:
                assert messages[:position] == original[:position], "thinking after an edit"
            if part["type"] in ("server_tool_use", "mcp_tool_use"):
                served.append(part["id"])
            elif part["type"].endswith("_tool_result"):
                assert any(part in blocks(each) for each in original), "a server result was altered"
                answered.append(part["tool_use_id"])
    assert not waiting
    assert set(answered) <= set(served)
    everything = {part.get("tool_use_id") for each in original for part in blocks(each)}
    assert set(served) & everything <= set(answered), "a server call lost its result"


def persons_words(messages):
    """System prompts and what the user wrote, in order."""
    said = []
    for message in messages:
        if message.get("role") in ("system", "developer", "user"):
            parts = blocks(message) or [message["content"]]
            said += [p for p in parts if isinstance(p, str) or p["type"] != "tool_result"]
    return [part for part in said if not str(part).startswith("[semmem: research log")]


CHECKERS = {"chat": check_chat, "responses": check_responses, "anthropic": check_anthropic}
