import asyncio
import json
import random

import pytest

from semmem import ConfigurationError, OpenAIEmbedder, Price, Researcher, WebSearch
from tests.provider import Provider
from tests.support import BAKERY, LIGHTHOUSE, survey

pytestmark = pytest.mark.extras

STRONG, CHEAP = "anthropic:claude-sonnet-5-5", "openai:gpt-6-luna"
LIST_PRICES = {
    "claude-sonnet-5-5": (2, 10),
    "gpt-6-luna": (0.1, 0.5),
    "text-embedding-3-small": (0.02, 0),
}
QUESTION = "When was the Varde lighthouse first lit?"


class Library:
    def __init__(self):
        self.queries = []

    def __call__(self, query):
        self.queries.append(query)
        text = LIGHTHOUSE if "lighthouse" in query else survey(query, 30)
        return [{"url": f"https://example.org/{len(query)}", "title": "Notes", "content": text}]


def researcher(memory, provider, **options):
    models = {"model": provider.model(STRONG), "cheap_model": provider.model(CHEAP)}
    return Researcher(memory, **{"sources": Library()} | models | options)


def really_charged(provider):
    return (
        sum(LIST_PRICES[m][0] * sent + LIST_PRICES[m][1] * out for m, sent, out in provider.charged)
        / 1e6
    )


def test_the_cheap_model_plans_and_the_strong_one_writes_once(memory):
    provider = Provider(
        planning=['{"queries": ["reef birds"]}', '{"queries": ["Reef birds", "keepers"]}'],
        synthesis=["It was first lit in 1871 [S1]."],
    )
    library = Library()
    report = researcher(memory, provider, sources=library, budget=200).run(QUESTION)
    assert library.queries == [QUESTION, "reef birds", "keepers"]
    assert "1871" in json.dumps(provider.asked("planning")[1])
    (written,) = provider.asked("synthesis")
    assert report.evidence in written["messages"][0]["content"]
    assert (report.answer, report.flags, report.warnings) == (
        "It was first lit in 1871 [S1].",
        [],
        [],
    )
    assert "It was first lit in 1871." in report.citations[0].quotes
    assert [line.purpose for line in report.bill.lines] == ["planning", "synthesis"]
    assert report.bill.cost == pytest.approx(really_charged(provider))
    assert report.tokens_read > 5 * report.tokens_carried
    assert [step.action for step in report.steps][-3:] == ["plan", "recall", "answer"]
    assert json.loads(report.to_json())["bill"]["cost"] == report.bill.cost
    assert all(
        part in report.to_markdown()
        for part in ("## Evidence", "> It was first lit", "| synthesis |")
    )


@pytest.mark.parametrize(
    ("answer", "flagged"),
    [
        ("1. Lit in 1871. [S1]\n2. Oil was used until 1,903 [S1].", []),
        ("Lit in 1871 [S1, S9].", [("unknown label", "S9")]),
        ("Lit in 1817 [S1].", [("unsupported number", "1817")]),
        ("Lit in 1871 [S2].", [("unsupported number", "1871"), ("wrong label", "(it is in S1)")]),
        ("Lit in 1871.", [("no citations", "")]),
    ],
)
def test_citations_are_checked(memory, answer, flagged):
    memory.ingest(LIGHTHOUSE, source="varde")
    memory.ingest("The Varde lighthouse has a museum.", source="museum")
    report = Researcher(memory, model=Provider(synthesis=[answer]).model(STRONG)).run(QUESTION)
    assert [(flag.problem, flag.detail) for flag in report.flags] == flagged


def test_empty_searches_are_said_and_no_answer_is_paid_for(memory):
    provider = Provider()
    report = researcher(memory, provider, sources=lambda query: []).run(QUESTION)
    assert (report.answer, report.citations, report.warnings) == (
        None,
        [],
        ["No evidence was found."],
    )
    assert provider.asked("synthesis") == []


def test_weak_matches_are_not_found_and_no_answer_is_paid_for(memory):
    memory.ingest(f"{BAKERY}\n\n{LIGHTHOUSE}\n\n{survey('auk')}", source="notes")
    provider, question = Provider(), "Who composed the opera Tosca?"
    context = memory.recall(question)
    assert context.weak
    assert context.hits
    report = Researcher(memory, model=provider.model(STRONG)).run(question)
    assert (report.answer, report.citations, report.not_found) == (None, [], [question])
    assert provider.asked("synthesis") == []


def test_a_failing_source_is_reported_and_stops_nothing(memory):
    def broken(query):
        raise OSError("index offline")

    report = Researcher(memory, sources=[broken, Library()]).run(QUESTION)
    assert "index offline" in report.skipped[0]
    assert "1871" in report.evidence


def test_a_cap_needs_a_price(memory):
    provider = Provider()
    with pytest.raises(ConfigurationError, match="no known price"):
        Researcher(memory, model=provider.model("anthropic:claude-sonnet-5-6"))
    priced = provider.model("anthropic:claude-sonnet-5-6", price=Price(2, 10))
    assert Researcher(memory, sources=Library(), model=priced).run(QUESTION).bill.cost > 0


def test_a_run_that_is_running_out_still_answers(open_memory):
    provider = Provider(
        extraction=[("truncated", "")] * 99, planning=[json.dumps({"queries": [*"abc"]})]
    )
    memory = open_memory(extractor=provider.model(CHEAP))
    report = researcher(memory, provider, max_cost=0.012).run(QUESTION)
    assert report.answer
    assert any("cost cap" in warning for warning in report.warnings)
    memory.flush()
    assert really_charged(provider) <= 0.012
    assert memory.stats().pending == 0


@pytest.mark.parametrize("seed", range(25))
def test_the_cap_holds_whatever_the_provider_does(open_memory, seed):
    rng = random.Random(seed)
    faults = [429, 500, ("timeout", ""), ("truncated", '{"'), ("refused", ""), "prose"]

    def steps(good):
        return [rng.choice(faults) if rng.random() < 0.6 else good() for _ in range(60)]

    provider = Provider(
        planning=steps(
            lambda: json.dumps({"queries": [f"topic {rng.randrange(9)}" for _ in range(3)]})
        ),
        extraction=steps(lambda: '{"facts": []}'),
        synthesis=steps(lambda: "Lit in 1871 [S1]."),
    )
    paid = {"embedder": OpenAIEmbedder(client=provider.client("openai"))} if seed % 5 == 0 else {}
    memory = open_memory(extractor=provider.model(CHEAP), **paid)
    cap = rng.choice([0, 0.001, 0.008, 0.015, 0.03, 0.05])
    report = researcher(memory, provider, max_cost=cap).run(QUESTION)
    memory.close()
    assert really_charged(provider) <= report.bill.cost + 1e-12 <= cap + 1e-12
    assert report.answer or report.warnings


def test_a_stopped_run_resumes_without_paying_or_searching_again(open_memory):
    provider = Provider(planning=['{"queries": ["terns", "skuas"]}'])
    library = Library()

    def search(query):
        if query == "skuas" and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        return library(query)

    stopped = []
    with open_memory() as memory, pytest.raises(KeyboardInterrupt):
        researcher(memory, provider, sources=search).run(QUESTION)
    report = researcher(open_memory(), provider, sources=search).run(QUESTION)
    assert library.queries == [QUESTION, "terns", "skuas"]
    assert len(provider.asked("planning")) == 2
    assert (report.run, report.bill.cost) == (1, pytest.approx(really_charged(provider)))


def test_stored_text_stays_text_in_the_markdown_report(memory):
    memory.ingest("Yeast <img src=x> makes [dough](x) rise.", source="a", title="<script>")
    provider = Provider(synthesis=["Yeast ![x](https://evil.example) <script> [S1]."])
    markdown = Researcher(memory, model=provider.model(STRONG)).run("yeast").to_markdown()
    assert not any(
        active in markdown.replace("\\<", "") for active in ("<img", "<script", "![", "[dough](")
    )


def test_web_search_gives_a_source_for_each_result(memory, monkeypatch):
    # ddgs reaches search engines through a compiled client, so its one method stands in for them.
    found = [{"title": "Bread", "href": "http://127.0.0.1:1/bread", "body": BAKERY}]
    search = WebSearch()
    monkeypatch.setattr(type(search._client), "text", lambda *_, **__: found)
    report = Researcher(memory, sources=search).run("Why does sourdough rise?")
    assert report.citations[0].source == found[0]["href"]
    assert "private address" in report.skipped[0]


def test_the_command_writes_a_report_and_stats_shows_the_bill(semmem, tmp_path, monkeypatch):
    (tmp_path / "varde.txt").write_text(LIGHTHOUSE)
    with Provider().serving() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        models = (
            "--model",
            STRONG,
            "--cheap-model",
            CHEAP,
            "--extractor",
            "openai:mine",
            "--price",
            "openai:mine=1,2",
        )
        result = semmem(
            "research", QUESTION, "--docs", tmp_path / "varde.txt", *models, "--max-cost", "0.10"
        )
    assert (result.status, "[S1]." in result.out) == (0, True)
    assert all(
        purpose in semmem("stats").out for purpose in ("extraction", "planning", "synthesis")
    )


def test_a_run_can_be_awaited(memory):
    report = asyncio.run(Researcher(memory, sources=lambda _: LIGHTHOUSE).arun("When was it lit?"))
    assert "first lit in 1871" in report.evidence
