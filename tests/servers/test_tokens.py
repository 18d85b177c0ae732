"""With no settings, each server lets in the store's owner and nobody else."""

import asyncio
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest
from playwright.sync_api import expect

from semmem.servers.tokens import Tokens
from tests.servers.browser import browser  # noqa: F401
from tests.servers.test_mcp import use_every_tool
from tests.support import free_port, holds

pytestmark = pytest.mark.extras


@pytest.fixture(autouse=True)
def configuration(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_config_path", lambda *_, **__: tmp_path / "config")
    return tmp_path / "config"


def token_of(store):
    return Tokens.of_store(str(store)).own


@contextmanager
def started(store, *arguments, **environment):
    """The address that the command prints. It must print the token nowhere else."""
    command = [sys.executable, "-m", "semmem", *arguments, f"--port={free_port()}"]
    with subprocess.Popen(
        [*command, f"--store={store}"],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            line = next(line for line in server.stdout if "Serving" in line)
            yield re.search(r"http://\S+", line)[0]
        finally:
            server.terminate()
        assert token_of(store) not in server.stdout.read()


def assert_guarded(store, method, address):
    token = (store / ".token").read_text()
    bare = address.replace(f"/token/{token}", "")

    def reply(url, **headers):
        return httpx2.request(method, url, headers=headers, timeout=60)

    assert reply(bare).status_code == 401
    assert reply(bare, Authorization="Bearer").status_code == 401
    assert reply(bare, Authorization=f"Bearer {token[:-1]}").status_code == 401
    assert reply(address.replace(token, "guess")).status_code == 401
    assert reply(address, Origin="http://site.example").status_code == 403
    assert reply(address, Host="site.example").status_code == 403
    for admitted in (reply(address), reply(bare, Authorization=f"Bearer {token}")):
        assert admitted.status_code not in (401, 403, 404)
        assert "set-cookie" not in admitted.headers
        assert admitted.headers["referrer-policy"] == "same-origin"
    assert httpx2.get(httpx2.URL(bare).join("/health")).status_code == 200


def test_serve(store):
    with started(store, "serve") as address:
        assert_guarded(store, "GET", f"{address}v1/sources")
        note = {"text": "The reef has a bell."}
        assert httpx2.post(f"{address}v1/remember", json=note, timeout=60).status_code == 200
        description = httpx2.get(address.rstrip("/"), follow_redirects=True)
        assert "/v1/recall" in description.json()["paths"]
        assert token_of(store) not in httpx2.get(httpx2.URL(address).join("/openapi.json")).text


@pytest.mark.parametrize("wraps", [False, True])
def test_mcp(store, tmp_path, wraps):
    idle = {"command": str(tmp_path / "absent")}
    (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"idle": idle}}))
    with started(store, "mcp", "--http", *(["--wrap", file] if wraps else [])) as address:
        assert_guarded(store, "POST", address)
        asyncio.run(use_every_tool(address))


def test_ui_opens_in_a_browser_with_no_token_on_its_command_line(store, tmp_path, browser):  # noqa: F811
    os.mkfifo(given := tmp_path / "given")
    (program := tmp_path / "browser").write_text(f'#!/bin/sh\nprintf %s "$*" > "{given}"\n')
    program.chmod(0o700)
    with started(store, "ui", "--open", BROWSER=str(program), TMPDIR=str(tmp_path)) as address:
        assert_guarded(store, "GET", address)
        opened = given.read_text()
        assert token_of(store) not in opened
        assert next(tmp_path.glob("*/open.html")).parent.stat().st_mode & 0o077 == 0
        with browser.new_page() as page:
            page.goto(opened, wait_until="commit")
            expect(page.locator("h1")).to_have_text("Start with something to read")
            assert page.context.cookies() == []


def test_servers_that_start_at_once_agree_on_one_private_token(store):
    store.mkdir()
    with ThreadPoolExecutor(8) as pool:
        tokens = set(pool.map(token_of, [store] * 8))
    assert tokens == {(store / ".token").read_text()}
    assert (store / ".token").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("spoil", [lambda f: f.chmod(0o644), lambda f: f.write_text("\n")])
def test_a_token_that_others_could_read_or_an_empty_one_is_replaced(store, spoil):
    store.mkdir()
    first = token_of(store)
    spoil(store / ".token")
    second = token_of(store)
    assert (second != first, len(second), token_of(store)) == (True, 48, second)
    assert (store / ".token").stat().st_mode & 0o777 == 0o600


def test_a_store_with_no_writable_folder_keeps_it_in_the_configuration(
    store, configuration, monkeypatch
):
    assert token_of(":memory:") != token_of(":memory:")
    assert not configuration.exists()
    store.mkdir()
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    places = [store, "postgresql://ada:old@db/one", "postgresql://ada:old@db/two"]
    tokens = [token_of(place) for place in places]
    assert len(set(tokens)) == 3
    assert [token_of(str(place).replace(":old", ":new")) for place in places] == tokens
    assert [file.stat().st_mode & 0o077 for file in configuration.glob("tokens/*")] == [0] * 6
    assert list(store.iterdir()) == []


def test_a_token_that_cannot_be_kept_still_guards_and_is_warned_of(configuration, caplog):
    configuration.write_text("not a folder")
    assert len(token_of("postgresql://db/one")) == 48
    assert "cannot be kept" in caplog.text


def test_no_backup_export_or_reading_of_the_folder_holds_it(memory, semmem, store, tmp_path):
    token = token_of(store)
    (tmp_path / "note.txt").write_text("The reef has a bell.")
    assert semmem("ingest", tmp_path, store=tmp_path / "reader").status == 0
    memory.remember("The reef has a bell.")
    memory.backup(tmp_path / "backup")
    memory.export(tmp_path / "export.jsonl")
    assert token not in (tmp_path / "export.jsonl").read_text()
    assert not holds(tmp_path / "backup", token)
    assert not holds(tmp_path / "reader", token)
