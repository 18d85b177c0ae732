"""One tool round in each API's format."""

from __future__ import annotations

import json
from typing import Any

FORMATS = ("chat", "responses", "anthropic")


def tool_round(api: str, number: int, query: str, result: str) -> list[dict[str, Any]]:
    id_, arguments = f"call_{number}", {"query": query}
    call = {"name": "web", "arguments": json.dumps(arguments)}
    if api == "chat":
        return [
            {
                "role": "assistant",
                "tool_calls": [{"id": id_, "type": "function", "function": call}],
            },
            {"role": "tool", "tool_call_id": id_, "content": result},
        ]
    if api == "responses":
        return [
            {"type": "function_call", "call_id": id_, **call},
            {"type": "function_call_output", "call_id": id_, "output": result},
        ]
    return [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": id_, "name": "web", "input": arguments}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": id_, "content": result}],
        },
    ]
