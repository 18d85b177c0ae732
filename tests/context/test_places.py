"""`ingest_from`: what a model may have read by reference."""

import os
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler

import pytest

from semmem import ConfigurationError, Fetcher
from tests.provider import send, serving
from tests.support import BAKERY, LIGHTHOUSE


@pytest.fixture
def root(tmp_path):
    for name, text in (("root", LIGHTHOUSE), ("root-private", BAKERY)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text(text)
    (tmp_path / "root" / "link.txt").symlink_to(tmp_path / "root-private" / "notes.txt")
    (tmp_path / "root" / "linked").symlink_to(tmp_path / "root-private")
    return tmp_path / "root"


def ingest_from(memory, location, **allowed):
    return memory.tools(**allowed).call("ingest_from", {"location": str(location)})


def test_a_file_is_stored_without_passing_through_the_reply(memory, root):
    assert ingest_from(memory, "notes.txt", roots=[root]) == "[semmem: stored 6 new facts under S1]"
    assert memory.search("lamp")[0].source == str(root / "notes.txt")


@pytest.mark.parametrize(
    "location",
    [
        "../root-private/notes.txt",
        "../root-private/absent.txt",
        "{root}-private/notes.txt",
        "link.txt",
        "linked/notes.txt",
        "linked",
        "file://{root}/notes.txt",
        "http://127.0.0.1/",
    ],
)
def test_nothing_outside_the_roots_is_read(memory, root, location):
    assert "may not be read" in ingest_from(memory, location.format(root=root), roots=[root])
    assert memory.sources() == []


def test_a_folder_is_read_without_its_links_that_lead_out(memory, root):
    reply = ingest_from(memory, root, roots=[root])
    assert "6 new facts from 1 source(s); not read: 1 file(s)." in reply
    assert [each.name for each in memory.sources()] == [str(root / "notes.txt")]


def test_what_a_folders_file_lacks_is_reported_as_for_the_file_alone(memory, root):
    (root / "mail").mkdir()
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "ida@example.org", "Gulls"
    mail.set_content("Gulls nest here.")
    mail.add_attachment(b"\0\1\2", "application", "octet-stream", filename="nest.bin")
    (root / "mail" / "gulls.eml").write_bytes(bytes(mail))
    for location in ("mail/gulls.eml", "mail"):
        assert "nest.bin" in ingest_from(memory, location, roots=[root])


def test_a_pipe_is_refused_rather_than_waited_for(memory, root):
    os.mkfifo(root / "pipe")
    assert "not an ordinary file" in ingest_from(memory, "pipe", roots=[root])


def test_a_url_goes_through_the_fetcher_and_its_guard(memory, root):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            send(self, 200, BAKERY.encode(), {"Content-Type": "text/plain"})

    with serving(Site) as url:
        assert "private" in ingest_from(memory, url, fetcher=Fetcher())
        assert "3 new facts" in ingest_from(memory, url, fetcher=Fetcher(allow_private=True))
    assert "may not be read" in ingest_from(memory, root / "notes.txt", fetcher=Fetcher())


def test_the_tool_is_there_only_when_something_is_allowed(memory, root):
    assert "ingest_from" not in memory.tools()
    with pytest.raises(ConfigurationError, match="not a folder"):
        memory.tools(roots=[root / "absent"])


def test_a_stores_token_cannot_be_read(memory, store):
    (store / ".token").write_text("made-up-sesame")
    reply = memory.tools(roots=[store.parent]).call("ingest_from", {"location": "store/.token"})
    assert "is part of a store" in reply
