"""OpenAI's Chat Completions: calls are in `tool_calls`, and each result is a "tool" message."""

from typing import Any

from semmem.context.formats.message import Call, Message, Result, read_call, read_result

_TOOL_ROLES = ("tool", "function")


class ChatMessage(Message):
    @staticmethod
    def recognises(data: dict[str, Any]) -> bool:
        return data["role"] in _TOOL_ROLES or any(map(data.get, ("tool_calls", "function_call")))

    def read_calls(self) -> list[Call]:
        listed = self.data.get("tool_calls")
        calls = [
            read_call(call.get("id"), call.get("function") or call.get("custom"))
            for call in (listed if isinstance(listed, list) else [])
            if isinstance(call, dict)
        ]
        legacy = self.data.get("function_call")
        return [*calls, read_call("", legacy)] if legacy else calls

    def read_results(self) -> list[Result]:
        if self.data["role"] not in _TOOL_ROLES:
            return []
        return [read_result(self.data.get("tool_call_id", ""), None, self.data.get("content"))]
