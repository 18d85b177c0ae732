"""A server for the gateway to wrap, with a tool for each thing that servers do."""

import base64
import os
import sys
from pathlib import Path

import anyio
from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

NAME = os.environ.get("NAME", "one")
LONG = "\n\n".join(f"Cliff {n} had {100 + n} nesting pairs in the survey." for n in range(300))
PIXELS = base64.b64encode(bytes(range(256)) * 40).decode()

server = MCPServer(NAME, instructions=f"Ask {NAME} about birds.")


class Bird(BaseModel):
    ring: str
    grams: int


class Flock(BaseModel):
    count: int
    birds: list[Bird]


def birds(count):
    return [Bird(ring=f"N-{4000 + n}", grams=300 + n) for n in range(count)]


@server.tool()
def search(query: str) -> str:
    return f"{NAME} found {query}"


@server.tool()
def survey() -> str:
    return LONG


@server.tool()
def flock(count: int) -> Flock:
    return Flock(count=count, birds=birds(count))


@server.tool()
def ringed() -> list[Bird]:
    return birds(200)


@server.tool()
def summarised() -> types.CallToolResult:
    everything = {"birds": [bird.model_dump() for bird in birds(200)], "site": "Varde"}
    summary = types.TextContent(text="Found 200 birds.")
    return types.CallToolResult(content=[summary], structured_content=everything)


@server.tool()
def photograph(caption: bool) -> types.CallToolResult:
    image = types.ImageContent(data=PIXELS, mime_type="image/png")
    return types.CallToolResult(content=[image, *[types.TextContent(text=LONG)] * caption])


@server.tool()
def fail() -> str:
    raise ToolError(LONG)


@server.tool()
async def steps(context: Context, count: int, seconds: float) -> str:
    for step in range(1, count + 1):
        await anyio.sleep(seconds)
        await context.report_progress(step, count, f"step {step}")
    return "done"


@server.tool()
async def hang(context: Context, mark: str) -> str:
    try:
        await context.report_progress(0)
        await anyio.sleep_forever()
    finally:
        Path(mark).touch()


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    await context.notify_resource_updated("notes://today")
    return "grew"


@server.resource("notes://today")
def today() -> str:
    return f"{NAME} saw a gannet"


@server.resource("birds://{name}")
def bird(name: str) -> str:
    return f"{NAME} knows the {name}"


@server.prompt()
def greet(name: str) -> str:
    return f"{NAME} greets {name}"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run(sys.argv[1], port=int(sys.argv[2]))
    else:
        server.run()
