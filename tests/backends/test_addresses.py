"""Where the real clients send their first request. It is caught before any connection is made."""

import httpx
import pytest

from semmem.store.index.engines import resolve_backend
from semmem_backends import IndexFailedError

pytestmark = pytest.mark.extras


@pytest.mark.parametrize("engine", ["qdrant", "chroma"])
@pytest.mark.parametrize(
    ("url", "place"),
    [
        ("https://index.test", ("https", "index.test", 443)),
        ("http://index.test/", ("http", "index.test", 80)),
        ("https://index.test/vectors", ("https", "index.test", 443)),
        ("https://index.test:6333", ("https", "index.test", 6333)),
        ("http://http-index:8001", ("http", "http-index", 8001)),
        ("http://[::1]:8001", ("http", "::1", 8001)),
    ],
)
def test_a_url_means_what_it_means_anywhere(monkeypatch, engine, url, place):
    asked = []

    def refuse(_, request):
        asked.append(request.url)
        raise httpx.ConnectError("refused")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", refuse)
    with pytest.raises(IndexFailedError):
        resolve_backend(f"{engine}+{url}").drop("semmem_1")
    first = asked[0]
    assert (
        first.scheme,
        first.host,
        first.port or {"http": 80, "https": 443}[first.scheme],
    ) == place
    assert first.path.startswith("/vectors/") == url.endswith("/vectors")
