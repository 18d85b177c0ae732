"""What the page shows of one store, in a narrow and a wide window, in light and dark."""

import re
from itertools import product
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect

from semmem import AgentMemory
from semmem.servers.app import build_app
from semmem.servers.page.routes import router
from tests.servers import harbour
from tests.servers.browser import HOME, TOKENS, browser, port, watched_page  # noqa: F401
from tests.servers.harbour import BUILD, CALLS, MANUAL, NOTES, REPORT, TRAP
from tests.servers.support import serving
from tests.support import Clock, CountingEmbedder

pytestmark = pytest.mark.extras

# What would make a view hard to read, as a list of complaints.
FAULTS = """() => {
  const found = [], main = document.querySelector("main");
  if (document.documentElement.scrollWidth > innerWidth) found.push("the window scrolls sideways");
  for (const list of document.querySelectorAll(".listing, .facts, nav"))
    if (list.scrollWidth > list.clientWidth) found.push(`cut off: ${list.className}`);
  const brightness = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).reduce(
    (sum, value, at) => sum + [0.2126, 0.7152, 0.0722][at] * ((value / 255 + 0.055) / 1.055) ** 2.4,
    0.05);
  const ground = (element, colour = getComputedStyle(element).backgroundColor) =>
    colour.startsWith("rgba") ? ground(element.parentElement) : colour;
  const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT), range = new Range();
  for (let text, left = 400; left && (text = texts.nextNode()); left--) {
    const { parentElement: element, data } = text;
    if (!data.trim() || !element.checkVisibility()) continue;
    const ratio = brightness(getComputedStyle(element).color) / brightness(ground(element));
    if (Math.max(ratio, 1 / ratio) < 4.5) found.push(`faint: ${data}`);
    if (element.closest(".prompt, .digest")) continue;
    for (const word of data.matchAll(/(?<![^ ])[\\p{L}\\d,.]{2,16}(?![^ ])/gu)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1)
        found.push(`broken: ${word[0]}`);
    }
  }
  return found;
}"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    clock, folder = Clock(), tmp_path_factory.mktemp("harbour")
    with AgentMemory(folder / "store", embedder=CountingEmbedder(), clock=clock) as memory:
        harbour.fill(memory, clock)
        with serving(build_app(router, lambda _: memory, memory.namespace, TOKENS)) as port:
            yield SimpleNamespace(memory=memory, port=port)


@pytest.fixture(scope="module")
def page(browser, shown):
    yield from watched_page(browser, shown.port)


def visit(page, address, width=1280):
    page.set_viewport_size({"width": width, "height": 600})
    page.evaluate("document.querySelector('main')?.replaceChildren()")
    before = page.url
    page.goto(f"./#{address}")
    if page.url == before:
        page.reload()
    expect(page.locator("main:not([aria-busy]) > *").first).to_be_visible()


def tile(page, name):
    return page.locator(".tiles div", has=page.get_by_text(name, exact=True)).locator("dd")


@pytest.mark.parametrize(
    ("address", "words"),
    [
        (f"ask?query={harbour.QUESTION}", "653,680"),
        ("sources", "2 earlier runs"),
        (f"source?id={REPORT}", "568,075"),
        (f"source?id={MANUAL}", "westernmost"),
        (f"source?id={MANUAL}&show=facts", "westernmost"),
        (f"source?id={CALLS}", "Skua 3"),
        (f"source?id={CALLS}&show=query", "vessel_flag"),
        (f"source?id={BUILD}&run=R2", "earlier run"),
        (f"source?id={BUILD}&show=runs", "now passes"),
        ("runs", "unconfirmed"),
        ("run?id=1", "unsupported number"),
        ("store", "Tokens kept out"),
    ],
)
def test_a_view_is_readable_at_either_width_in_light_and_dark(page, address, words):
    visit(page, address)
    expect(page.locator("main")).to_contain_text(words)
    for width, scheme in product((380, 1280), ("light", "dark")):
        page.set_viewport_size({"width": width, "height": 600})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAULTS) == [], (width, scheme)


def test_the_check_of_a_view_sees_broken_words_and_faint_text(page):
    visit(page, f"source?id={MANUAL}", 380)
    spoiled = "color: #888; white-space: normal; overflow-wrap: anywhere; min-width: 0"
    page.locator("td, th").evaluate_all(f"all => all.map(td => td.style.cssText = '{spoiled}')")
    page.emulate_media(color_scheme="light")
    assert {"broken: Northquay", "faint: Northquay"} <= {*page.evaluate(FAULTS)}


def test_neighbouring_tables_and_listings_stay_apart_and_wide_ones_scroll(page):
    visit(page, f"source?id={MANUAL}", 380)
    tables, listings = page.locator(".text .cells"), page.locator(".text pre")
    assert [each.locator("tbody tr").count() for each in tables.all()] == [2, 2, 2]
    expect(listings).to_have_text([re.compile(p, re.S) for p in ("09$", "^h.*y$", "moor.*sail")])
    scrolls = "all => all.map(each => each.scrollWidth > each.clientWidth)"
    assert tables.evaluate_all(scrolls) == [True, False, False]
    assert listings.evaluate_all(scrolls) == [True, False, False]
    page.get_by_label("Wrap lines").check()
    assert not any(listings.evaluate_all(scrolls))
    page.get_by_role("link", name="Facts").click()
    expect(page.locator(".fact .code")).to_have_count(4)
    assert page.locator(".fact .code").evaluate_all(scrolls) == [True, False, False, False]


def test_going_back_finds_the_place_in_a_list_and_the_question(page):
    def scrolled():
        return page.evaluate("scrollY")

    visit(page, "sources?filter=", 380)
    last = page.get_by_role("link", name="annual report")
    last.scroll_into_view_if_needed()
    place = scrolled()
    last.click()
    expect(page.locator(".text")).to_be_visible()
    assert place > scrolled() == 0
    page.go_back()
    expect(last).to_be_focused()
    assert scrolled() == place

    visit(page, "ask?query=Which berth suits refrigerated cargo?", 380)
    page.get_by_label("Question").fill("And which has fresh water?")
    fact = page.locator(".included .fact").first
    fact.click()
    place = scrolled()
    page.get_by_role("link", name="Read it in").click()
    expect(page.locator(".sought")).to_be_in_viewport()
    page.go_back()
    expect(fact).to_be_focused()
    assert scrolled() == place > 0
    for view in ("Store", "Ask"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator("nav [aria-current]")).to_have_text(view)
    expect(fact).to_contain_text("refrigerated")
    expect(page.get_by_label("Question")).to_have_value("And which has fresh water?")


def test_a_query_has_the_names_at_hand_helps_with_errors_and_counts_what_it_hides(page, shown):
    def run(sql):
        page.get_by_label("SQL").fill(sql)
        page.keyboard.press("Control+Enter")

    read_back, outcome = shown.memory.stats().tokens_read_back, page.locator(".outcome")
    visit(page, f"source?id={CALLS}&show=query&run=R1")
    expect(page.locator(".tables strong")).to_have_text(["R1", "R1_cargo", "R1_lines"])
    expect(outcome.locator("tbody tr").nth(1)).to_contain_text(f"{2**60 + 1}{TRAP}")
    expect(page.locator(".trap")).to_have_count(0)
    page.get_by_label("SQL").fill("SELECT")
    page.get_by_role("button", name="vessel_flag text").click()
    page.keyboard.insert_text(", sum(tonnes) FROM R1 JOIN R1_cargo ON _parent = R1._row GROUP BY 1")
    page.get_by_role("button", name="Run").click()
    sums = ["Chile", "2964", "Norway", "3021"]
    expect(outcome.locator("td")).to_have_text(sums)
    run("SELECT * FROM R1_cargo")
    expect(outcome).to_contain_text("200 of 210 rows, 4 columns. 10 rows not shown")
    page.go_back()
    expect(outcome.locator("td")).to_have_text(sums)
    run("SELECT vesel_flag FROM R1")
    expect(outcome.get_by_role("alert")).to_contain_text("Did you mean vessel_flag?")
    assert shown.memory.stats().tokens_read_back == read_back


@pytest.mark.parametrize(
    ("sql", "status", "words"),
    [
        ("SELECT tonnes FROM R1", 400, "It is a column of R1_cargo."),
        ("SELECT * FROM R1_crago", 400, "Did you mean R1_cargo?"),
        ("DELETE FROM R1", 400, "may only SELECT"),
        ("SELECT * FROM occurrences", 400, "no such table"),
        ("SELECT * FROM R99", 404, "R99 is not in this memory"),
    ],
)
def test_the_pages_query_is_refused_like_any_other(shown, sql, status, words):
    reply = httpx2.get(f"http://127.0.0.1:{shown.port}{HOME}api/query", params={"sql": sql})
    assert (reply.status_code, words in reply.json()["error"]) == (status, True)


def test_a_result_opens_at_its_latest_run_and_shows_what_changed_in_each(page):
    def changed(*tests):
        expect(page.locator(".changes li")).to_have_text([*map(re.compile, tests)])

    visit(page, f"source?id={BUILD}")
    expect(page.locator("h1 + .meta")).to_contain_text("result R4exit status 1project berths")
    page.get_by_role("link", name="Changes").click()
    changed("now fails.*laden", "now passes.*towed")
    expect(page.locator(".changes")).to_contain_text("Since R3, 1 now failing, 1 now passing, 1 st")
    page.get_by_role("link", name="R3").click()
    changed("now fails.*towed", "now passes.*laden")
    page.get_by_role("link", name="Text").click()
    expect(page.locator(".marked", has_text="towed")).to_contain_text("FAILED")
    page.get_by_role("link", name="The latest is R4").click()
    expect(page.locator(".marked", has_text="towed")).to_contain_text("PASSED")


def test_a_project_sees_its_own_results_and_weak_matches_say_so(page):
    hits = page.locator(".included .fact")
    visit(page, "ask?query=Which symbol is undefined, slew_limit?")
    expect(hits.first).to_contain_text("project cranes")
    expect(page.get_by_text("weak match", exact=True)).to_have_count(0)
    page.get_by_label("Project").select_option("berths")
    expect(page.locator(".answer")).not_to_contain_text("project cranes")
    visit(page, "ask?query=Who composed the opera Tosca?&project=/srv/cranes")
    expect(page.locator(".included h2")).to_contain_text("Weak matches")
    expect(hits.get_by_text("weak match", exact=True)).to_have_count(max(hits.count(), 1))


def test_each_note_has_its_name_and_its_day(page):
    visit(page, f"source?id={NOTES}")
    notes = [re.compile("Olaf.*2026-04-01.*note N2"), re.compile("Ines.*2026-03-02.*note N1")]
    expect(page.locator(".fact")).to_have_text(notes)


def test_totals_are_named_for_what_they_are(page, shown):
    stats = shown.memory.stats()
    assert stats.tokens_kept_out > stats.tokens_read_back > 0
    assert stats.bill.cost > 2 * stats.bill.confirmed_cost > 0
    worst = stats.bill.cost - stats.bill.confirmed_cost
    spent = [f"${stats.bill.confirmed_cost:.4f}", f"plus up to ${worst:.4f} for 1 unconfirmed call"]
    for address in ("runs", "run?id=1", "store"):
        visit(page, address)
        expect(tile(page, "Spent on models")).to_have_text(spent)
    expect(tile(page, "Tokens kept out").first).to_have_text(f"{stats.tokens_kept_out:,}")
    expect(tile(page, "Tokens read back").first).to_have_text(f"{stats.tokens_read_back:,}")


def test_a_report_from_stored_evidence_claims_no_reading_and_keeps_its_marks(page):
    visit(page, "run?id=1")
    expect(tile(page, "Tokens read")).to_have_text(["None", "the evidence was stored already"])
    expect(page.locator(".chart")).to_have_count(0)
    expect(page.locator(".prose .flag")).to_have_text(["unsupported number 673250"])
    expect(page.locator(".prose td .flag")).to_be_visible()
    page.get_by_role("link", name="S1, p. 2").first.click()
    expect(page.get_by_role("button", name="653,680")).to_be_focused()


@pytest.mark.both_record_stores
def test_a_source_counts_its_open_facts_and_is_found_by_its_handle_or_project(port, memory, clock):
    def get(path, **parameters):
        return httpx2.get(f"http://127.0.0.1:{port}{HOME}api/{path}", params=parameters).json()

    for depth in ("nine", "ten", "twelve"):
        clock.advance(days=1)
        memory.ingest(f"The quay is old. The channel is {depth} metres deep.", source="quay")
    for output in ("hoist is stuck\nslew is fine", "hoist is free\nslew is fine"):
        harbour.run_in(memory, "/srv/cranes", "make", output, 0)
    assert get("sources")["items"][1]["open_facts"] == len(get("source/facts", id="S1")["items"])
    assert get("sources")["items"][1]["open_facts"] == 2
    for typed in ("r1", "Cranes"):
        (found,) = get("sources", filter=typed)["items"]
        assert (found["label"], found["handle"], found["earlier_runs"]) == ("S2", "R2", 1)
    assert "stuck" in str(get("source/changes", id="S2"))
    assert get("source/changes", id="S2", run="R1") == {"why_not": "first"}
    memory.erase(source="R1")
    assert get("source/changes", id="S2") == {"why_not": "gone"}
