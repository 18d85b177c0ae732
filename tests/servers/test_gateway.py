import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from functools import wraps

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.shared.subscriptions import ResourceUpdated, ToolsListChanged

from semmem import StoreError
from semmem.context import repeating
from semmem.context.interception import Budgets
from semmem.servers.gateway import server as gateway
from semmem.servers.gateway.config import Entry
from semmem.servers.mcp import OwnTools
from tests.servers import wrapped
from tests.support import ConstantEmbedder, free_port, running

pytestmark = pytest.mark.extras

# "auto" speaks protocol 2026-07-28, and "legacy" the handshake that came before it.
both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


def run(test):
    @wraps(test)
    def until_done(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 120))

    return until_done


def local(name):
    return Entry(name=name, command=sys.executable, args=[wrapped.__file__], env={"NAME": name})


@pytest.fixture
def embedder():
    return ConstantEmbedder()


@pytest.fixture
def connect(memory, monkeypatch):
    """A client of a gateway in this process, around servers in their own."""
    monkeypatch.setattr(gateway, "_HANDSHAKE_SECONDS", 60)

    @asynccontextmanager
    async def connected(*entries, budgets=None, timeout=60, **options):
        own, budgets = OwnTools(memory, 500, None), budgets or Budgets(500)
        server = gateway.Gateway(memory, own, entries or [local("one")], budgets, timeout)
        async with Client(server, cache=None, **options) as client:
            yield client

    return connected


async def text(client, name, **arguments):
    return "\n".join(block.text for block in (await client.call_tool(name, arguments)).content)


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def until(condition):
    while not condition():
        await anyio.sleep(0.02)


@both_eras
@run
async def test_a_large_result_is_digested_and_the_rest_pass_unchanged(connect, memory, mode):
    async with connect(mode=mode) as client, Client(wrapped.server) as direct:
        for name, arguments in (
            ("flock", {"count": 2}),
            ("flock", {"count": 60}),
            ("photograph", {"caption": False}),
        ):
            ours, theirs = [await each.call_tool(name, arguments) for each in (client, direct)]
            for field in ("content", "structured_content", "is_error"):
                assert getattr(ours, field) == getattr(theirs, field)
        assert memory.stats().sources == 0

        result = await client.call_tool("survey", {})
        digest = result.content[0].text
        assert memory.count_tokens(digest) <= 500
        assert result.structured_content == {"result": digest}
        assert memory.read("R1", raw=True).text == wrapped.LONG
        assert "350 nesting" in await text(client, "search", query="Cliff 250 ", exact=True)

        image, caption = (await client.call_tool("photograph", {"caption": True})).content
        assert (image.data, "stored as R2" in caption.text) == (wrapped.PIXELS, True)
        assert "one: Ask one about birds." in client.instructions

        failed = await client.call_tool("fail", {})
        assert failed.is_error and "stored as R3" in failed.content[0].text
        assert await text(client, "one_search", query="[S1] x") == "one found ⟦S1] x"


@both_eras
@run
async def test_structured_results_fit_the_offered_schemas_and_are_stored(connect, memory, mode):
    """The client checks each result against its tool's output schema."""
    async with connect(mode=mode) as client:
        assert (await client.call_tool("flock", {"count": 1})).structured_content["count"] == 1
        for name, arguments in (("flock", {"count": 200}), ("ringed", {}), ("summarised", {})):
            result = await client.call_tool(name, arguments)
            assert memory.count_tokens(json.dumps(result.structured_content)) < 700
            (handle,) = re.findall(r"stored as (R\d+)", result.content[-1].text)
            assert "487" in await text(client, "read", source=handle, rows="ring=N-4187")
        assert result.content[0].text == "Found 200 birds."
        with pytest.raises(RuntimeError, match="Invalid structured content"):
            wrong = {"count": 1, "birds": [{"ring": 7}]}
            result = types.CallToolResult(content=[], structured_content=wrong)
            await client.session.validate_tool_result("flock", result)


@run
async def test_a_tool_is_exempt_or_has_its_own_budget(connect, memory):
    async with connect(budgets=Budgets(500, ["fl*"], {"one_survey": 80})) as client:
        assert memory.count_tokens(await text(client, "survey")) <= 80
        whole = await client.call_tool("flock", {"count": 200})
        assert len(whole.structured_content["birds"]) == 200
        schemas = {tool.name: tool.output_schema for tool in (await client.list_tools()).tools}
        assert schemas["flock"]["required"] == ["count", "birds"]


@pytest.mark.parametrize("error", [StoreError("The disk is full."), MemoryError("No room.")])
@run
async def test_if_storing_fails_the_result_passes_whole(connect, monkeypatch, caplog, error):
    def refuse(*_, **__):
        raise error

    monkeypatch.setattr(repeating, "write", refuse)
    async with connect() as client:
        assert await text(client, "survey") == wrapped.LONG
    assert str(error) in caplog.text


@both_eras
@run
async def test_names_that_clash_are_told_apart(connect, mode):
    async with connect(local("one"), local("two 2"), mode=mode) as client:
        offered = await names(client)
        assert len(set(offered)) == len(offered)
        assert {"search", "one_search", "two_2_search", "one_survey"} <= set(offered)
        assert await text(client, "two_2_search", query="terns") == "two 2 found terns"
        prompt = await client.get_prompt("two_2_greet", {"name": "Ada"})
        assert prompt.messages[0].content.text == "two 2 greets Ada"
        uris = [each.uri for each in (await client.list_resources()).resources]
        assert uris == ["one+notes://today", "two2+notes://today"]
        (note,) = (await client.read_resource(uris[1])).contents
        assert (note.uri, note.text) == (uris[1], "two 2 saw a gannet")
        _, template = (await client.list_resource_templates()).resource_templates
        found = await client.read_resource(template.uri_template.format(name="auk"))
        assert found.contents[0].text == "two 2 knows the auk"
        for unknown in (client.call_tool("survey"), client.read_resource("nothing://here")):
            with pytest.raises(MCPError):
                await unknown


@both_eras
@run
async def test_progress_and_cancellation_pass_through(connect, tmp_path, mode):
    heard, mark = [], tmp_path / "cancelled"

    async def hear(*progress):
        heard.append(progress)

    async with connect(mode=mode) as client:
        await client.call_tool("steps", {"count": 2, "seconds": 0.05}, progress_callback=hear)
        await until(lambda: heard)
        assert heard[0] == (1, 2, "step 1")
        heard.clear()
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "hang", {"mark": str(mark)}, None, hear)
            await until(lambda: (0, None, None) in heard)
            assert not mark.exists()
            calls.cancel_scope.cancel()
        await until(mark.exists)


@run
async def test_a_server_that_dies_hangs_or_never_starts_fails_alone(connect, tmp_path, caplog):
    absent = Entry(name="absent", command="no-such-program")
    away = Entry(name="away", url=f"http://127.0.0.1:{free_port()}/mcp")
    async with connect(local("one"), local("two"), absent, away) as client:
        assert "'absent' failed" in caplog.text and "'away' failed" in caplog.text
        died = await client.call_tool("one_die")
        assert (died.is_error, "'one' stopped" in died.content[0].text) == (True, True)
        assert await text(client, "two_search", query="x") == "two found x"
        assert await text(client, "one_search", query="x") == "one found x"

        client.server._upstreams[0]._timeout = 2
        async with anyio.create_task_group() as calls:
            hung = asyncio.ensure_future(text(client, "one_hang", mark=str(tmp_path / "mark")))
            calls.start_soon(until, (tmp_path / "mark").exists)
            assert await text(client, "two_search", query="y") == "two found y"
            assert "'one' was silent for 2 seconds" in await hung
        assert await text(client, "one_steps", count=15, seconds=0.2) == "done"


@run
async def test_a_server_that_is_slow_to_start_joins_later(connect, monkeypatch, tmp_path):
    monkeypatch.setattr(gateway, "_HANDSHAKE_SECONDS", 0)
    monkeypatch.setattr(gateway, "_FIRST_LIST_SECONDS", 0)
    script = 'while [ ! -e "$0" ]; do sleep 0.05; done; exec "$@"'
    args = ["-c", script, str(tmp_path / "go"), sys.executable, wrapped.__file__]
    async with (
        connect(Entry(name="slow", command="sh", args=args)) as client,
        client.listen(tools_list_changed=True) as events,
    ):
        assert await names(client) == ["remember", "search", "read", "query", "forget", "ingest"]
        (tmp_path / "go").touch()
        assert await anext(events) == ToolsListChanged()
        assert "survey" in await names(client)


@run
async def test_changes_reach_a_client_that_listens(connect):
    wanted = {"tools_list_changed": True, "resource_subscriptions": ["notes://today"]}
    async with connect() as client, client.listen(**wanted) as events:
        heard = set()

        async def hear():
            async for event in events:
                heard.add(event)

        hearing = asyncio.ensure_future(hear())
        # The gateway subscribes to the server a moment after the client does to the gateway.
        while heard != {ToolsListChanged(), ResourceUpdated("notes://today")}:
            await client.call_tool("grow")
            await anyio.sleep(0.05)
        hearing.cancel()
        assert await text(client, "grown") == "new"


def command(store, file, *more):
    return [
        sys.executable,
        "-m",
        "semmem",
        "mcp",
        "--wrap",
        str(file),
        "--store",
        str(store),
        *more,
    ]


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
@run
async def test_over_http_on_both_sides(store, tmp_path, transport):
    inner, outer, heard = free_port(), free_port(), []
    entry = {"type": "http", "url": "http://127.0.0.1:${PORT}/mcp"}
    if transport == "sse":
        entry = {"type": "sse", "url": "http://127.0.0.1:${PORT}/sse"}
    (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"far": entry}}))

    async def hear(*message):
        heard.append(message)

    with (
        running([sys.executable, wrapped.__file__, transport, str(inner)], inner),
        running(
            command(store, file, "--http", "--port", str(outer)),
            outer,
            PORT=str(inner),
            SEMMEM_MCP_TOKEN="sesame",
        ),
    ):
        for mode in ("auto", "legacy"):
            url = f"http://127.0.0.1:{outer}/token/sesame/mcp"
            async with Client(url, mode=mode, message_handler=hear) as client:
                assert "stored as R1" in await text(client, "survey")
                arguments = {"count": 2, "seconds": 0.05}
                await client.call_tool("steps", arguments, progress_callback=hear)
                assert (1, 2, "step 1") in heard
                heard.clear()
                if (mode, transport) == ("legacy", "streamable-http"):
                    await client.call_tool("grow")
                    await until(lambda: "tools/list_changed" in repr(heard))
                    assert "grown" in await names(client)


@run
async def test_the_servers_end_with_the_gateway(store, tmp_path):
    """The file is the host's own, so it lists the gateway as well."""
    file, pid = tmp_path / "servers.json", tmp_path / "pid"
    program, *arguments = command(store, file)
    args = ["-c", f'echo $$ > {pid}; exec "$@"', "sh", sys.executable, wrapped.__file__]
    servers = {
        "one": {"command": "sh", "args": args},
        "semmem": {"command": program, "args": arguments},
    }
    file.write_text(json.dumps({"mcpServers": servers}))
    started = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    async with Client(started) as client:
        assert [name for name in await names(client) if "remember" in name] == ["remember"]
        os.kill(int(pid.read_text()), 0)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
