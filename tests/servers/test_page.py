"""The page, in real Chromium, on a real store."""

import http.client
import re

import pytest
from playwright.sync_api import expect

from semmem import Researcher
from semmem.servers.page import routes
from semmem.servers.page.listings import PAGE
from tests.provider import Provider
from tests.servers.browser import HOME, QUESTION, ask, browser, page, port  # noqa: F401
from tests.support import BAKERY, LIGHTHOUSE, holds, survey

pytestmark = pytest.mark.extras


def test_the_budget_decides_what_gets_in(page, memory):
    memory.ingest(f"{LIGHTHOUSE}\n\n{survey('north', 5)}", source="varde.org")
    ask(page, QUESTION)
    for budget in (900, 70):
        page.get_by_label("Budget").fill(str(budget))
        context = memory.recall(QUESTION, budget=budget)
        expect(page.locator(".included h2")).to_contain_text(f"{context.tokens} of {budget} tokens")
        expect(page.locator(".included .words")).to_have_text([hit.text for hit in context.hits])
        expect(page.locator(".left-out .fact")).to_have_count(context.omitted)
    assert context.omitted
    parts = page.locator(".included .parts").first
    expect(parts).to_contain_text(f"keywords {context.hits[0].parts['keywords']:.2f}")
    page.get_by_label("keywords").fill("0")
    expect(parts).not_to_contain_text("keywords")
    page.reload()
    expect(page.get_by_label("keywords")).to_have_value("0")
    page.get_by_role("button", name="Reset").click()
    expect(parts).to_contain_text("keywords")


def test_a_date_brings_back_the_past_and_its_history(page, memory):
    memory.remember("Maya lives in London.", key="city", date="2024-01-01")
    memory.remember("Maya lives in Paris.", key="city", date="2025-01-01")
    ask(page, "Where does Maya live?")
    expect(page.locator(".included .words")).to_have_text(["Maya lives in Paris."])
    page.get_by_label("As of").fill("2024-06-01")
    page.get_by_role("button", name=re.compile("London.*outdated as of 2025-01-01")).click()
    expect(page.locator(".history li")).to_contain_text(["2024-01-01 to 2025-01-01", "Paris"])


@pytest.mark.both_record_stores
def test_a_fact_is_opened_and_erased_by_keyboard(page, memory, store):
    lit = "The Varde lighthouse was first lit by Quillon Ashby in 1871."
    memory.ingest(f"🌊 Reefs are many. {lit} Ships are few.", source="one.org")
    memory.ingest(f"🌊 Reefs are wet. {lit}", source="two.org")
    ask(page, QUESTION)
    while "Quillon" not in page.evaluate(
        "document.activeElement.closest('.fact')?.innerText ?? ''"
    ):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#fact mark")).to_have_text([lit, lit])
    expect(page.locator("#fact blockquote").first).to_contain_text("🌊 Reefs are")
    page.get_by_role("button", name="Erase this fact").press("Enter")
    expect(page.locator("#confirm")).to_be_visible()
    page.keyboard.press("Enter")  # the safe choice has the focus
    expect(page.locator("#confirm")).to_be_hidden()
    assert holds(store, "Quillon")
    page.keyboard.press("Enter")
    expect(page.locator("#confirm")).to_be_visible()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#toast")).to_have_text("Erased 1 fact.")
    expect(page.locator("main")).not_to_contain_text("Quillon")
    assert not holds(store, "Quillon")


@pytest.mark.both_record_stores
def test_sources_threads_and_topics_are_paged(page, memory, open_memory):
    open_memory(namespace="other").ingest(BAKERY, source="private.org")
    memory.ingest(survey("north", PAGE + 2), source="100%_north")
    memory.ingest([{"url": f"https://x.org/{n}", "content": BAKERY} for n in range(PAGE)])
    for number in range(PAGE + 1):
        memory.thread("long").add("user", f"Remark {number}.")
    memory.consolidate(force=True)
    page.goto("./#sources")
    expect(page.locator("tbody tr")).to_have_count(PAGE)
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"S1100%_north{PAGE + 2}")])
    page.get_by_label("Filter").fill("%_N")
    expect(page).to_have_url(re.compile("filter"))
    page.get_by_role("link", name="north").click()
    page.get_by_role("link", name="Facts").click()
    expect(page.locator(".fact")).to_have_count(PAGE)
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".fact")).to_contain_text([f"number {PAGE} ", f"number {PAGE + 1} "])
    page.get_by_role("link", name="Threads").click()
    page.get_by_role("link", name="long").click()
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".messages .words")).to_have_text([f"Remark {PAGE}."])
    page.get_by_role("link", name="Topics").click()
    page.locator(".topics a").first.click()
    expect(page.locator(".fact").first).to_contain_text("Survey north")


@pytest.mark.both_record_stores
def test_a_run_shows_live_citations_prompt_sizes_and_its_bill(page, memory):
    model = Provider(synthesis=["It was lit in 1871 [S1], or in 1900 [S7]."]).model(
        "openai:gpt-6-luna"
    )
    report = Researcher(memory, sources=lambda _: LIGHTHOUSE, model=model).run(QUESTION)
    page.goto("./#runs")
    page.get_by_role("link", name=QUESTION).click()
    expect(page.locator(".caution").first).to_contain_text("unknown label S7")
    expect(page.get_by_role("img", name=f"ends at {report.tokens_read};")).to_be_visible()
    expect(page.get_by_role("row", name="synthesis")).to_contain_text(report.bill.total())
    page.get_by_role("link", name="S1").click()
    expect(page.get_by_role("button", name="first lit in 1871")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#fact mark")).to_have_text("It was first lit in 1871.")


@pytest.mark.both_record_stores
def test_the_store_shows_its_growth_and_when_consolidation_is_due(page, memory, clock):
    page.goto("./#store")
    expect(page.locator("main")).to_contain_text("0 of 5 threads")
    for day in range(5):
        memory.remember(f"The count is {day}.", key="count")
        memory.thread(str(day)).add("user", f"Day {day} was calm.")
        memory.thread(str(day)).end()
        clock.advance(days=3)
    page.reload()
    expect(page.get_by_role("img", name="On record ends at 10; Open ends at 6")).to_be_visible()
    expect(page.locator("main")).to_contain_text("semmem consolidate")


def test_stored_markup_stays_text_in_every_view(page, memory):
    trap = '<img src="x" class="trap"><script>throw 1</script>'
    memory.remember(f"The lighthouse {trap}", trap, key=trap)
    memory.thread(trap).add("user", trap, speaker=trap)
    memory.consolidate(force=True)
    model = Provider(synthesis=[f"{trap} [S1]"]).model("openai:gpt-6-luna")
    Researcher(memory, model=model).run(f"lighthouse {trap}")
    for view in ("sources", "threads", "topics", "runs"):
        page.goto(f"./#{view}")
        expect(page.locator("h1")).to_contain_text(view, ignore_case=True)
        expect(page.locator("main")).to_contain_text(trap)
        page.locator("main a").first.click()
        expect(page.locator(".words, .marked, .prose").first).to_contain_text(trap)
        expect(page.locator(".trap")).to_have_count(0)
    page.locator(".quote").first.click()
    expect(page.locator("#fact mark")).to_contain_text(trap)


def test_the_colours_follow_the_system(page):
    page.goto("./")
    for scheme, colour in (("light", "rgb(246, 246, 243)"), ("dark", "rgb(18, 21, 22)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)


def status(port, method, path, home=HOME, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, home + path, headers=headers)
    with connection.getresponse() as response:
        connection.close()
        return response.status


def test_strangers_other_sites_and_other_namespaces_are_refused(port, memory, open_memory):
    fact, ours = memory.remember("Rye is sticky.").id, f"http://127.0.0.1:{port}"
    for method, path, _ in routes._VIEWS:
        request = method, f"api/{path.format(id=fact)}?id=S1&fact={fact}"
        assert status(port, *request, home="/", Origin=ours) == 401
        assert status(port, *request, Host=f"example.org:{port}") == 403
        for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
            assert status(port, *request, Origin=origin) == 403
    theirs = open_memory(namespace="other").remember("Rye is dry.").id
    for each, expected in ((theirs, 404), (fact, 200)):
        assert status(port, "GET", f"api/facts/{each}") == expected
        assert status(port, "DELETE", f"api/erasure?fact={each}", Origin=ours) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("recall", 400),
        ("recall?query=a&budget=-1", 422),
        ("recall?query=a&names=nan", 400),
        ("recall?query=a&as_of=x", 400),
        ("runs?start=x", 422),
        ("erasure", 400),
    ],
)
def test_a_bad_request_is_the_callers_error(port, path, expected):
    assert status(port, "GET", f"api/{path}") == expected


def test_a_port_in_use_gets_one_sentence(semmem, port):
    result = semmem("ui", "--port", port)
    assert result.status == 1 and "choose another with --port" in result.err


def test_a_disagreement_shows_its_other_side_and_back_returns_to_it(page, memory):
    memory.ingest("The Varde lighthouse was first lit in 1871.", source="one.org")
    memory.ingest("The Varde lighthouse was first lit in 1874.", source="two.org")
    ask(page, QUESTION)
    page.get_by_label("Question").fill("How does sourdough rise?")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("These are weak matches")
    page.go_back()
    page.get_by_role("button", name="1871").click()
    expect(page.locator("#fact .fact")).to_contain_text("1874")
