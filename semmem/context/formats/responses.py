"""OpenAI's Responses: each call, result and piece of reasoning is an item with no role."""

from typing import Any

from semmem.context.formats.message import Call, Message, Result, read_call, read_result

_OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output")
_MODEL_ITEMS = ("_call", "reasoning", "program", "mcp_approval_request")
# For each type of provider-run tool call, the field that holds its result.
_SERVER_OUTPUTS = {
    "mcp_call": "output",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
}


class ResponsesItem(Message):
    @staticmethod
    def recognises(data: dict[str, Any]) -> bool:
        return data.get("role") is None

    @property
    def _type(self) -> str:
        return str(self.data.get("type"))

    def is_models(self) -> bool:
        return self._type.endswith(_MODEL_ITEMS)

    def read_calls(self) -> list[Call]:
        return [read_call(self.data["call_id"], self.data)] if "call_id" in self.data else []

    def read_results(self) -> list[Result]:
        if not self._type.endswith("_output"):
            return []
        output = self.data.get("output") if self._type in _OUTPUT_ITEMS else [self.data]
        return [read_result(self.data.get("call_id", self.data.get("id")), None, output)]

    def server_results(self) -> list[tuple[str, Any]]:
        output = self._type in _SERVER_OUTPUTS and self.data.get(_SERVER_OUTPUTS[self._type])
        name = str(self.data.get("name") or self._type.removesuffix("_call"))
        return [(name, output)] if output else []

    @property
    def can_fold(self) -> bool:
        # Keep an approved call: an approval without its call makes the provider run it again.
        if self._type == "image_generation_call" or self.data.get("approval_request_id"):
            return False
        return self._type.endswith(("_call", "_output", "reasoning"))
