"""Nothing is lost on the page without a warning."""

import re

import pytest
from playwright.sync_api import expect

from semmem import Researcher
from tests.provider import Provider
from tests.servers.browser import QUESTION, browser, page, port  # noqa: F401
from tests.support import LIGHTHOUSE, holds, survey

pytestmark = pytest.mark.extras

FERRY, TIDE = "The ferry leaves at nine.", "The tide turns at noon."


def upload(page, *files):
    page.get_by_label("Drop files here").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files]
    )


def open_facts(memory):
    return {(hit.source, hit.text) for hit in memory.search("The ", 10, exact=True)}


def test_erasing_a_fact_names_the_runs_that_it_touches(page, memory):
    model = Provider(synthesis=["It was lit in 1871 [S1]."]).model("openai:gpt-6-luna")
    Researcher(memory, sources=lambda _: LIGHTHOUSE, model=model).run(QUESTION)
    page.goto("./#source?id=S1")
    page.get_by_role("button", name="first lit in 1871").click()
    page.get_by_role("button", name="Erase this fact").click()
    expect(page.locator("#confirm")).to_contain_text(f"run 1, “{QUESTION}”")
    page.get_by_role("button", name="Keep it").click()
    assert memory.search("first lit in 1871", exact=True)


@pytest.mark.parametrize(
    ("choice", "outcome", "left"),
    [
        ("Keep both", "1 new fact", {("plan.md", FERRY), ("plan (2).md", TIDE)}),
        ("Replace it", "1 of its earlier version closed", {("plan.md", TIDE)}),
        ("Skip this one", "Skipped", {("plan.md", FERRY)}),
    ],
)
def test_a_different_file_of_a_stored_name_asks_first(page, memory, choice, outcome, left):
    page.goto("./#add")
    upload(page, ("plan.md", FERRY), ("plan.md", TIDE), ("plan.md", FERRY))
    rows = page.locator(".uploads li")
    expect(rows).to_contain_text(["1 already known", "A different plan.md", "1 new fact"])
    assert open_facts(memory) == {("plan.md", FERRY)}
    page.get_by_role("button", name=choice).click()
    expect(rows.nth(1)).to_contain_text(outcome)
    assert open_facts(memory) == left


def test_an_erasure_leaves_a_waiting_question_in_the_list(page, memory):
    memory.ingest(FERRY, source="plan.md")
    page.goto("./#add")
    upload(page, ("plan.md", TIDE))
    page.goto("./#source?id=S1")
    page.get_by_role("button", name="Erase this source").click()
    page.get_by_role("button", name="Erase", exact=True).click()
    page.get_by_role("button", name="Replace it").click()
    expect(page.locator(".uploads li")).to_contain_text("1 new fact")


def test_a_reload_while_uploads_wait_asks_and_then_names_what_was_dropped(page, memory):
    def accept(dialog):
        asked.append(dialog.type)
        dialog.accept()

    asked = []
    page.goto("./#add")
    page.get_by_role("heading").click()  # a browser asks only once the page has been touched
    upload(page, ("ferry.txt", FERRY))
    expect(page.locator(".progress")).to_contain_text("Ready")
    page.route("**/api/sources?*", lambda _: None)
    upload(page, ("tide.txt", TIDE), ("varde.txt", LIGHTHOUSE))
    page.on("dialog", accept)
    page.reload()
    assert asked == ["beforeunload"]
    dropped = [re.compile(f"{name}.*Add it again") for name in ("tide.txt", "varde.txt")]
    expect(page.locator(".uploads li")).to_have_text(dropped)
    expect(page.locator("#toast")).to_contain_text("2 uploads did not finish")
    page.reload()
    page.remove_listener("dialog", accept)
    assert asked == ["beforeunload"]


def test_what_else_holds_the_words_is_listed_and_can_be_erased_next(page, memory, store):
    claim = "Quillon Ashby lit the Varde lamp in the winter of 1871."
    memory.ingest(claim, source="claim.org")
    memory.ingest(f"Nobody has shown that {claim} {FERRY}", source="doubt.org")
    memory.thread("chat").add("user", f"I have heard that {claim}")
    others = list(memory.erase(source="claim.org", dry_run=True).also_in)
    assert sorted(others) == ["doubt.org", "thread:chat"]

    def press(name):
        page.locator("#confirm").get_by_role("button", name=name, exact=True).click()

    listed = page.locator("#confirm .also bdi")
    page.goto("./#source?id=S1")
    page.get_by_role("button", name="Erase this source").click()
    expect(listed).to_have_text(others)
    press("Erase")
    press("Erase doubt.org…")
    press("Keep it")
    expect(listed).to_have_text(others)
    press("Erase thread:chat…")
    press("Erase")
    expect(page.locator("#confirm-title")).to_contain_text("Erased")
    expect(listed).to_have_text(["doubt.org"])
    assert holds(store, "Quillon")
    press("Erase doubt.org…")
    press("Erase")
    expect(page.locator("#confirm")).to_be_hidden()
    assert not holds(store, "Quillon")


@pytest.mark.parametrize("name", ["R1", "S1"])
def test_the_source_in_view_is_the_one_erased_whatever_its_name(page, memory, name):
    memory.offload(survey("gull"), source="count")
    memory.ingest(FERRY, source=name)
    page.goto("./#source?id=S2")
    expect(page.locator(".marked")).to_have_text([FERRY])
    page.get_by_role("button", name="Erase this source").click()
    expect(page.locator("#confirm blockquote")).to_have_text(FERRY)
    page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.locator("#toast")).to_have_text("Erased 1 fact.")
    assert [each.name for each in memory.sources()] == ["count"]
