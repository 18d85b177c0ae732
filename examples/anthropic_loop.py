"""A plain Messages loop. Results shrink before they are first sent, so the cache stays valid."""

from pydoc_data.topics import topics
from typing import Any

from anthropic import Anthropic

from semmem import AgentMemory

MODEL = "claude-sonnet-5-5"
memory = AgentMemory("agent.mem", tokenizer=MODEL)
memory_tools = memory.tools()


@memory.offloaded(budget=250)
def open_page(title: str) -> str:
    """Stands in for fetching a page: the reference topics whose names are in the title."""
    return "\n\n".join(topics.get(word, "") for word in title.lower().split()) or "No such page."


schema = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
own_tool = {"name": "open_page", "description": f"Open one of: {[*topics]}", "input_schema": schema}
tools: list[Any] = [own_tool, *memory_tools.schemas("anthropic")]
messages: list[Any] = [{"role": "user", "content": "When does try run its finally clause?"}]


def run(call: Any) -> dict[str, str]:
    is_ours = call.name in memory_tools
    result = memory_tools.call(call.name, call.input) if is_ours else open_page(**call.input)
    return {"type": "tool_result", "tool_use_id": call.id, "content": result}


with memory:
    client = Anthropic()
    for _ in range(10):
        reply = client.messages.create(
            model=MODEL,
            max_tokens=4_000,
            messages=messages,
            tools=tools,
            cache_control={"type": "ephemeral"},
        )
        messages.append({"role": "assistant", "content": reply.content})
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            print("".join(block.text for block in reply.content if block.type == "text"))
            break
        messages.append({"role": "user", "content": [run(call) for call in calls]})
