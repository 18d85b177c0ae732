"""Adding, reading and erasing sources on the page, and following a report's citations."""

import json
import re
import shlex
import subprocess

import httpx2
import pytest
from playwright.sync_api import expect

from semmem import Researcher, limits
from semmem.servers.page import sources
from tests.provider import Provider
from tests.servers.browser import HOME, QUESTION, ask, browser, page, port  # noqa: F401
from tests.support import BAKERY, LIGHTHOUSE, holds, pdf_of, survey

pytestmark = pytest.mark.extras

NARROW = {"width": 380, "height": 700}
MIXED = """# Buoys

The buoys were painted in May. Two had rusted.

| buoy | depth |
|---|---|
| North | 12 |
| South | 31 |

```python
def moor(buoy):
    return buoy.chain
```
"""


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_to(page, locator):
    for _ in range(40):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab never reached it")


def test_an_empty_store_takes_files_and_tells_each_ones_fate(page, memory, monkeypatch):
    monkeypatch.setattr(limits, "SOURCE_BYTES", 5_000)
    page.goto("./")
    page.get_by_label("Drop files here").set_input_files(
        [
            file("varde.pdf", pdf_of("The lighthouse was first lit in 1871.")),
            file("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(99)),
            file("huge.txt", b"word " * 100_000),
            file("Ärzte.txt", BAKERY.encode("utf-16")),
        ]
    )
    outcomes = ["3 new facts", "over the limit", "is a binary image", "1 new fact"]
    expect(page.locator(".uploads li")).to_contain_text(outcomes)
    page.get_by_role("link", name="Ask a question").click()
    page.get_by_label("Question").fill(QUESTION)
    page.keyboard.press("Enter")
    expect(page.locator(".prompt")).to_contain_text("1871")
    assert memory.stats().pending == 0


def test_a_file_can_be_dropped_on_any_view_and_embedding_shows_progress(page, embedder):
    embedder.open.clear()
    page.goto("./#runs")
    expect(page.locator("h1")).to_be_visible()
    dropped = page.evaluate_handle(
        "text => { let d = new DataTransfer(); d.items.add(new File([text], 'a.txt')); return d }",
        LIGHTHOUSE,
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("progressbar", name="Embedding: 6 facts to go")).to_be_visible()
    embedder.open.set()
    expect(page.locator(".progress")).to_contain_text("Ready")


def test_text_is_pasted_read_and_erased_by_keyboard_in_a_narrow_window(page, memory, store):
    page.set_viewport_size(NARROW)
    page.goto("./")
    tab_to(page, page.get_by_label("Text", exact=True))
    page.keyboard.insert_text(MIXED)
    page.keyboard.press("Tab")
    page.keyboard.type("buoys.md\n")
    expect(page.locator(".progress")).to_contain_text("Ready")
    assert fits_its_window(page)
    tab_to(page, page.get_by_role("link", name="S1"))
    page.keyboard.press("Enter")

    expect(page.locator(".text td")).to_have_text(["North", "12", "South", "31"])
    assert page.locator(".text pre").inner_text() == "def moor(buoy):\n    return buoy.chain"
    assert fits_its_window(page)
    tab_to(page, page.locator(".marked").first)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#fact mark")).to_have_text("Two had rusted.")
    page.keyboard.press("Escape")

    tab_to(page, page.get_by_role("button", name="Erase this source"))
    page.keyboard.press("Enter")
    expect(page.locator("#confirm")).to_contain_text("5 facts will go")
    assert holds(store, "rusted")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Start with something to read")
    assert not holds(store, "rusted")


@pytest.mark.both_record_stores
def test_a_long_result_is_read_whole_beside_its_digest(page, memory, monkeypatch):
    monkeypatch.setattr(sources, "_FACTS_A_PAGE", 40)
    digest = memory.offload(survey("gull"), source="count")
    page.goto("./#source?id=S1")
    assert page.locator(".digest pre").inner_text() == digest
    first = page.locator(".marked").all_inner_texts()
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".marked")).to_have_count(20)
    assert "\n\n".join(first + page.locator(".marked").all_inner_texts()) == survey("gull")

    memory.erase(fact=memory.search("cliff number 0 ", exact=True)[0])
    page.reload()
    expect(page.locator(".digest")).to_contain_text("no digest on record")


def test_erasing_a_sources_last_fact_can_be_tried_again_and_leads_to_the_list(page, memory):
    memory.ingest("The reef has a bell.", source="reef")
    memory.ingest(BAKERY, source="bread")
    page.goto("./#source?id=S1")
    page.locator(".marked").click()
    page.get_by_role("button", name="Erase this fact").click()
    expect(page.locator("#confirm")).to_be_visible()
    page.route("**/api/erasure?*", lambda route: route.abort(), times=1)
    for _ in range(2):
        page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("bread")])
    expect(page.locator("main .problem")).to_have_count(0)


def test_the_namespace_is_switched_and_every_suggested_command_works(page, open_memory, tmp_path):
    open_memory().remember("The reef has a bell.")
    open_memory(namespace="Zoë's team").ingest(LIGHTHOUSE, source="varde")
    page.goto("./#sources")
    page.get_by_label("Namespace").select_option("Zoë's team")
    expect(page.locator("tbody tr")).to_have_text([re.compile("varde")])
    for view in ("Threads", "Topics", "Runs"):
        page.get_by_role("link", name=view).click()
        expect(page.locator("h1")).to_contain_text(view, ignore_case=True)
        words = shlex.split(page.locator(".command").inner_text())
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
        page.reload()
        expect(page.locator("main a")).not_to_have_count(0)
    assert open_memory().threads() == []


@pytest.mark.both_record_stores
@pytest.mark.parametrize("typed", ["ärzte", " ARZTE ", "s2", "[S2] ", "praxis"])
def test_the_filter_ignores_case_accents_and_spaces_and_takes_a_label(port, memory, typed):
    memory.ingest(BAKERY, source="bread")
    memory.ingest(LIGHTHOUSE, source="praxis.de", title="Ärzte")
    found = httpx2.get(f"http://127.0.0.1:{port}{HOME}api/sources", params={"filter": typed})
    assert [each["label"] for each in found.json()["items"]] == ["S2"]


def test_the_address_is_obeyed_or_its_fault_is_told(page, memory):
    memory.ingest(LIGHTHOUSE, source="varde")
    for budget in (155, 5000, 7):
        page.goto(f"./#ask?query=lighthouse&budget={budget}&names=0.555")
        expect(page.locator(".included h2")).to_contain_text(f"of {budget:,} tokens")
        expect(page.get_by_role("slider", name="names")).to_have_value("0.555")
        expect(page.locator(".caution")).to_have_count(0)
    page.goto("./#ask?query=lighthouse&budget=lots&as_of=soon")
    expect(page.locator(".caution")).to_contain_text(["budget as “lots”", "as_of as “soon”"])
    page.goto("./#ask?query=lighthouse&as_of=1990-01-01")
    expect(page.locator(".answer")).to_contain_text("Better ones hold today")


def test_the_prompt_and_every_control_are_in_view_on_a_small_laptop(page, memory):
    memory.ingest(survey("lighthouse"), source="count")
    page.set_viewport_size({"width": 1366, "height": 620})
    ask(page, "How many nesting pairs did the survey count?")
    for scrolled in (0, 600):
        page.evaluate(f"scrollTo(0, {scrolled})")
        for each in page.locator("aside input, aside button, .prompt pre").all():
            expect(each).to_be_in_viewport(ratio=1)


def test_a_citation_opens_the_cited_source_at_its_quote(page, memory):
    lit = "The Varde lighthouse was first lit by Quillon Ashby in 1871."
    memory.ingest(f"{survey('north', 30)}\n\n{lit}\n\n{survey('south', 30)}", source="one.org")
    model = Provider(synthesis=["Waves.\n\n" * 40 + "Ashby lit it in 1871 [S1]."])
    Researcher(memory, model=model.model("openai:gpt-6-luna")).run(QUESTION)
    memory.ingest(lit, source="two.org")
    page.set_viewport_size(NARROW)
    page.goto("./#run?id=1")
    for _ in range(2):
        page.locator("a.cite").click()
        expect(page.get_by_role("button", name="Quillon")).to_be_in_viewport(ratio=1)
    assert fits_its_window(page)
    page.keyboard.press("Enter")
    page.locator("#fact details[open]").get_by_role("link", name="one.org").click()
    expect(page.locator(".sought")).to_have_text(lit)
    expect(page.locator(".sought")).to_be_in_viewport()


def test_the_downloaded_report_stands_alone_and_keeps_markup_as_text(page, memory, browser):
    trap = '<img src="http://127.0.0.1:1/x" class="trap"><script>throw 1</script>'
    memory.remember(f"The lighthouse {trap}", f'https://a.example/"{trap}')
    answer = (
        f"**The lighthouse** {trap} ![a](http://127.0.0.1:1/a) [b](javascript:1) &#xFFFC;9 [S1]"
    )
    model = Provider(synthesis=[answer]).model("openai:gpt-6-luna")
    Researcher(memory, model=model).run(f"lighthouse </title>{trap}")
    page.goto("./#run?id=1")
    saved = {}
    for name in ("HTML", "JSON"):
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        assert HOME not in download.value.url
        saved[name] = download.value.path().read_text(encoding="utf-8")
    assert json.loads(saved["JSON"])["answer"] == answer
    page.goto("about:blank")
    page.set_content(saved["HTML"])
    expect(page.locator("img, script, link, .trap, a[href^=javascript]")).to_have_count(0)
    expect(page.locator(".prose")).to_contain_text(f"The lighthouse {trap}")
    expect(page.locator(page.locator("a.cite").get_attribute("href"))).to_contain_text(trap)
