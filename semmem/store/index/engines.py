"""Vector engines by name. To add one, write it in `semmem_backends` and list it in `_ENGINES`."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from importlib import import_module
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from semmem.errors import ConfigurationError, needs_extra
from semmem_backends import Backend


class _Engine(NamedTuple):
    # Its module and class in `semmem_backends`.
    path: str
    extra: str = ""
    # The query options that a server's URL accepts besides api_key, each with its parser.
    options: Mapping[str, Callable[[str], object]] = {}


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _switch(text: str) -> bool:
    return text.lower() not in ("0", "false", "no")


# A name that ends in "+" is followed by a server's URL.
_ENGINES = {
    "qdrant": _Engine("qdrant_embedded.QdrantEmbedded"),
    "chroma": _Engine("chroma.ChromaEmbedded", "chroma"),
    "qdrant+": _Engine(
        "qdrant_server.QdrantServer",
        "qdrant",
        {"grpc": _switch, "shards": _count, "replicas": _count},
    ),
    "chroma+": _Engine("chroma.ChromaServer", "chroma"),
}


def resolve_backend(backend: str | Backend) -> Backend:
    if not isinstance(backend, str):
        if not isinstance(backend, Backend):
            raise ConfigurationError("backend must be a name or a semmem_backends.Backend.")
        return backend
    name, plus, address = backend.partition("+")
    engine = _ENGINES.get(name + plus)
    if engine is None or (plus and not re.match("https?://.", address)):
        shown = re.split("[:?]", backend)[0]  # the rest may hold a key
        known = ", ".join(each.replace("+", "+http://HOST") for each in _ENGINES)
        raise ConfigurationError(f"Unknown backend {shown!r}; use one of {known}.")
    module, _, kind = engine.path.partition(".")
    place, options = _parse_url(name, address, engine) if plus else ((), {})
    with needs_extra(engine.extra, f"The backend {name}") if engine.extra else nullcontext():
        made: Backend = getattr(import_module(f"semmem_backends.{module}"), kind)(*place, **options)
    return made


def resolve_quantization(backend: Backend, quantization: str | None) -> str:
    if quantization is None:
        return backend.quantizations[0]
    if quantization in backend.quantizations:
        return quantization
    if len(backend.quantizations) == 1:
        raise ConfigurationError(
            f"The backend {backend.name!r} has no quantization; "
            f"use Qdrant (backend qdrant) for {quantization!r}."
        )
    offered = ", ".join(backend.quantizations)
    raise ConfigurationError(f"Unknown quantization {quantization!r}; use one of {offered}.")


def _parse_url(
    name: str, address: str, engine: _Engine
) -> tuple[tuple[str, ...], dict[str, object]]:
    try:
        url = urlsplit(address)
        given = dict(parse_qsl(url.query, keep_blank_values=True))
        key = given.pop("api_key", None) or url.password or url.username
        options = {option: engine.options[option](text) for option, text in given.items()}
        if not url.hostname or url.port == 0:
            raise ValueError(url.hostname)
    except (KeyError, ValueError):
        known = ", ".join(("api_key", *engine.options))
        raise ConfigurationError(
            f"A {name} URL takes a host, a port and the options {known}."
        ) from None
    place = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    return (place,), options | {"api_key": key}
