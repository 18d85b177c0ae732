"""Telling clients that a list or a resource has changed, in either era of the protocol."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import anyio
from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ResourceUpdated, ServerEvent, event_to_notification
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

Context = ServerRequestContext[Any]


class Notifications:
    """The handlers for subscriptions. `follow` asks a resource's server to tell of its updates."""

    def __init__(self, follow: Callable[[str], None]) -> None:
        self.bus = InMemorySubscriptionBus()
        self._follow = follow
        self._listen = ListenHandler(self.bus)
        self._subscribed: defaultdict[str | None, set[str]] = defaultdict(set)

    async def listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        for uri in params.notifications.resource_subscriptions or ():
            self._follow(uri)
        return await self._listen(context, params)

    async def subscribe(
        self, context: Context, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        self._follow(params.uri)
        self._subscribed[_session_id(context)].add(params.uri)
        return types.EmptyResult()

    async def unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        self._subscribed[_session_id(context)].discard(params.uri)
        return types.EmptyResult()

    async def initialized(self, context: Context, _: object) -> None:
        """Before 2026-07-28 a client is told of changes unasked. This runs until it disconnects."""
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return
        session = _session_id(context)
        queue, events = anyio.create_memory_object_stream[ServerEvent](float("inf"))
        unsubscribe = self.bus.subscribe(queue.send_nowait)
        try:
            with queue, events:
                async for event in events:
                    uris = self._subscribed[session]
                    if not isinstance(event, ResourceUpdated) or event.uri in uris:
                        await context.session.send_notification(event_to_notification(event, {}))
        finally:
            unsubscribe()
            self._subscribed.pop(session, None)


def _session_id(context: Context) -> str | None:
    """`None` over standard input and output, which has one client."""
    return context.request.headers.get("mcp-session-id") if context.request else None
