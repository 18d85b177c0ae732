"""The connection to one wrapped server. Its failures stay its own, and a call restarts it."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Any, Literal, TypeVar

import anyio
import httpx2
from anyio.abc import TaskGroup
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client import advertise
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import subscriptions
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.shared.subscriptions import ServerEvent
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from semmem.errors import SemmemError
from semmem.servers.gateway import views
from semmem.servers.gateway.calls import completing_calls
from semmem.servers.gateway.config import Entry
from semmem.servers.gateway.listings import Listing, list_all, mending_lists

_log = logging.getLogger("semmem")
_T = TypeVar("_T")

CHANGED_BY: dict[Listing, ServerEvent] = {
    "tools": subscriptions.ToolsListChanged(),
    "prompts": subscriptions.PromptsListChanged(),
    "resources": subscriptions.ResourcesListChanged(),
    "resource_templates": subscriptions.ResourcesListChanged(),
}
# A first `npx` or `uvx` downloads the server, which can take longer than a call may.
_STARTING_SECONDS = 120
# Asking for the newest protocol first; the older handshake alone; that over the older transport.
_Way = Literal["probe", "handshake", "sse"]


class UpstreamError(SemmemError):
    """A wrapped server could not be started, stopped, or did not answer in time."""


class Upstream:
    """A wrapped server.

    Attributes:
        listings: What the server last offered. They outlast it, so that a call can restart it.
        settled: Set once the first attempt to connect has succeeded or failed.
    """

    def __init__(
        self, entry: Entry, timeout: float, publish: Callable[[ServerEvent], Awaitable[None]]
    ) -> None:
        self.name = entry.name
        self.instructions: str | None = None
        self.listings: dict[Listing, list[Any]] = {listing: [] for listing in CHANGED_BY}
        self.has_resources = False
        self.settled = anyio.Event()
        self.failure = ""
        self._entry, self._timeout, self._publish = entry, timeout, publish
        self._ways = _ways_to(entry)
        self._client: Client | None = None
        self._tasks: TaskGroup | None = None
        # The URI that clients know each followed resource by.
        self._followed: dict[str, str] = {}
        self._listing = anyio.Lock()
        self._attempt, self._ended, self._wanted = self.settled, anyio.Event(), anyio.Event()

    async def run(self) -> None:
        """Stay connected. After a failure, wait for a call before connecting again."""
        while True:
            attempt = self._attempt
            self.failure = await self._connect_in_any_way(attempt)
            _log.warning("The server %r %s.", self.name, self.failure)
            attempt.set()
            await self._wanted.wait()
            self._ended, self._wanted = anyio.Event(), anyio.Event()

    async def ask(self, request: Callable[[Client, Callable[[], None]], Awaitable[_T]]) -> _T:
        """Run `request`, which is given the client and a function that restarts the timeout.

        Raises:
            UpstreamError: The server did not answer.
            MCPError: It answered with this error.
        """
        with anyio.move_on_after(self._timeout) as patience:

            def extend() -> None:
                patience.deadline = anyio.current_time() + self._timeout

            client = await self._connected()
            ended = self._ended
            try:
                return await request(client, extend)
            except (ConnectionClosedError, SessionNotFoundError) as error:
                ended.set()
                raise UpstreamError(
                    f"The server {self.name!r} stopped before it answered, so the call may or may "
                    "not have taken effect. The next call starts it again."
                ) from error
            except (ValidationError, RuntimeError) as error:
                raise UpstreamError(
                    f"The server {self.name!r} gave an answer that cannot be used: {error}"
                ) from error
        raise UpstreamError(
            f"The server {self.name!r} was silent for {self._timeout:g} seconds, so the call was "
            "cancelled."
        )

    def follow(self, uri: str, offered: str) -> None:
        """Publish this resource's updates from now on, after a restart too."""
        if uri not in self._followed and self._client and self._tasks:
            self._tasks.start_soon(self._follow, self._client, uri)
        self._followed[uri] = offered

    async def _connected(self) -> Client:
        if self._client is None or self._ended.is_set():
            if self._attempt.is_set():
                self._attempt = anyio.Event()
                self._wanted.set()
            await self._attempt.wait()
        if self._client is None:
            raise UpstreamError(f"The server {self.name!r} {self.failure}.")
        return self._client

    async def _connect_in_any_way(self, attempt: anyio.Event) -> str:
        """Stay connected by the first way that works, and say how that ended."""
        causes = []
        for way in [*self._ways]:
            try:
                await self._connect_until_ended(way, attempt)
            except Exception as error:  # noqa: BLE001 - reported, and kept from the other servers
                if attempt.is_set():
                    return f"failed: {_cause(error)}"
                causes.append(_cause(error))
                self._ended = anyio.Event()
            else:
                return "stopped"
        return f"failed: {'; '.join(dict.fromkeys(causes))}"

    async def _connect_until_ended(self, way: _Way, attempt: anyio.Event) -> None:
        starting = anyio.fail_after(max(self._timeout, _STARTING_SECONDS))
        with starting as deadline:
            async with anyio.create_task_group() as tasks:

                async def on_message(message: types.ServerNotification | Exception) -> None:
                    if not isinstance(message, Exception):
                        params = message.params.model_dump() if message.params else None
                        if event := subscriptions.event_from_wire(message.method, params):
                            tasks.start_soon(on_event, event)

                async def on_event(event: ServerEvent) -> None:
                    await attempt.wait()  # a server may tell of a change during the handshake
                    if self._client is client and not _is_modern(client):
                        await self._on_event(client, event)

                client = Client(
                    _transport(self._entry, way, self._ended),
                    mode="auto" if way == "probe" else "legacy",
                    # The host is not known yet, and some servers offer views only if asked now.
                    extensions=[advertise(*each) for each in views.EXTENSION.items()],
                    middleware=[mending_lists, completing_calls],
                    message_handler=on_message,
                    validate_tool_results=False,
                    cache=None,
                )
                async with client:
                    if _is_modern(client):
                        await tasks.start(self._listen, client)
                    for event in dict.fromkeys(CHANGED_BY.values()):
                        await self._on_event(client, event)
                    for uri in self._followed:
                        tasks.start_soon(self._follow, client, uri)
                    self._client, self._tasks = client, tasks
                    self._ways.sort(key=lambda each: each != way)
                    self.instructions = client.instructions
                    self.has_resources = client.server_capabilities.resources is not None
                    deadline.deadline = float("inf")
                    attempt.set()
                    try:
                        await self._ended.wait()
                    finally:
                        self._client = None
                tasks.cancel_scope.cancel()

    async def _on_event(self, client: Client, event: ServerEvent) -> None:
        if isinstance(event, subscriptions.ResourceUpdated):
            await self._publish(replace(event, uri=self._followed.get(event.uri, event.uri)))
            return
        changed = False
        async with self._listing:
            for listing in (each for each, cause in CHANGED_BY.items() if cause == event):
                try:
                    with anyio.fail_after(self._timeout):
                        found = await list_all(client, listing)
                except (MCPError, ValidationError, TimeoutError) as error:
                    _log.warning("%r did not list its %s: %s", self.name, listing, _cause(error))
                    continue
                if listing == "tools":
                    found = [tool for tool in found if self._entry.allows(tool.name)]
                changed |= found != self.listings[listing]
                self.listings[listing] = found
        if changed:
            await self._publish(event)

    async def _listen(
        self, client: Client, uri: str | None = None, *, task_status: Any = None
    ) -> None:
        """From protocol 2026-07-28, a server tells of changes only on a stream opened for them."""
        offered = client.server_capabilities
        wanted: dict[str, Any] = {
            f"{kind}_list_changed": bool(getattr(getattr(offered, kind), "list_changed", False))
            for kind in ("tools", "prompts", "resources")
        }
        wanted = {"resource_subscriptions": [uri]} if uri else wanted
        try:
            if any(wanted.values()):
                async with client.listen(**wanted) as events:
                    task_status = task_status and task_status.started()
                    async for event in events:
                        await self._on_event(client, event)
        except (MCPError, RuntimeError) as error:
            if not self._ended.is_set():
                _log.warning("%r no longer tells of its changes: %s", self.name, _cause(error))
        if task_status:
            task_status.started()

    async def _follow(self, client: Client, uri: str) -> None:
        if not getattr(client.server_capabilities.resources, "subscribe", False):
            return
        if _is_modern(client):
            await self._listen(client, uri)
            return
        request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
        try:
            await client.session.send_request(request, types.EmptyResult, self._timeout)
        except MCPError as error:
            _log.warning("%r does not tell of changes to %s: %s", self.name, uri, error)


def _ways_to(entry: Entry) -> list[_Way]:
    """The SDK follows a refused probe with the handshake, but older servers may not survive it."""
    if entry.is_sse:
        return ["sse"]
    return ["probe", "handshake", "sse"] if entry.url else ["probe", "handshake"]


def _is_modern(client: Client) -> bool:
    return client.protocol_version in MODERN_PROTOCOL_VERSIONS


@asynccontextmanager
async def _transport(entry: Entry, way: _Way, ended: anyio.Event) -> AsyncIterator[Any]:
    """The streams to a server. The SDK does not report that they closed, so this sets `ended`."""
    async with AsyncExitStack() as stack:
        if entry.url is None:
            command = StdioServerParameters(
                command=str(entry.command),
                args=entry.args,
                env=entry.env,
                cwd=entry.cwd,
                encoding_error_handler="replace",
            )
            transport = stdio_client(command)
        elif way == "sse":
            transport = sse_client(entry.url, entry.headers, max_sse_event_size=None)
        else:
            # A stream of changes may be silent for hours. Calls have a timeout of their own.
            http = httpx2.AsyncClient(headers=entry.headers, timeout=httpx2.Timeout(30, read=None))
            await stack.enter_async_context(http)
            transport = streamable_http_client(entry.url, http_client=http, max_sse_event_size=None)
        incoming, outgoing = await stack.enter_async_context(transport)
        relayed, received = anyio.create_memory_object_stream[Any]()

        async def relay() -> None:
            with relayed:
                try:
                    async for message in incoming:
                        await relayed.send(message)
                except (anyio.ClosedResourceError, anyio.BrokenResourceError):
                    _log.debug("The stream from %r was closed at this end.", entry.name)
            ended.set()

        tasks = await stack.enter_async_context(anyio.create_task_group())
        tasks.start_soon(relay)
        with received:
            yield received, outgoing
        tasks.cancel_scope.cancel()


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, httpx2.HTTPStatusError):  # its message has the URL, which may hold a key
        return f"it answered with status {error.response.status_code}"
    return str(error).rstrip(".") or type(error).__name__
