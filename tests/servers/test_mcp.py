import asyncio
import os
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from semmem.servers.mcp import OwnTools, build_server
from tests.context.test_repeats import bash, suite
from tests.support import LIGHTHOUSE, free_port, running

pytestmark = pytest.mark.extras


async def use_every_tool(server):
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["remember", "search", "read", "query", "forget", "ingest"]
        assert tools["remember"].input_schema["required"] == ["text"]
        assert not tools["forget"].annotations.destructive_hint

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.is_error, result.content[0].text

        assert "stored 6 new facts" in (await call("ingest", content=LIGHTHOUSE, source="varde"))[1]
        assert await call("remember", text="The reef has a bell.") == (
            False,
            "[semmem: remembered as N1 under S2]",
        )
        assert "closed N1" in (await call("forget", note="N1"))[1]
        assert (await call("forget", note="N1"))[0]
        assert "whale oil" in (await call("search", query="lamp fuel"))[1]
        assert "rowing boat" in (await call("read", source="S1"))[1]
        failed, advice = await call("search", query="x", namespace="other")
        assert failed
        assert "Unknown argument" in advice


def command(store, *more):
    return [
        sys.executable,
        "-m",
        "semmem",
        "mcp",
        "--store",
        str(store),
        "--namespace",
        "agent",
        *more,
    ]


def test_over_stdio(store, open_memory):
    program, *arguments = command(store)
    asyncio.run(
        use_every_tool(StdioServerParameters(command=program, args=arguments, env=dict(os.environ)))
    )
    stats = open_memory(namespace="agent").stats()
    assert (stats.facts, stats.closed) == (6, 1)


def test_the_clients_roots_name_its_project(open_memory, tmp_path):
    memory = open_memory(project=tmp_path / "started here")
    for name in ("shop", "bank"):
        bash(memory, suite(name), project=str(tmp_path / name))

    async def list_roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=(tmp_path / "bank").as_uri())])

    async def search():
        server = build_server(OwnTools(memory, 500, None))
        async with Client(server, mode="legacy", list_roots_callback=list_roots) as client:
            result = await client.call_tool("search", {"query": "ledger", "exact": True})
            return result.content[0].text

    text = asyncio.run(search())
    assert "bank ledger" in text and "shop" not in text


def test_over_http_with_a_token(store):
    async def with_token(url):
        async with httpx2.AsyncClient(headers={"Authorization": "Bearer open-sesame"}) as client:
            await use_every_tool(streamable_http_client(url, http_client=client))

    port = free_port()
    with running(
        command(store, "--http", "--port", str(port)), port, SEMMEM_MCP_TOKEN="open-sesame"
    ):
        url = f"http://127.0.0.1:{port}/mcp"
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert httpx2.post(url, json={}, headers=headers).status_code == 401
        asyncio.run(with_token(url))
    assert not (store / ".token").exists()


def test_any_other_address_needs_a_token(semmem, store):
    result = semmem("mcp", "--http", "--host", "0.0.0.0")
    assert (result.status, "needs a bearer token" in result.err, store.exists()) == (1, True, False)
