import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from semmem import limits
from semmem.servers.app import build_app
from semmem.servers.http.routes import router
from semmem.servers.tokens import Tokens
from tests.servers.support import serving
from tests.support import (
    BAKERY,
    LIGHTHOUSE,
    ConstantEmbedder,
    free_port,
    pdf_of,
    records,
    running,
    survey,
)

pytestmark = pytest.mark.extras

TOKENS = "ada-token:ada;team-token:shared,team-*"


def client_of(port, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=f"http://127.0.0.1:{port}/v1/", headers=headers, timeout=120)


@pytest.fixture
def serve(open_memory):
    with ExitStack() as stack:

        def start(setting=None, token=None, **options):
            tokens = Tokens.parse(setting) if setting else Tokens.of_store(":memory:")
            app = build_app(
                router, lambda n: open_memory(namespace=n, **options), "default", tokens
            )
            port = stack.enter_context(serving(app))
            return stack.enter_context(client_of(port, token or tokens.own))

        yield start


def test_every_route_does_what_its_python_call_does(serve, memory):
    client = serve()

    def post(route, **body):
        return client.post(route, json=body).raise_for_status().json()

    fact = post("remember", text="The reef has a bell.", metadata={"year": 1900})
    assert post("ingest", content=BAKERY, source="bread")["stored"] == 3
    upload = client.post("ingest/file?source=varde.pdf", content=pdf_of("It was lit in 1871."))
    assert upload.json()["stored"] == 1
    assert post("search", query="x", where={"year": 1900})[0]["id"] == fact["id"]
    assert (
        post("recall", query="When was it lit?")["text"] == memory.recall("When was it lit?").text
    )
    assert post("search", regex="b[a-z]ll", all_projects=True)[0]["id"] == fact["id"]
    assert post("search", where={"date": {"gte": "2000-01-01"}})[0]["id"] == fact["id"]
    assert client.post("search", json={}).status_code == 400
    assert post("recall", query="Who composed the opera Tosca?")["weak"] is True
    assert "stored as R1" in post("offload", result=survey("gull"), budget=80)["digest"]
    assert post("read", source="R1", raw=True)["text"] == survey("gull")
    call = {"id": "a", "type": "function", "function": {"name": "count", "arguments": "{}"}}
    history = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": survey("tern")},
    ]
    assert post("purge", messages=history, keep=0)["messages"] == memory.purge(history, keep=0)
    assert [each["name"] for each in client.get("sources?prefix=br").json()] == ["bread"]
    assert post("query", sql="SELECT 6 * 7")["rows"] == [[42]]
    assert post("forget", fact=fact["note"])[0]["closed_because"] == "forgotten"
    assert post("erase", source="bread", dry_run=True)["erased"] == 3
    assert post("erase", source="bread")["erased"] == 3
    assert client.post("read", json={"source": "bread"}).status_code == 404


def test_text_is_never_taken_for_a_path(serve, tmp_path):
    (file := tmp_path / "private.txt").write_text(LIGHTHOUSE)
    client = serve()
    client.post("ingest", json={"content": str(file), "source": str(file)})
    client.post("offload", json={"result": str(file)})
    assert "basalt" not in client.post("search", json={"query": "basalt reef"}).text


@pytest.mark.both_record_stores
def test_a_token_cannot_read_count_or_erase_another_namespace(serve, open_memory, store):
    bob = open_memory(namespace="bob")
    secret = bob.remember("Bob's walrus is called Otto.", "diary", key="pet")
    bob.offload(survey("walrus"), source="count")
    bob.flush()
    client = serve(TOKENS, "ada-token")
    places = ("S1", "S2", "R1", "diary", "count", secret.quote.capture)
    requests = [
        *(("read", {"source": place}) for place in places),
        *(("erase", {"source": p, "dry_run": dry}) for p in places for dry in (True, False)),
        *(("search", {"query": "Otto", "source": place}) for place in places),
        *(("recall", {"query": "Otto", "exact": exact}) for exact in (True, False)),
        ("search", {"query": "Otto", "include_closed": True}),
        ("erase", {"fact": secret.id}),
        *(("forget", {"fact": fact}) for fact in (secret.id, "N1", secret.text.upper())),
        ("erase", {"everything": True}),
        *(("query", {"sql": f"SELECT * FROM {table}_lines"}) for table in ("R1", "S1")),
        ("remember", {"text": "It is a seal.", "replaces": secret.id}),
        ("remember", {"text": "It is a seal.", "key": "pet"}),
        ("ingest", {"content": "It is a seal.", "source": "diary", "whole": True}),
        ("offload", {"result": "It is a seal."}),
        ("purge", {"messages": []}),
    ]
    before = records(store)
    for route, body in [*requests, ("ingest/file", None)]:
        assert client.post(f"{route}?namespace=bob", json=body).status_code == 403
    assert client.get("sources?namespace=bob").status_code == 403
    assert records(store) == before
    assert client.get("sources").json() == []

    for route, body in requests:
        reply = client.post(route, json=body)
        assert reply.status_code in (200, 400, 404)
        assert "walrus" not in reply.text
        assert route != "erase" or not reply.json().get("erased")
    assert (bob.stats().facts, bob.stats().closed) == (61, 0)
    assert not client.post("search", json={"query": "x", "namespace": "bob"}).is_success


@pytest.mark.parametrize(
    ("token", "namespace", "status"),
    [
        (None, "ada", 401),
        ("wrong", "ada", 401),
        ("ada-token", "ada", 200),
        ("ada-token", "adam", 403),
        ("team-token", "team-a", 200),
        ("team-token", "team", 403),
        ("team-token", "*", 403),
    ],
)
def test_a_token_opens_its_own_namespaces(serve, token, namespace, status):
    client = serve(TOKENS, token)
    assert client.get("sources", params={"namespace": namespace}).status_code == status


def test_a_token_in_the_path_keeps_its_limits(serve):
    client = serve(TOKENS)
    sources = client.base_url.join("/token/ada-token/v1/sources")
    assert client.get(sources, params={"namespace": "ada"}).status_code == 200
    assert client.get(sources, params={"namespace": "bob"}).status_code == 403


def test_the_page_is_not_served(serve):
    client = serve()
    for path in ("/index.html", "/main.js", "/api/settings", "/api/sources"):
        assert client.get(client.base_url.join(path)).status_code == 404


def test_a_body_over_the_limit_is_refused_with_or_without_a_length(serve, monkeypatch, memory):
    monkeypatch.setattr(limits, "SOURCE_BYTES", 1_000)
    client, body = serve(), json.dumps({"content": survey("gull")}).encode()
    for route in ("ingest", "ingest/file"):
        for content in (body, iter([body])):
            reply = client.post(
                route, content=content, headers={"Content-Type": "application/json"}
            )
            assert (reply.status_code, "error" in reply.json()) == (413, True)
    assert memory.sources() == []


@pytest.mark.both_record_stores
def test_schemathesis_finds_no_server_error(serve):
    client = serve(embedder=ConstantEmbedder())
    client.post("offload", json={"result": survey("gull")})
    schema = schemathesis.openapi.from_url(str(client.base_url.join("/openapi.json")))
    token = {"Authorization": client.headers["Authorization"]}
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) == 12
    for operation in operations:

        @settings(max_examples=25)
        @given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
        def holds(case):
            case.call_and_validate(checks=checks, headers=token)

        holds()


@pytest.mark.parametrize(("tokens", "cause"), [("", "needs tokens"), ("abc", "Entry 1")])
def test_any_other_address_needs_tokens(semmem, store, monkeypatch, tokens, cause):
    monkeypatch.setenv("SEMMEM_TOKENS", tokens)
    result = semmem("serve", "--host", "0.0.0.0")
    assert (result.status, cause in result.err, store.exists()) == (1, True, False)


def test_two_copies_share_one_postgres(postgres):
    with ExitStack() as stack:
        clients = []
        for _ in range(2):
            port = free_port()
            command = [sys.executable, "-m", "semmem", "serve", "--store", postgres]
            stack.enter_context(running([*command, f"--port={port}"], port, SEMMEM_TOKENS=TOKENS))
            clients.append(stack.enter_context(client_of(port, "ada-token")))

        def write_here_and_find_there(number):
            text = f"Buoy {number} is moored at berth {number + 500}."
            clients[number % 2].post("remember", json={"text": text}).raise_for_status()
            found = clients[1 - number % 2].post("search", json={"query": text})
            assert found.json()[0]["text"] == text

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(write_here_and_find_there, range(24)))
        assert clients[0].post("erase", json={"everything": True}).json()["erased"] == 24
        assert clients[1].post("search", json={"query": "Buoy"}).json() == []
