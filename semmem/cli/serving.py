"""The commands that keep running."""

from __future__ import annotations

import os
from collections.abc import Sequence

import click

from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain
from semmem.errors import needs_extra


@click.command()
@click.option("--http", is_flag=True, help="Serve over HTTP instead of standard input and output.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Others need SEMMEM_MCP_TOKEN."
)
@click.option("--port", default=8765, show_default=True, type=click.IntRange(1, 65535))
@options.BUDGET
@options.EXTRACTOR
@options.PROVIDER
@store_options(creates=True)
def mcp(
    target: Target,
    http: bool,
    host: str,
    port: int,
    budget: int,
    extractor: str | None,
    base_url: str | None,
    prices: Sequence[str],
) -> None:
    """Serve remember, search, read and ingest to an MCP client."""
    with needs_extra("mcp", "The MCP server"):
        from semmem import mcp_server

    token = os.environ.get("SEMMEM_MCP_TOKEN")
    mcp_server.require_token(host, token)
    with target.open(extractor=options.chat_model(extractor, base_url, prices)) as memory:
        server = mcp_server.build_server(memory, budget)
        if http:
            complain(f"Serving MCP at http://{host}:{port}/mcp")
            mcp_server.serve_http(server, host, port, token)
        else:
            mcp_server.serve_stdio(server)


COMMANDS = [mcp]
