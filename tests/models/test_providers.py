"""Requests that the providers accept, through the real SDKs. `tests.provider` refuses the rest."""

import json
import time
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import anthropic
import pytest

from semmem import ChatModel, ModelError, Price, Researcher, WebSearch
from tests.provider import Provider, facts, send, serving
from tests.support import BAKERY, LIGHTHOUSE, all_facts, survey

pytestmark = pytest.mark.extras

CLAUDE = "anthropic:claude-haiku-5-5"


@pytest.fixture
def extract(open_memory):
    def run(model, text=BAKERY):
        memory = open_memory(extractor=model)
        memory.ingest(text)
        memory.flush()
        return memory

    return run


@pytest.mark.parametrize(
    ("host", "model", "limit"),
    [
        ("api.openai.com", "gpt-4.1", "max_completion_tokens"),
        ("generativelanguage.googleapis.com", "gemini-3-flash", "max_tokens"),
        ("acme.openai.azure.com", "reasoning-deployment", "max_completion_tokens"),
        ("gateway.example", "reasoning-deployment", "max_completion_tokens"),
        ("gateway.example", "gpt-6-luna", "max_completion_tokens"),
    ],
)
def test_one_output_limit_is_sent_under_the_name_that_the_server_takes(extract, host, model, limit):
    provider = Provider()
    client = provider.client("openai", base_url=f"https://{host}/v1")
    memory = extract(ChatModel(f"openai:{model}", client=client))
    (request,) = provider.requests
    assert [name for name in request if name.startswith("max_")] == [limit]
    assert memory.stats().bill.lines[0].calls == 1


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("openai:gpt-4.1", "max_tokens"),
        ("openai:gpt-6-luna", "max_completion_tokens"),
        (CLAUDE, "max_tokens"),
    ],
)
def test_an_output_limit_in_the_options_is_sent_and_reserved(extract, name, limit):
    provider = Provider(extraction=[("timeout", ""), facts()])
    memory = extract(provider.model(name, options={limit: 9_000}, price=Price(0, 1)))
    assert {key: v for key, v in provider.requests[0].items() if "max_" in key} == {limit: 9_000}
    assert memory.stats().bill.cost == pytest.approx(9_000 / 1e6, rel=0.01)


def test_options_merge_into_the_request(extract):
    provider = Provider()
    extract(provider.model(CLAUDE, options={"output_config": {"effort": "high"}}))
    config = provider.requests[0]["output_config"]
    assert (config["effort"], config["format"]["type"]) == ("high", "json_schema")


def test_an_option_of_another_type_replaces_ours(extract):
    provider, plain = Provider(), {"type": "json_object"}
    extract(provider.model("openai:gpt-6-luna", options={"response_format": plain}))
    assert provider.requests[0]["response_format"] == plain


@pytest.mark.parametrize("options", [{"temperature": 0}, {"metadata": {"user_id": object()}}])
def test_a_call_that_the_sdk_does_not_send_costs_nothing(extract, open_memory, options):
    provider = Provider()
    with pytest.raises(ModelError, match="was not called"):
        extract(provider.model(CLAUDE, options=options))
    assert (provider.requests, open_memory().stats().bill.lines) == ([], ())


def test_anthropics_bearer_token_is_used_and_never_shown(extract, monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.headers["Authorization"])
            send(self, 401, json.dumps({"error": {"message": f"Bad {seen[-1]}"}}).encode())

    seen = []
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "hush-hush")
    assert ChatModel(CLAUDE).name == CLAUDE
    with serving(Refusing) as url, pytest.raises(ModelError, match="401") as failure:
        extract(ChatModel(CLAUDE, base_url=url))
    assert seen == ["Bearer hush-hush"]
    assert "hush" not in str(failure.value)


def test_a_rate_limit_through_vertex_is_retried(extract):
    provider = Provider(extraction=[429])
    answer = provider.answer
    provider.answer = lambda _, body: answer("/messages", body | {"model": "claude-haiku-5-5"})
    client = anthropic.AnthropicVertex(
        region="global", project_id="p", access_token="t", http_client=provider.transport()
    )
    memory = extract(ChatModel(CLAUDE, client=client))
    assert len(provider.requests) == 2
    assert "model" in {fact.origin for fact in all_facts(memory)}


@pytest.fixture
def waits(monkeypatch):
    asked = []
    timer = SimpleNamespace(sleep=asked.append, time=time.time)
    monkeypatch.setattr("semmem.runtime.billing.time", timer)
    return asked


@pytest.mark.parametrize("header", [{"retry-after": "60"}, {"retry-after-ms": "60000"}])
def test_a_retry_waits_as_long_as_it_is_told_to(extract, waits, header):
    provider = Provider(extraction=[429])
    provider.headers = header
    extract(provider.model(CLAUDE))
    assert waits == [60]


def test_a_very_long_wait_is_reported_and_not_cut_short(extract, waits):
    provider = Provider(extraction=[429])
    provider.headers = {"retry-after": "3600"}
    with pytest.raises(ModelError, match="3,600 seconds"):
        extract(provider.model(CLAUDE))
    assert (waits, len(provider.requests)) == ([], 1)


def test_planning_and_naming_leave_room_for_thinking(memory):
    named = json.dumps({"name": "Lights", "summary": "A lighthouse."})
    provider = Provider(
        thinking=2_000, planning=['{"queries": ["oil"]}'], consolidation=[named] * 2
    )
    model = provider.model(CLAUDE)
    memory.ingest(LIGHTHOUSE)
    assert Researcher(memory, cheap_model=model).run("What did the lamp burn?").warnings == []
    assert memory.consolidate(force=True, model=model).status == "done"


def test_a_passage_that_the_provider_rejects_holds_up_no_other(open_memory):
    def reject_auks(request):
        return 400 if "auk" in request["messages"][-1]["content"] else facts()

    provider = Provider(extraction=[reject_auks] * 12)
    open_memory().close()
    memory = open_memory(extractor=provider.model(CLAUDE))
    pages = [{"url": f"https://{n}.example", "content": survey(f"{n}", 2)} for n in range(9)]
    memory.ingest([{"url": "https://auk.example", "content": survey("auk", 2)}, *pages])
    with pytest.raises(ModelError, match="400"):
        memory.flush()
    assert memory.stats().pending == 1


@pytest.mark.parametrize(("status", "skipped"), [(429, 1), (202, 1), (200, 0)])
def test_a_web_search_that_was_turned_away_is_a_failure(memory, monkeypatch, status, skipped):
    # ddgs reaches search engines through a compiled client, whose one method stands in for them.
    def request(*args, **kwargs):
        empty = '["", [], [], []]' if "opensearch" in f"{args}{kwargs}" else '{"results": []}'
        return SimpleNamespace(status_code=status, text=empty, content=empty.encode())

    monkeypatch.setattr("ddgs.http_client.HttpClient.request", request)
    report = Researcher(memory, sources=WebSearch()).run("Why does sourdough rise?")
    assert len(report.skipped) == skipped
    assert all(str(status) in each for each in report.skipped)
