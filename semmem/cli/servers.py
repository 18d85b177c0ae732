"""`semmem mcp`, `semmem serve` and `semmem ui`."""

import os
from collections.abc import Sequence

import click

import semmem
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain, say, say_json
from semmem.context.interception import Budgets
from semmem.context.places import Places
from semmem.errors import ConfigurationError, needs_extra


@click.command()
@click.option("--wrap", metavar="FILE", help="Also serve the servers in this mcpServers file.")
@options.TOOL_BUDGETS
@click.option(
    "--timeout",
    default=120.0,
    show_default=True,
    type=click.FloatRange(0, 86_400, min_open=True),
    help="Seconds that a wrapped server may be silent in a call.",
)
@click.option("--root", "roots", metavar="FOLDER", multiple=True, help="Let files here be stored.")
@click.option("--allow-fetch", is_flag=True, help="Let URLs be fetched and stored.")
@click.option("--allow-private", is_flag=True, help="Let pages come from private addresses.")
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
    wrap: str | None,
    exempt: Sequence[str],
    tool_budgets: dict[str, int],
    timeout: float,
    roots: Sequence[str],
    allow_fetch: bool,
    allow_private: bool,
    http: bool,
    host: str,
    port: int,
    budget: int,
    extractor: str | None,
    base_url: str | None,
    prices: Sequence[str],
) -> None:
    """Serve the memory's tools to an MCP client, and digest the results of other servers."""
    with needs_extra("mcp", "The MCP server"):
        from semmem.servers import listening
        from semmem.servers import mcp as serving
        from semmem.servers.gateway.config import read_servers
        from semmem.servers.gateway.server import Gateway

    if (exempt or tool_budgets) and not wrap:
        raise click.UsageError("--exempt and --tool-budget are for the tools of --wrap.")
    if allow_private and not allow_fetch:
        raise click.UsageError("--allow-private needs --allow-fetch.")
    token = os.environ.get("SEMMEM_MCP_TOKEN")
    serving.require_token(host, token)
    places = Places.of(roots, semmem.Fetcher(allow_private=allow_private) if allow_fetch else None)
    budgets, entries = Budgets(budget, exempt, tool_budgets), read_servers(wrap) if wrap else []
    with target.open(extractor=options.chat_model(extractor, base_url, prices)) as memory:
        own = serving.OwnTools(memory, budget, places)
        server = (
            Gateway(memory, own, entries, budgets, timeout) if wrap else serving.build_server(own)
        )
        if not http:
            serving.serve_stdio(server)
            return
        with listening.listen(host, port) as listener:
            complain(f"Serving MCP at {listening.url_of(listener)}/mcp")
            listening.serve(serving.http_app(server, host, token, streams=bool(wrap)), listener)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Others need SEMMEM_TOKENS.")
@click.option("--port", default=8767, show_default=True, type=click.IntRange(0, 65535))
@options.EXTRACTOR
@options.PROVIDER
@store_options(creates=True)
def serve(
    target: Target,
    host: str,
    port: int,
    extractor: str | None,
    base_url: str | None,
    prices: Sequence[str],
) -> None:
    """Serve the memory over HTTP, for any language. /openapi.json describes it."""
    with needs_extra("serve", "The HTTP server"):
        from semmem.servers import listening
        from semmem.servers.http.access import Tokens
        from semmem.servers.http.app import build_app

    tokens = Tokens(os.environ.get("SEMMEM_TOKENS", ""))
    if not tokens and not listening.is_loopback(host):
        raise ConfigurationError(
            f"Serving on {host} needs tokens; set SEMMEM_TOKENS to TOKEN:NAMESPACE, "
            "or use 127.0.0.1."
        )
    model = options.chat_model(extractor, base_url, prices)

    def open_memory(namespace: str) -> semmem.AgentMemory:
        return target.open(namespace=namespace, extractor=model)

    # This memory keeps the store open between requests.
    with target.open(), listening.listen(host, port) as listener:
        _announce(target, listening.url_of(listener))
        listening.serve(build_app(open_memory, target.namespace, tokens), listener)


@click.command()
@click.option("--port", default=8766, show_default=True, type=click.IntRange(0, 65535))
@click.option("--open", "opens", is_flag=True, help="Also open it in your browser.")
@store_options(creates=True)
def ui(target: Target, port: int, opens: bool) -> None:
    """Fill a store and look through it in a local page: recall, sources, threads and runs."""
    with needs_extra("ui", "The page"):
        from semmem.servers import listening
        from semmem.servers.page.server import build_app

    with listening.listen("127.0.0.1", port) as listener, target.open() as memory:
        _announce(target, listening.url_of(listener))
        if opens:
            click.launch(f"{listening.url_of(listener)}/")
        listening.serve(build_app(memory, lambda name: target.open(namespace=name)), listener)


def _announce(target: Target, url: str) -> None:
    say_json({"url": f"{url}/"}) if target.as_json else say(f"Serving {url}/ (Ctrl-C to stop)")


COMMANDS = [mcp, serve, ui]
