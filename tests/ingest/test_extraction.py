import json
import threading

import pytest

from semmem import ChatModel, ConfigurationError, ModelError, OpenAIEmbedder, Price
from tests.provider import Provider, fact, facts
from tests.support import BAKERY, LIGHTHOUSE, all_facts, records, survey, texts

pytestmark = [pytest.mark.extras, pytest.mark.both_record_stores]

MODELS = pytest.mark.parametrize("name", ["openai:gpt-6-luna", "anthropic:claude-haiku-5-5"])
LIT = fact(
    "The Varde lighthouse was first lit in 1871.",
    "it was FIRST lit in  1871",
    names=["Varde", "Oslo"],
)


def distilled(memory):
    return [hit for hit in all_facts(memory) if hit.origin == "model"]


@pytest.fixture
def extract(open_memory):
    def run(*steps, name="openai:gpt-6-luna", text=LIGHTHOUSE, **options):
        provider = Provider(extraction=steps)
        memory = open_memory(extractor=provider.model(name, **options))
        assert memory.ingest(text, source="page").pending in (0, 1)
        return memory, provider

    return run


@MODELS
def test_a_models_fact_points_at_its_quote_and_is_shown_once(extract, name):
    memory, provider = extract(facts(LIT), name=name)
    memory.flush()
    (hit,) = distilled(memory)
    assert (hit.text, hit.names, hit.importance) == (LIT["text"], ("Varde",), 0.7)
    assert (
        hit.quote.text == LIGHTHOUSE[hit.quote.start : hit.quote.end] == "It was first lit in 1871."
    )
    assert memory.recall("When was the lighthouse first lit?").text.count("1871") == 1
    assert memory.stats().facts == 7
    (request,) = provider.requests
    assert "json_schema" in json.dumps(request)
    assert "temperature" not in request


@pytest.mark.parametrize(
    "invented",
    [
        fact("Sales rose 21%.", "Sales rose 12%"),
        fact("Sales rose 21%.", "Sales rose 21%"),
        fact("Sales rose 2%.", "2% in May"),
        fact("Sales rose 40%.", "Sales rose 12%"),
        fact("Sales changed by -12%.", "Sales rose 12%"),
        fact("Sales rose twenty percent.", "Sales rose 12%"),
        fact("The firm has 40 million shops.", "has 40 shops"),
        {"text": "Sales rose.", "quote": None},
        "Sales rose.",
    ],
)
def test_an_invented_fact_is_rejected_and_counted(extract, invented):
    true = fact("Sales grew by twelve percent in May.", "Sales rose 12% in May")
    memory, _ = extract(facts(invented, true), text="Sales rose 12% in May. The firm has 40 shops.")
    memory.flush()
    assert texts(distilled(memory)) == [true["text"]]
    assert memory.stats().rejected == 1


@pytest.mark.parametrize(
    "reply",
    [
        f"Notes {{x}}: {facts(LIT)}",
        f"```json\n{facts(LIT)}\n```",
        json.dumps([LIT]),
        ("truncated", facts(LIT, LIT)[:-40]),
    ],
)
def test_facts_are_recovered_from_an_untidy_reply(extract, reply):
    memory, provider = extract(reply)
    memory.flush()
    assert texts(distilled(memory)) == [LIT["text"]]
    assert len(provider.requests) == 1


@MODELS
@pytest.mark.parametrize(
    "steps", [["I cannot help."], [("refused", "")], [401], [500] * 3, [("timeout", "")] * 3]
)
def test_a_failure_leaves_the_source_pending_and_searchable(extract, name, steps, caplog, store):
    memory, provider = extract(*steps, facts(LIT), name=name)
    with pytest.raises(ModelError, match="stays pending") as failure:
        memory.flush()
    assert len(provider.requests) == len(steps)
    context = memory.recall("whale oil")
    assert (context.pending, "whale oil" in context.text) == (1, True)
    assert "secret-key" not in f"{failure.value}{caplog.text}{records(store)}"
    memory.flush()
    assert (len(distilled(memory)), memory.stats().pending) == (1, 0)


@MODELS
def test_every_attempt_that_may_be_charged_is_on_the_bill(extract, name):
    memory, provider = extract(
        429, ("timeout", ""), ("truncated", '{"fa'), 503, facts(LIT), name=name
    )
    memory.flush()
    (line,) = memory.stats().bill.lines
    assert (line.purpose, line.model, line.calls, line.unconfirmed) == ("extraction", name, 3, 1)
    assert line.output_tokens == sum(written for *_, written in provider.charged[1:])
    reported = sum(0.1 * sent + 0.5 * written for _, sent, written in provider.charged[1:]) / 1e6
    assert memory.stats().bill.confirmed_cost == pytest.approx(reported)
    assert (
        line.cost >= sum(0.1 * sent + 0.5 * written for _, sent, written in provider.charged) / 1e6
    )


@MODELS
def test_cache_reads_and_writes_are_billed_apart(extract, name):
    memory, provider = extract(("cached", facts()), name=name)
    memory.flush()
    ((_, sent, written),), (line,) = provider.charged, memory.stats().bill.lines
    assert (line.input_tokens, line.cache_read_tokens, line.cache_write_tokens) == (
        sent - 50,
        30,
        20,
    )
    assert line.cost == pytest.approx(
        ((sent - 50) * 0.1 + 30 * 0.01 + 20 * 0.125 + written * 0.5) / 1e6
    )


def test_a_model_without_a_price_is_not_free(extract):
    memory, _ = extract(name="openai:home-made")
    memory.flush()
    assert memory.stats().bill.cost is None
    assert "unknown price" in memory.stats().bill.total()


def test_a_given_price_is_used(extract):
    memory, provider = extract(name="openai:home-made", price=Price(2, 0))
    memory.flush()
    assert memory.stats().bill.cost == pytest.approx(provider.charged[0][1] * 2 / 1e6)


def test_the_same_content_is_paid_for_once(extract, open_memory):
    memory, provider = extract()
    memory.ingest(LIGHTHOUSE, source="page")
    memory.ingest(LIGHTHOUSE, source="mirror")
    memory.flush()
    memory.close()
    memory = open_memory(extractor=provider.model("openai:gpt-6-luna"))
    memory.offload(LIGHTHOUSE, source="another mirror")
    memory.flush()
    assert len(provider.requests) == 1


def test_calls_run_a_few_at_a_time_and_nobody_waits_for_them(extract):
    release, together = threading.Event(), threading.Barrier(5)

    def slow(_):
        together.wait(60)
        release.wait(60)
        return facts()

    memory, provider = extract(*[slow] * 4, text=survey("auk", 1200))
    together.wait(60)
    assert len(provider.requests) == 4
    assert memory.recall("nesting pairs").pending == 1
    release.set()
    memory.flush()
    assert len(provider.requests) == 7


def test_a_paid_extractor_is_never_inherited(extract, open_memory):
    memory, provider = extract(401)
    with pytest.raises(ModelError):
        memory.flush()
    memory.close()
    with open_memory() as plain:
        plain.ingest(BAKERY)
        plain.flush()
        assert (plain.stats().pending, len(provider.requests)) == (1, 1)
    resumed = open_memory(extractor=provider.model("openai:gpt-6-luna"))
    resumed.flush()
    assert (resumed.stats().pending, len(provider.requests)) == (0, 2)


def test_a_compatible_server_needs_only_its_url(open_memory):
    with pytest.raises(ConfigurationError, match="OPENAI_API_KEY"):
        open_memory(extractor="openai:gpt-6-luna")
    with Provider().serving() as environment:
        memory = open_memory(
            extractor=ChatModel("openai:local", base_url=environment["OPENAI_BASE_URL"])
        )
        memory.ingest(BAKERY)
        memory.flush()
    assert len(distilled(memory)) == 1


def test_openai_embeddings_are_billed_to_the_namespace_that_used_them(open_memory):
    provider = Provider()
    embedder = OpenAIEmbedder(client=provider.client("openai"))
    memory, idle = open_memory(embedder=embedder), open_memory(embedder=embedder, namespace="idle")
    memory.ingest(f"{BAKERY}\n\n{LIGHTHOUSE}")
    assert "storm" in memory.search("hurricane damage")[0].text
    (line,) = memory.stats().bill.lines
    assert (line.purpose, line.calls) == ("embedding", 2)
    assert line.cost == pytest.approx(sum(sent for _, sent, _ in provider.charged) * 0.02 / 1e6)
    assert idle.stats().bill.cost == 0
