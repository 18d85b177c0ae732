"""Anthropic's Messages: calls, results and signed thinking are blocks in a message's content."""

from typing import Any, Self

from semmem.context.formats.message import (
    Call,
    Message,
    Result,
    read_call,
    read_result,
    stored_form,
)

_THINKING = ("thinking", "redacted_thinking")


class AnthropicMessage(Message):
    foldable_blocks = (*Message.foldable_blocks, *_THINKING, "tool_use", "_tool_result")

    def __init__(self, original: Any, data: dict[str, Any]) -> None:
        super().__init__(original, data)
        self.has_thinking = any(part.get("type") in _THINKING for part in self.blocks())

    @staticmethod
    def recognises(data: dict[str, Any]) -> bool:
        return isinstance(data.get("content"), list)

    def read_calls(self) -> list[Call]:
        return [read_call(p.get("id"), p) for p in self.blocks() if p.get("type") == "tool_use"]

    def read_results(self) -> list[Result]:
        return [
            read_result(part.get("tool_use_id"), at, part.get("content"))
            for at, part in enumerate([] if self.is_models() else self.data["content"])
            if isinstance(part, dict) and part.get("type") == "tool_result"
        ]

    def server_results(self) -> list[tuple[str, Any]]:
        return [
            (str(part["type"]).removesuffix("_tool_result"), _readable(part.get("content")))
            for part in filter(_is_server_result, self.blocks())
        ]

    def update_waiting(self, waiting: set[str]) -> None:
        super().update_waiting(waiting)
        for part in self.blocks():
            if part.get("type") in ("server_tool_use", "mcp_tool_use"):
                waiting.add(str(part.get("id")))
            elif _is_server_result(part):
                waiting.discard(str(part.get("tool_use_id")))
            elif part.get("status") == "running":
                waiting.add(str(part.get("tool_use_id")))

    def without_results(self) -> Self | None:
        gone = {result.block for result in self.results}
        return self._with([part for at, part in enumerate(self.data["content"]) if at not in gone])

    def after_an_edit(self, *, searches_gone: bool) -> Self | None:
        """Drop thinking, whose signature covers the old history, and citations of lost searches."""
        blocks = self.blocks() if self.author == "model" else []
        kept = [part for part in blocks if part.get("type") not in _THINKING]
        if searches_gone and not any(map(_is_server_result, blocks)):
            kept = [{k: v for k, v in part.items() if k != "citations" or not v} for part in kept]
        return self if kept == blocks else self._with(kept)

    def _with(self, content: list[Any]) -> Self | None:
        data = {**self.data, "content": content}
        return type(self)(data, data) if content else None


def _is_server_result(part: dict[str, Any]) -> bool:
    return str(part.get("type")).endswith("_tool_result")


def _readable(content: Any) -> Any:
    """A server-side result as data that the JSON reader understands."""
    parts = content if isinstance(content, list) else [content]
    fetched = [part for part in parts if isinstance(part, dict) and part.get("url")]
    if fetched:
        return [{**part, "content": stored_form(part.get("content"))} for part in fetched]
    return [stored_form(part) or part for part in parts]
