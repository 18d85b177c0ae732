"""Fetching a page, within limits of size, time and redirects, and never from a private address."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from semmem.errors import InputError

_HEADERS = {"User-Agent": "semmem", "Accept-Encoding": "gzip", "Connection": "close"}
_REDIRECTS = (301, 302, 303, 307, 308)
# IPv6 ranges whose addresses embed an IPv4 address in their last 32 bits.
_EMBEDDING_IPV4 = [ipaddress.ip_network(net) for net in ("64:ff9b::/96", "::ffff:0:0/96", "::/96")]


@dataclass(frozen=True, kw_only=True)
class Fetcher:
    """Called with a URL, it returns the page's bytes, or raises `InputError` with the reason.

    Args:
        max_bytes: The largest page, once it is decompressed.
        timeout: Seconds for the whole fetch, with its `max_redirects` redirects.
        allow_private: `True`, or the host names that may be on a private network.
    """

    max_bytes: int = 10_000_000
    timeout: float = 20
    max_redirects: int = 5
    allow_private: bool | Collection[str] = False

    def __call__(self, url: str) -> bytes:
        deadline = time.monotonic() + self.timeout
        place = url
        try:
            for _ in range(self.max_redirects + 1):
                with self._response(urlsplit(place), deadline) as response:
                    location = response.getheader("Location")
                    if response.status not in _REDIRECTS or not location:
                        return self._body(response)
                place = urljoin(place, location)
            reason = f"it redirects more than {self.max_redirects} times"
        except (OSError, ValueError, http.client.HTTPException, zlib.error) as error:
            late = time.monotonic() >= deadline or isinstance(error, TimeoutError)
            reason = f"it took over {self.timeout:g} seconds" if late else str(error)
        raise InputError(f"{url} was not fetched: {reason}.")

    @contextmanager
    def _response(self, url: SplitResult, deadline: float) -> Iterator[http.client.HTTPResponse]:
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("only http and https URLs are read")
        port = url.port or (443 if url.scheme == "https" else 80)
        with self._connect(url.hostname, port, deadline) as plain, _cut_off(plain, deadline):
            connection = http.client.HTTPConnection(url.hostname, port)
            connection.sock = plain
            if url.scheme == "https":
                connection.default_port = 443
                connection.sock = _tls().wrap_socket(plain, server_hostname=url.hostname)
            with closing(connection):
                target = (url.path or "/") + (f"?{url.query}" if url.query else "")
                connection.request("GET", quote(target, "%/:=&?~+!$,;'@()*[]"), headers=_HEADERS)
                with connection.getresponse() as response:
                    yield response

    def _connect(self, host: str, port: int, deadline: float) -> socket.socket:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = [str(address[0]) for *_, address in found]
        allowed = self.allow_private or ()
        hosts = [allowed] if isinstance(allowed, str) else allowed
        if hosts is not True and host not in hosts and not all(map(is_public, addresses)):
            raise ValueError(f"{host} is a private address; allow_private permits it")
        # Connect to the checked address, not the host name, to prevent DNS rebinding.
        for address in addresses[:-1]:
            with suppress(OSError):  # the last address reports the failure
                return socket.create_connection((address, port), _left(deadline) / 2)
        return socket.create_connection((addresses[-1], port), _left(deadline))

    def _body(self, response: http.client.HTTPResponse) -> bytes:
        if response.status != 200:
            raise ValueError(f"the server answered {response.status}")
        body = response.read(self.max_bytes + 1)
        if len(body) <= self.max_bytes and response.length:
            raise ValueError("the server stopped before the end")
        if len(body) <= self.max_bytes and response.getheader("Content-Encoding") == "gzip":
            unpacker = zlib.decompressobj(wbits=31)
            body = unpacker.decompress(body, self.max_bytes + 1)
            if len(body) <= self.max_bytes and not unpacker.eof:
                raise ValueError("the server stopped before the end")
        if len(body) > self.max_bytes:
            raise ValueError(f"it is larger than {self.max_bytes:,} bytes")
        return body


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(parsed, ipaddress.IPv6Address):
        if any(parsed in network for network in _EMBEDDING_IPV4):
            parsed = ipaddress.IPv4Address(parsed.packed[-4:])
        elif parsed.sixtofour or parsed.teredo or parsed.is_site_local:
            return False
    return parsed.is_global and not parsed.is_multicast


@contextmanager
def _cut_off(connected: socket.socket, deadline: float) -> Iterator[None]:
    """Shut the socket at the deadline. A timeout per read would not stop a slow trickle."""
    with connected.dup() as twin:

        def cut() -> None:
            with suppress(OSError):  # already closed by the server
                twin.shutdown(socket.SHUT_RDWR)

        connected.settimeout(_left(deadline))
        timer = threading.Timer(_left(deadline), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
    _left(deadline)  # raises after the deadline, since a truncated body can look complete


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _tls() -> ssl.SSLContext:
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())  # some Pythons have no system certificates
    return context
