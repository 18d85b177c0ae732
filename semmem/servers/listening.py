"""What the HTTP servers share: which addresses are local, and how they are served."""

import ipaddress
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from semmem.errors import ConfigurationError

# A stream of notifications never ends by itself, so stopping cannot wait for all requests.
_GRACE_SECONDS = 10


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise ConfigurationError(
            f"Cannot listen on port {port} of {host}: {cause}; choose another with --port."
        ) from error
    # Connections inherit this. Without it, a reply's second write waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket, token: str | None) -> str:
    host, port = listener.getsockname()[:2]
    root = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    return f"{root}token/{token}/" if token else root


def serve(app: ASGIApp, listener: socket.socket) -> None:
    # At this level no request is logged, and so no token in its path.
    config = uvicorn.Config(
        app, log_level="warning", ws="none", timeout_graceful_shutdown=_GRACE_SECONDS
    )
    with suppress(KeyboardInterrupt):  # Ctrl-C is the normal way to stop a server
        uvicorn.Server(config).run([listener])
