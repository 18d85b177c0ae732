"""The gateway around servers of every age, and the corners of the specification."""

import json
import sys
from pathlib import Path

import anyio
import pytest
from mcp import MCPError
from mcp.client import advertise
from starlette.responses import PlainTextResponse

from semmem.context.interception import Budgets
from semmem.servers.gateway.config import Entry, read_servers
from tests.servers import test_gateway, wrapped
from tests.servers.support import serving
from tests.servers.test_gateway import both_eras, names, run, text, until
from tests.support import free_port, running

pytestmark = pytest.mark.extras

connect, embedder = test_gateway.connect, test_gateway.embedder

SCRIPTED = str(Path(__file__).with_name("scripted.py"))
OWN = ["remember", "search", "read", "query", "forget", "ingest"]
UI, TASKS = "io.modelcontextprotocol/ui", "io.modelcontextprotocol/tasks"
VIEWS = [advertise(UI, {"mimeTypes": ["text/html;profile=mcp-app"]})]
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def tool(name, **more):
    return {"name": name, "inputSchema": {"type": "object"}, **more}


def said(words):
    return {"content": [{"type": "text", "text": words}]}


def resource(uri, words, **more):
    return {"type": "resource", "resource": {"uri": uri, "text": words, **more}}


def scripted(replies, *tools, name="old", version="2025-11-25", log=None):
    capabilities = {"tools": {}}
    if "resources/list" in replies:
        capabilities["resources"] = {}
        replies = {"resources/templates/list": {"resourceTemplates": []}} | replies
    if version == "2026-07-28":
        found = {"supportedVersions": [version], "capabilities": capabilities}
        basics = {"server/discover": found | MODERN, "tools/list": {"tools": tools} | MODERN}
    else:
        about = {"capabilities": capabilities, "serverInfo": {"name": name, "version": "1"}}
        basics = {
            "initialize": {"protocolVersion": version} | about,
            "tools/list": {"tools": tools},
        }
    args = ["-S", SCRIPTED, json.dumps(basics | replies)]
    return Entry(name=name, command=sys.executable, args=args, env={"LOG": str(log)} if log else {})


def surviving(replies, *tools, **options):
    """A server that answers the newest protocol's probe with an error."""
    refusal = {"error": {"code": -32601, "message": "Method not found"}}
    return scripted({"server/discover": refusal} | replies, *tools, **options)


def requests(log, method):
    sent = map(json.loads, log.read_text().splitlines())
    return [request.get("params") for request in sent if request["method"] == method]


@pytest.mark.parametrize("version", ["2024-11-05", "2025-06-18"])
@run
async def test_a_server_that_ends_at_the_probe_gets_the_older_handshake(connect, tmp_path, version):
    replies, log = {"tools/call tide": said("High at six.")}, tmp_path / "log"
    entry = scripted(replies, tool("tide"), tool("crash"), version=version, log=log)
    async with connect(entry) as client:
        assert await text(client, "tide") == "High at six."
        assert "stopped" in await text(client, "crash")
        assert await text(client, "tide") == "High at six."
    assert len(requests(log, "server/discover")) == 1


@run
async def test_a_url_of_the_older_transport_needs_no_type(connect):
    port = free_port()
    with running([sys.executable, wrapped.__file__, "sse", str(port)], port):
        async with connect(Entry(name="far", url=f"http://127.0.0.1:{port}/sse")) as client:
            assert await text(client, "far_search", query="terns") == "one found terns"


@run
async def test_a_refusal_does_not_show_the_key_in_a_url(connect, caplog):
    async def refuse(scope, receive, send):
        if scope["type"] == "http":
            await PlainTextResponse("No.", 401)(scope, receive, send)

    with serving(refuse) as port:
        url = f"http://127.0.0.1:{port}/sse?key=sesame"
        async with connect(Entry(name="far", url=url, is_sse=True)):
            (told,) = [each.getMessage() for each in caplog.records if each.name == "semmem"]
    assert ("401" in told, "sesame" in told) == (True, False)


@pytest.mark.parametrize(
    ("next_page", "offered"),
    [
        ({"tools": [tool("ebb")]}, ["flow", "ebb"]),
        ({"tools": [tool("flow")], "nextCursor": ""}, ["flow"]),
        ({"error": {"code": -32602, "message": "Invalid cursor"}}, ["flow"]),
    ],
)
@run
async def test_an_empty_cursor_is_followed(connect, next_page, offered):
    pages = {"tools/list": {"tools": [tool("flow")], "nextCursor": ""}, "tools/list ": next_page}
    async with connect(surviving(pages)) as client:
        assert await names(client) == OWN + offered


@both_eras
@run
async def test_a_loose_schema_is_mended_and_a_broken_tool_fails_alone(connect, caplog, mode):
    tools = [
        tool("empty", inputSchema={}, outputSchema={}),
        {"name": "absent"},
        tool("untyped", inputSchema={"properties": {"port": {"type": "string"}}}),
        tool("php", inputSchema={"type": "object", "properties": [], "required": None}),
        tool("broken", inputSchema={"type": "string"}),
    ]
    entry = surviving({"tools/call": {"structuredContent": {"depth": 4}}}, *tools)
    async with connect(entry, mode=mode) as client:
        offered = (await client.list_tools()).tools[len(OWN) :]
        assert {each.name: each.input_schema for each in offered} == {
            "empty": {"type": "object"},
            "absent": {"type": "object"},
            "untyped": {"type": "object", "properties": {"port": {"type": "string"}}},
            "php": {"type": "object", "properties": {}},
        }
        assert (await client.call_tool("empty")).structured_content == {"depth": 4}
    assert "broken" in caplog.text


@run
async def test_each_embedded_resource_keeps_its_uri_and_is_its_own_source(connect, memory):
    other = wrapped.LONG.replace("nesting", "moulting")
    view = resource("ui://cliffs/map", f"<html>{wrapped.LONG}</html>", mimeType="text/html")
    blocks = [
        {"type": "text", "text": "Two surveys."},
        resource("wiki://north", wrapped.LONG, _meta={"revision": 7}),
        resource("wiki://south", other),
        view,
    ]
    result = {"content": blocks, "_meta": {"ui": {"height": 3}, "progressive": True}}
    async with connect(surviving({"tools/call": result}, tool("surveys"))) as client:
        answer = await client.call_tool("surveys")
    caption, north, south, drawn = answer.content
    assert (caption.text, drawn.resource.text) == ("Two surveys.", view["resource"]["text"])
    assert (north.resource.uri, north.resource.meta) == ("wiki://north", {"revision": 7})
    assert south.resource.uri == "wiki://south"
    assert memory.count_tokens(caption.text + north.resource.text + south.resource.text) <= 500
    assert memory.read("wiki://north", raw=True).text == wrapped.LONG
    assert memory.read("wiki://south", raw=True).text == other
    assert result["_meta"].items() <= answer.meta.items()


@run
async def test_a_uri_in_a_result_leads_to_the_server_that_gave_it(connect):
    def server(name):
        uris = ("notes://today", "ui://chart", "notes://unlisted")
        links = [{"type": "resource_link", "uri": uri, "name": "note"} for uri in uris]
        replies = {
            "tools/call": {"content": links},
            "resources/list": {"resources": links[:2]},
            "resources/read": {"contents": [{"uri": uris[0], "text": name}]},
        }
        chart = tool(f"{name}_chart", _meta={"ui": {"resourceUri": "ui://chart"}})
        return surviving(replies, chart, name=name)

    async with connect(server("east"), server("west"), extensions=VIEWS) as client:
        view = (await client.list_tools()).tools[-1].meta["ui"]["resourceUri"]
        assert view.startswith("ui://")
        for uri in (view, *(link.uri for link in (await client.call_tool("west_chart")).content)):
            assert (await client.read_resource(uri)).contents[0].text == "west"


@both_eras
@pytest.mark.parametrize("shows_views", [True, False])
@run
async def test_views_reach_a_host_that_draws_them(connect, tmp_path, mode, shows_views):
    chart = tool("chart", _meta={"ui": {"resourceUri": "ui://chart"}})
    zoom = tool("zoom", _meta={"ui": {"visibility": ["app"]}})
    points, log = {"points": [{"x": n, "y": n * n} for n in range(300)]}, tmp_path / "log"
    replies = {"tools/call": said("A chart.") | {"structuredContent": points} | MODERN}
    entry = scripted(replies, chart, zoom, version="2026-07-28", log=log)
    async with connect(entry, mode=mode, extensions=VIEWS if shows_views else []) as client:
        assert UI in client.server_capabilities.extensions
        offered = (await client.list_tools()).tools[len(OWN) :]
        expected = [chart, zoom] if shows_views else [chart]
        assert [each.meta for each in offered] == [each["_meta"] for each in expected]
        assert ((await client.call_tool("chart")).structured_content == points) == shows_views
    assert UI in str(requests(log, "tools/list"))
    assert (UI in str(requests(log, "tools/call"))) == shows_views


def tasked(version, log, *states):
    """A server whose tool `dredge` runs only as a task, which goes through these states."""
    working = {"taskId": "t1", "status": "working", "pollInterval": 10, "pollIntervalMs": 10}
    replies = {"tasks/get": [working | state for state in states], "tasks/cancel": working}
    if version == "2026-07-28":
        needs = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
        refusal = {"error": {"code": -32021, "message": "Missing capability", "data": needs}}
        replies["tools/call"] = [refusal, working | {"resultType": "task"}]
        return scripted(replies, tool("dredge"), version=version, log=log)
    replies |= {"tools/call": {"task": working}, "tasks/result": said(wrapped.LONG)}
    return surviving(replies, tool("dredge", execution={"taskSupport": "required"}), log=log)


both_kinds_of_task = pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])


@both_kinds_of_task
@run
async def test_a_tool_that_requires_a_task_is_a_plain_call(connect, memory, tmp_path, version):
    done, log = {"status": "completed", "result": said(wrapped.LONG)}, tmp_path / "log"
    async with connect(tasked(version, log, {}, {}, done)) as client:
        assert "stored as R1" in await text(client, "dredge")
    assert memory.read("R1", raw=True).text == wrapped.LONG
    call = requests(log, "tools/call")[-1]
    assert "task" in call if version == "2025-11-25" else TASKS in str(call["_meta"])


@both_kinds_of_task
@run
async def test_cancelling_a_call_cancels_its_task(connect, tmp_path, version):
    log = tmp_path / "log"
    async with connect(tasked(version, log, {})) as client:
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "dredge")
            await until(lambda: requests(log, "tasks/get"))
            calls.cancel_scope.cancel()
        await until(lambda: "tasks/cancel" in log.read_text())
    assert requests(log, "tasks/cancel")[0]["taskId"] == "t1"


@run
async def test_a_failed_task_gives_its_error(connect):
    failed = {"status": "failed", "error": {"code": -32603, "message": "The dredger sank."}}
    async with connect(tasked("2026-07-28", None, failed)) as client:
        with pytest.raises(MCPError, match="sank"):
            await client.call_tool("dredge")


@run
async def test_a_withheld_tool_is_neither_listed_nor_called(connect, tmp_path):
    entry = surviving({"tools/call": said("Done.")}, tool("moor"), tool("scuttle"))
    given = {"command": entry.command, "args": entry.args, "excludeTools": ["scuttle"]}
    (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"boat": given}}))
    async with connect(*read_servers(str(file))) as client:
        assert await names(client) == [*OWN, "moor"]
        with pytest.raises(MCPError, match="nothing named"):
            await client.call_tool("scuttle")


@run
async def test_a_file_comes_whole_unless_its_tool_is_given_a_budget(connect, memory):
    tools = map(tool, ("read_file", "read", "run", "view_file"))
    entry = surviving({"tools/call": said(wrapped.LONG)}, *tools)
    async with connect(entry, budgets=Budgets(500, by_tool={"view_file": 90, "*": 400})) as client:
        assert await text(client, "read_file", path="cliffs.txt") == wrapped.LONG
        assert await text(client, "old_read", path="cliffs.txt") == wrapped.LONG
        assert await text(client, "run", command="sudo cat cliffs.txt") == wrapped.LONG
        assert memory.stats().sources == 0
        assert "stored as R" in await text(client, "run", command="./count")
        assert memory.count_tokens(await text(client, "view_file", path="cliffs.txt")) <= 90
