"""Each framework's own agent loop, through its OpenAI client, to a scripted provider."""

import asyncio
import inspect
import json
import sys
from dataclasses import make_dataclass

import agents
import pydantic_ai
import pytest
from agents.tool_context import ToolContext
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from openai.types.responses import ResponseFunctionToolCall

from semmem import ConfigurationError, InputError, StoreError
from semmem.integrations.langchain import MemoryMiddleware
from semmem.integrations.openai_agents import offloading, with_memory
from semmem.integrations.pydantic_ai import MemoryCapability
from tests.provider import Provider
from tests.support import LIGHTHOUSE, survey

pytestmark = pytest.mark.extras

QUESTION = "When was the lighthouse first lit?"
PAGE = f"{survey('north')}\n\n{LIGHTHOUSE}"
MODEL = "gpt-6-luna"
PICTURE = "data:image/png;base64,AAAA"


@pytest.fixture
def provider(monkeypatch):
    agents.set_tracing_disabled(True)
    provider = Provider()
    with provider.serving() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield provider


def returning(result):
    def look_up(query: str):
        """Look something up."""
        return result

    return look_up


def in_langchain(memory, tool, awaited=False, **options):
    middleware = [MemoryMiddleware(memory, **options)]
    agent = create_agent(ChatOpenAI(model=MODEL), [tool], middleware=middleware)
    state = {"messages": [("user", QUESTION)]}
    state = asyncio.run(agent.ainvoke(state)) if awaited else agent.invoke(state)
    return state["messages"][-1].text


def in_async_langchain(memory, tool, **options):
    return in_langchain(memory, tool, awaited=True, **options)


def in_openai_agents(memory, tool, behaviour="run_llm_again", **options):
    tool = tool if isinstance(tool, agents.FunctionTool) else agents.function_tool(tool)
    agent = agents.Agent("researcher", model=MODEL, tools=[tool], tool_use_behavior=behaviour)
    return asyncio.run(
        agents.Runner.run(with_memory(agent, memory, **options), QUESTION)
    ).final_output


def in_pydantic_ai(memory, tool, **options):
    added = [MemoryCapability(memory, **options)]
    agent = pydantic_ai.Agent(f"openai:{MODEL}", tools=[tool], capabilities=added)
    return asyncio.run(agent.run(QUESTION)).output


each_framework = pytest.mark.parametrize(
    "run", [in_langchain, in_async_langchain, in_openai_agents, in_pydantic_ai]
)


def first_result(provider):
    return next(m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool")


@each_framework
def test_the_model_sees_a_digest_and_finds_the_rest(provider, memory, run):
    answer = run(memory, returning(PAGE))
    assert "[S1]" in answer and "first lit in 1871" in answer
    assert "stored as R1" in first_result(provider)
    assert memory.count_tokens(first_result(provider)) <= 500
    beyond_the_digest = json.dumps(provider.requests[-1]).count("cliff number")
    beyond_the_digest -= first_result(provider).count("cliff number")
    assert beyond_the_digest < 20
    assert memory.read("R1").text == PAGE
    assert memory.stats().sources == 1
    offered = {tool.get("function", tool)["name"] for tool in provider.requests[0]["tools"]}
    assert offered == {
        "look_up",
        *(f"memory_{name}" for name in ("remember", "search", "read", "query", "forget")),
    }


@each_framework
def test_search_results_become_a_source_each(provider, memory, run):
    results = [{"url": f"https://example.org/{n}", "content": survey(n, 8)} for n in range(3)]
    run(memory, returning(results))
    assert memory.read("https://example.org/2").text == survey(2, 8)


@each_framework
def test_a_short_or_skipped_result_is_left_as_it_is(provider, memory, run):
    run(memory, returning(PAGE), skip=["look_up"])
    assert (first_result(provider), memory.stats().facts) == (PAGE, 0)
    assert "1871" in run(memory, returning("The lighthouse was first lit in 1871."))
    assert first_result(provider) == "The lighthouse was first lit in 1871."


@each_framework
def test_what_cannot_be_stored_stays_in_the_prompt(provider, memory, run, caplog):
    nested = "[" * 500 + "]" * 500
    run(memory, returning(nested))
    assert first_result(provider) == nested
    assert "stays in the prompt" in caplog.text


@each_framework
def test_a_failing_store_ends_the_run(provider, memory, run):
    def look_up(query: str):
        """Look something up."""
        memory.close()
        return PAGE

    with pytest.raises((StoreError, agents.UserError), match="closed"):
        run(memory, look_up)


def in_langgraph(memory, tool):
    middleware = MemoryMiddleware(memory)
    node = ToolNode([tool, *middleware.tools], wrap_tool_call=middleware.wrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).set_entry_point("tools").compile()
    call = {"name": "look_up", "args": {"query": QUESTION}, "id": "1"}
    return graph.invoke({"messages": [AIMessage("", tool_calls=[call])]})["messages"][-1].content


def test_langgraph_offloads_from_commands_and_keeps_images(memory):
    command = Command(update={"messages": [ToolMessage(PAGE, tool_call_id="1")]})
    assert "stored as R1" in in_langgraph(memory, returning(command))
    image = {"type": "image_url", "image_url": {"url": PICTURE}}
    text, kept = in_langgraph(memory, returning([{"type": "text", "text": PAGE}, image]))
    assert "stored as R1" in text["text"] and kept == image


def test_pydantic_ai_keeps_images(provider, memory):
    image = pydantic_ai.BinaryContent(b"picture", media_type="image/png")
    in_pydantic_ai(memory, returning(pydantic_ai.ToolReturn([PAGE, image])))
    sent = json.dumps(provider.requests[1])
    assert "stored as R1" in sent and "cGljdHVyZQ==" in sent


def test_the_agents_sdk_keeps_a_result_with_an_image_whole(provider, memory):
    parts = [agents.ToolOutputText(text=PAGE), agents.ToolOutputImage(image_url=PICTURE)]
    in_openai_agents(memory, returning(parts))
    assert [part["type"] for part in first_result(provider)] == ["input_text", "input_image"]
    in_openai_agents(memory, returning(parts[:1]))
    assert "stored as R1" in first_result(provider)


@pytest.mark.parametrize(
    ("caller", "verdict"), [("program", "allow"), ("direct", "reject_content")]
)
def test_a_program_gets_the_result_itself(memory, caller, verdict):
    asked = {"call_id": "1", "name": "look_up", "arguments": "{}", "type": "function_call"}
    call = ResponseFunctionToolCall(**asked, caller={"type": caller, "caller_id": "p"})
    context = ToolContext.from_agent_context(agents.RunContextWrapper(None), "1", call)
    data = agents.ToolOutputGuardrailData(context, agents.Agent("researcher"), PAGE)
    assert asyncio.run(offloading(memory).run(data)).behavior["type"] == verdict


def test_a_result_that_goes_to_the_user_is_not_digested(provider, memory):
    direct = StructuredTool.from_function(returning(PAGE), return_direct=True)
    assert in_langchain(memory, direct) == PAGE
    assert in_openai_agents(memory, returning(PAGE), "stop_on_first_tool") == PAGE


def test_what_a_tools_own_guardrail_stops_is_not_stored(provider, memory):
    stop = agents.ToolOutputGuardrail(
        lambda _: agents.ToolGuardrailFunctionOutput.reject_content("No.")
    )
    tool = agents.function_tool(returning(PAGE), tool_output_guardrails=[stop])
    in_openai_agents(memory, tool)
    assert (first_result(provider), memory.stats().facts) == ("No.", 0)
    assert tool.tool_output_guardrails == [stop]


def test_the_agents_sdk_offloads_an_mcp_servers_results(provider, memory):
    script = (
        "from mcp.server import MCPServer; server = MCPServer('pages')\n"
        f"@server.tool()\ndef look_up(query: str): return {PAGE!r}\nserver.run()"
    )

    async def run():
        async with agents.mcp.MCPServerStdio(
            {"command": sys.executable, "args": ["-c", script]},
            client_session_timeout_seconds=120,
            tool_output_guardrails=[offloading(memory)],
        ) as server:
            agent = agents.Agent("researcher", model=MODEL, mcp_servers=[server])
            return await agents.Runner.run(with_memory(agent, memory), QUESTION)

    assert "first lit in 1871" in asyncio.run(run()).final_output
    assert memory.read("R1").text == PAGE


def test_a_missing_framework_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", None)
    monkeypatch.delitem(sys.modules, "semmem.integrations.openai_agents")
    with pytest.raises(ConfigurationError, match="'openai-agents' extra"):
        __import__("semmem.integrations.openai_agents")


def test_the_adapters_keep_their_arguments():
    def defaults(adapter):
        parameters = inspect.signature(adapter).parameters.values()
        return {each.name: each.default for each in parameters if each.kind == each.KEYWORD_ONLY}

    shared = {"digest_budget": 500, "skip": ()}
    assert defaults(offloading) == shared
    for adapter in (MemoryMiddleware, MemoryCapability, with_memory):
        assert defaults(adapter) == {"prefix": "memory_", "budget": 500, **shared}


@each_framework
def test_an_object_is_stored_as_its_text(provider, memory, run):
    assert "first lit in 1871" in run(memory, returning(make_dataclass("Page", ["body"])(PAGE)))
    assert LIGHTHOUSE in memory.read("R1").text


@each_framework
def test_a_models_bad_call_does_not_end_the_run(provider, memory, run):
    call = {"id": "0", "name": "memory_search", "input": {"query": {"q": "x"}}}
    provider.script["agent"] = [call, "Done."]
    assert run(memory, returning(PAGE)) == "Done."
    assert "query" in first_result(provider)


def test_langchain_documents_keep_their_sources(provider, memory):
    async def look_up(query: str):
        """Look something up."""
        return [Document(PAGE, metadata={"source": "coast.txt"})]

    assert "coast.txt" in in_async_langchain(memory, look_up)
    assert memory.read("coast.txt").text == PAGE


def test_mistakes_in_adding_an_adapter_are_refused(memory):
    with pytest.raises(InputError, match="names of tools"):
        MemoryMiddleware(memory, skip=[print])
    with pytest.raises(InputError, match="already has"):
        with_memory(with_memory(agents.Agent("researcher"), memory), memory)
