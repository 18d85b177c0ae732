"""The names under which the wrapped servers' tools, prompts and resources are offered."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any, NamedTuple

from semmem.servers.gateway.upstream import Listing, Upstream

# The field that a client asks for each thing by.
KEYS: dict[Listing, str] = {
    "tools": "name",
    "prompts": "name",
    "resources": "uri",
    "resource_templates": "uri_template",
}
# The longest tool name that the model providers take.
_LONGEST_NAME = 64


class Offer(NamedTuple):
    upstream: Upstream
    # As its server lists it.
    item: Any


class Catalog:
    """A name is kept unless it clashes. Once offered, it means the same for the whole session."""

    def __init__(self, listing: Listing, upstreams: Sequence[Upstream], own: Collection[str] = ()):
        self._listing, self._upstreams, self._own = listing, upstreams, own
        self._given: dict[tuple[str, str], str] = {}

    def offers(self) -> dict[str, Offer]:
        found = {
            (upstream.name, getattr(item, KEYS[self._listing])): Offer(upstream, item)
            for upstream in self._upstreams
            for item in upstream.listings[self._listing]
        }
        uses = Counter(name for _, name in found)
        taken = {*self._own, *self._given.values()}
        for server, name in (key for key in found if key not in self._given):
            offered = name
            if uses[name] > 1 or name in taken:
                tries = (self._qualified(server, name, attempt) for attempt in count(1))
                offered = next(each for each in tries if each not in taken and each not in uses)
            self._given[server, name] = offered
            taken.add(offered)
        return {self._given[key]: offer for key, offer in found.items()}

    def _qualified(self, server: str, name: str, attempt: int) -> str:
        number = str(attempt) if attempt > 1 else ""
        if KEYS[self._listing] != "name":  # it goes before the URI's scheme
            word = re.sub(r"^[^a-z]+|[^a-z0-9]", "", server.lower()) or "server"
            return f"{word}{number}+{name}"
        word = re.sub(r"[^A-Za-z0-9_-]", "_", server)[:20]
        return f"{word}{number}_{name}"[:_LONGEST_NAME]
