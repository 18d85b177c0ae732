"""A plain Chat Completions loop whose tool results never pile up in the prompt."""

import json
from pydoc_data.topics import topics
from typing import Any

from openai import OpenAI

from semmem import AgentMemory

memory = AgentMemory("agent.mem")
memory_tools = memory.tools()


@memory.offloaded
def look_up(query: str) -> str:
    """Stands in for a web search: the three reference pages that mention the query most."""
    words = query.lower().split()
    return "\n\n".join(
        sorted({*topics.values()}, key=lambda page: -sum(map(page.count, words)))[:3]
    )


parameters = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
own_tool = {
    "name": "look_up",
    "description": "Look in the Python reference.",
    "parameters": parameters,
}
tools: list[Any] = [{"type": "function", "function": own_tool}, *memory_tools.schemas("openai")]
messages: list[Any] = [{"role": "user", "content": "When is a finally clause executed?"}]

with memory:
    client = OpenAI()
    for _ in range(10):
        messages = memory.purge(messages, budget=8_000)
        response = client.chat.completions.create(
            model="gpt-6-luna", reasoning_effort="none", messages=messages, tools=tools
        )
        reply: Any = response.choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            print(reply.content)
            break
        for call in reply.tool_calls:
            if call.function.name in memory_tools:
                result = memory_tools.call(call.function.name, call.function.arguments)
            else:
                result = look_up(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
