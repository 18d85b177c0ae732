import gzip
import socket
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import pytest

from semmem import Fetcher, InputError, Researcher
from tests.provider import send, serving
from tests.support import LIGHTHOUSE


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        with suppress(OSError):
            self.route()

    def route(self):
        if self.path.startswith("/to/"):
            send(self, 302, headers={"Location": self.path.removeprefix("/to/")})
        elif self.path == "/loop":
            send(self, 302, headers={"Location": "/loop"})
        elif self.path == "/bomb":
            send(self, 200, gzip.compress(b"0" * 500_000), {"Content-Encoding": "gzip"})
        elif self.path == "/short-gzip":
            send(self, 200, gzip.compress(LIGHTHOUSE.encode())[:-40], {"Content-Encoding": "gzip"})
        elif self.path == "/short":
            send(self, 200, b"Half", {"Content-Length": 100})
        elif self.path == "/drip":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            for _ in range(200):
                self.wfile.write(b"x")
                time.sleep(0.02)
        else:
            pages = {"/page": f"<p>{LIGHTHOUSE}</p>".encode(), "/big": b"x" * 5000}
            send(self, 200 if self.path in pages else 404, pages.get(self.path, b""))


@pytest.fixture(scope="module")
def site():
    with serving(Site) as url:
        yield url


@pytest.fixture
def resolve_inner_to(monkeypatch):
    """Stubs the resolver for the host "inner.test", and lets nothing but loopback be dialled."""
    resolve, connect = socket.getaddrinfo, socket.create_connection

    def only_loopback(address, *args):
        assert address[0] == "127.0.0.1"
        return connect(address, *args)

    def stub(*addresses):
        answer = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (each, 80)) for each in addresses]
        monkeypatch.setattr(
            socket,
            "getaddrinfo",
            lambda host, *a, **k: answer if host == "inner.test" else resolve(host, *a, **k),
        )

    monkeypatch.setattr(socket, "create_connection", only_loopback)
    return stub


def test_a_page_is_read_through_a_redirect_when_allowed(memory, site):
    researcher = Researcher(memory, sources=f"{site}/to//page", fetcher=Fetcher(allow_private=True))
    assert "whale oil" in researcher.run("What did the lamp burn?").evidence


def test_loopback_is_refused_by_default(site):
    with pytest.raises(InputError, match="private address"):
        Fetcher()(f"{site}/page")


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.7",
        "192.168.0.7",
        "169.254.0.7",
        "100.64.0.7",
        "0.0.0.0",
        "224.0.0.7",
        "::1",
        "fe80::7%lo",
        "fd00::7",
        "::ffff:10.0.0.7",
        "64:ff9b::a00:7",
        "2002:a00:7::",
    ],
)
def test_private_addresses_are_refused_after_a_redirect_too(site, resolve_inner_to, address):
    resolve_inner_to(address)
    for url in ("http://inner.test/", f"{site}/to/http://inner.test/"):
        with pytest.raises(InputError, match=r"inner\.test is a private address"):
            Fetcher(allow_private=["127.0.0.1"])(url)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/big", "larger than 2,000"),
        ("/bomb", "larger than 2,000"),
        ("/loop", "redirects more than 5"),
        ("/drip", "took over 1 seconds"),
        ("/short", "stopped before the end"),
        ("/short-gzip", "stopped before the end"),
        ("/missing", "answered 404"),
        ("/to/file:///nowhere", "only http and https"),
    ],
)
def test_limits(site, path, reason):
    with pytest.raises(InputError, match=reason):
        Fetcher(allow_private=True, max_bytes=2000, timeout=1)(site + path)
