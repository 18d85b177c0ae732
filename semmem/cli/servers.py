"""`semmem mcp` and `semmem ui`."""

import os
from collections.abc import Sequence
from contextlib import suppress

import click

from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, say, say_json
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
        from semmem.servers.mcp import build_server, require_token, serve_http, serve_stdio

    token = os.environ.get("SEMMEM_MCP_TOKEN")
    require_token(host, token)
    with target.open(extractor=options.chat_model(extractor, base_url, prices)) as memory:
        server = build_server(memory, budget)
        if http:
            complain(f"Serving MCP at http://{host}:{port}/mcp")
            serve_http(server, host, port, token)
        else:
            serve_stdio(server)


@click.command()
@click.option("--port", default=8766, show_default=True, type=click.IntRange(0, 65535))
@click.option("--open", "opens", is_flag=True, help="Also open it in your browser.")
@store_options()
def ui(target: Target, port: int, opens: bool) -> None:
    """Look through a store in a local page: recall, sources, threads, topics and runs."""
    with needs_extra("ui", "The page"):
        from semmem.servers.page import server

    with target.open_existing() as memory, server.listen(port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        say_json({"url": url}) if target.as_json else say(f"Serving {url} (Ctrl-C to stop)")
        if opens:
            click.launch(url)
        with suppress(KeyboardInterrupt):  # Ctrl-C is the normal way to stop the server
            server.build_server(memory).run([listener])


COMMANDS = [mcp, ui]
