"""`semmem mcp`, `semmem serve` and `semmem ui`."""

import os
import tempfile
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

import semmem
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import complain
from semmem.context.interception import Budgets
from semmem.context.places import Places
from semmem.errors import ConfigurationError, needs_extra
from semmem.runtime import projects
from semmem.servers.tokens import Tokens
from semmem.store.location import locate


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
@click.option(
    "--project",
    metavar="FOLDER",
    help="Whose results to search. Default: SEMMEM_PROJECT, or the one that the host is in.",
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
@click.option(
    "--max-budget", type=int, help="The most that a model may ask for. Default: 8 budgets."
)
@options.EXTRACTOR
@options.PROVIDER
@store_options(creates=True)
def mcp(
    target: Target,
    wrap: str | None,
    exempt: Sequence[str],
    tool_budgets: dict[str, int],
    timeout: float,
    project: str | None,
    roots: Sequence[str],
    allow_fetch: bool,
    allow_private: bool,
    http: bool,
    host: str,
    port: int,
    budget: int,
    max_budget: int | None,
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
    if not token and not listening.is_loopback(host):
        raise ConfigurationError(
            f"Serving on {host} needs a bearer token; set SEMMEM_MCP_TOKEN, or use 127.0.0.1."
        )
    places = Places.of(roots, semmem.Fetcher(allow_private=allow_private) if allow_fetch else None)
    budgets, entries = Budgets(budget, exempt, tool_budgets), read_servers(wrap) if wrap else []
    chosen = projects.project_named(project) or projects.chosen_project()
    # Over HTTP its clients are in other folders than it is.
    folder = chosen or (None if http else projects.project_of_server())
    model = options.chat_model(extractor, base_url, prices)
    with target.open(extractor=model, project=folder) as memory:
        own = serving.OwnTools(memory, budget, places, max_budget, asks_roots=not chosen)
        server = (
            Gateway(memory, own, entries, budgets, timeout) if wrap else serving.build_server(own)
        )
        if not http:
            serving.serve_stdio(server)
            return
        tokens = Tokens.single(token) if token else Tokens.of_store(locate(target.path))
        with listening.listen(host, port) as listener:
            complain(f"Serving MCP at {listening.url_of(listener, tokens.own)}mcp")
            listening.serve(serving.http_app(server, tokens, streams=bool(wrap)), listener)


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
        from semmem.servers.app import build_app
        from semmem.servers.http.routes import router

    given = Tokens.parse(os.environ.get("SEMMEM_TOKENS", ""))
    if not given.grants and not listening.is_loopback(host):
        raise ConfigurationError(
            f"Serving on {host} needs tokens; set SEMMEM_TOKENS to TOKEN:NAMESPACE, "
            "or use 127.0.0.1."
        )
    model = options.chat_model(extractor, base_url, prices)

    def open_memory(namespace: str) -> semmem.AgentMemory:
        return target.open(namespace=namespace, extractor=model)

    # This memory keeps the store open between requests.
    with target.open(), listening.listen(host, port) as listener:
        tokens = given if given.grants else Tokens.of_store(locate(target.path))
        _announce(target, listening.url_of(listener, tokens.own))
        listening.serve(build_app(router, open_memory, target.namespace, tokens), listener)


@click.command()
@click.option("--port", default=8766, show_default=True, type=click.IntRange(0, 65535))
@click.option("--open", "opens", is_flag=True, help="Also open it in your browser.")
@store_options(creates=True)
def ui(target: Target, port: int, opens: bool) -> None:
    """Fill a store and look through it in a local page: recall, sources, threads and runs."""
    with needs_extra("ui", "The page"):
        from semmem.servers import listening
        from semmem.servers.app import build_app
        from semmem.servers.page.routes import router

    with listening.listen("127.0.0.1", port) as listener, target.open():
        tokens = Tokens.of_store(locate(target.path))
        app = build_app(router, lambda name: target.open(namespace=name), target.namespace, tokens)
        url = listening.url_of(listener, tokens.own)
        _announce(target, url)
        with _opened_in_browser(url) if opens else nullcontext():
            listening.serve(app, listener)


def _announce(target: Target, url: str) -> None:
    target.answer({"url": url}, f"Serving {url} (Ctrl-C to stop)")


@contextmanager
def _opened_in_browser(url: str) -> Iterator[None]:
    """By way of a private file, since every account can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="semmem-") as folder:
        file = Path(folder, "open.html")
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={url}">')
        # On a thread, since the call waits for some browsers to end.
        threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
        yield


COMMANDS = [mcp, serve, ui]
