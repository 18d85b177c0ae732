"""The names under which the wrapped servers' tools, prompts and resources are offered."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any, NamedTuple

from semmem.servers.gateway.listings import Listing
from semmem.servers.gateway.upstream import Upstream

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
            if name.startswith("ui://"):  # a host knows a view by its scheme
                return name.replace("ui://", f"ui://{word}{number}/", 1)
            return f"{word}{number}+{name}"
        word = re.sub(r"[^A-Za-z0-9_-]", "_", server)[:20]
        return f"{word}{number}_{name}"[:_LONGEST_NAME]


class Addresses:
    """Between the URIs that the host knows resources by, and those at their servers."""

    def __init__(self, listed: Catalog, templates: Catalog, upstreams: Sequence[Upstream]) -> None:
        self._listed, self._templates, self._upstreams = listed, templates, upstreams
        # The server that last named each URI that it does not list.
        self._named_by: dict[str, Upstream] = {}

    def offered(self, upstream: Upstream, uri: str) -> str:
        """The URI for the host of a resource that this server names, as in a tool's result."""
        for offered, (home, item) in self._listed.offers().items():
            if home is upstream and item.uri == uri:
                return offered
        for offered, (home, item) in self._templates.offers().items():
            if home is upstream and uri.startswith(start := _start(item.uri_template)):
                return _start(offered) + uri.removeprefix(start)
        if upstream.has_resources:
            self._named_by[uri] = upstream
        return uri

    def homes(self, uri: str) -> list[tuple[Upstream, str]]:
        """The servers that may hold a resource, with its URI there. It need not be listed."""
        if offer := self._listed.offers().get(uri):
            return [(offer.upstream, offer.item.uri)]
        if uri in self._named_by:
            return [(self._named_by[uri], uri)]
        homes = [
            (upstream, _start(item.uri_template) + uri.removeprefix(_start(offered)))
            for offered, (upstream, item) in self._templates.offers().items()
            if uri.startswith(_start(offered))
        ]
        return [*dict.fromkeys(homes)] or [(u, uri) for u in self._upstreams if u.has_resources]


def _start(template: str) -> str:
    return template.partition("{")[0]
