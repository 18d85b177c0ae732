"""Fixtures for testing the page in real Chromium."""

import os
import shutil
from urllib.parse import urljoin

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from semmem.servers.app import build_app
from semmem.servers.page.routes import router
from semmem.servers.tokens import Tokens
from tests.servers.support import serving

QUESTION = "When was the lighthouse first lit?"
TOKENS = Tokens.of_store(":memory:")
HOME = f"/token/{TOKENS.own}/"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    # The headless shell is Chromium without its own windows, and takes half the time.
    usual = ("chromium-headless-shell", "chromium", "google-chrome")
    names = (os.environ.get("SEMMEM_TEST_BROWSER"), *usual)
    program = next(filter(None, (name and shutil.which(name) for name in names)), None)
    assert program, "Install Chromium, or name it in SEMMEM_TEST_BROWSER."
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def port(memory, open_memory):
    def open_namespace(name):
        return memory if name == memory.namespace else open_memory(namespace=name)

    with serving(build_app(router, open_namespace, memory.namespace, TOKENS)) as port:
        yield port


@pytest.fixture
def page(browser, port):
    yield from watched_page(browser, port)


def watched_page(browser, port):
    """A page on which no script may fail, and nothing may be loaded from elsewhere.

    A new window costs more than most tests do, so they share one. Each has its own origin.
    """
    home, errors, requests = f"http://127.0.0.1:{port}{HOME}", [], []
    page = browser.contexts[0].pages[0] if browser.contexts else browser.new_page()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")
    listeners = {
        "pageerror": errors.append,
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    page.goto = lambda address: Page.goto(page, urljoin(home, address))
    yield page
    page.unroute_all()
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert errors == []
    assert [url for url in requests if not url.startswith(home)] == []


def ask(page, question):
    page.goto("./")
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).not_to_contain_text("Ask a question")
