import json

import pytest

from semmem import ConfigurationError, Policy, PolicyError
from tests.support import all_facts, holds

pytestmark = pytest.mark.both_record_stores

# Put together here, so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-" + "T3Blb4kFJx9Qm2Zr8Lw1Vn6Ys0Ae"
PEM_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
PEM = f"-----BEGIN PRIVATE KEY-----\n{PEM_BODY}\n{PEM_BODY[::-1]}\nab==\n-----END PRIVATE KEY-----"
SECRETS = [
    ("API key", KEY, "Use {} for the staging project."),
    ("API key", "AKIA" + "IOSFODNN7EXAMPLE", "The access id {} is ours."),
    ("API key", "ghp_" + "16C7e42F292c6912E7710c838347Ae178B4a", "Clone it with {}."),
    ("API key", "9f8e7d6c5b4a39281706f5e4", 'Set api_key="{}" in the file.'),
    ("token", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.dBjftJeZ4CVP", "It sent {} back."),
    ("token", "a81bX0c77dQ92ffe01zz", "Authorization: Bearer {}"),
    ("token", "Zx81kq02mmPa7731", "See https://files.example/a?token={}&page=2 for it."),
    ("password", "hunter2", "My wifi password is {}."),
    ("password", "sunflower", "The password for the guest network is {}."),
    ("password", "correct horse battery staple", "Her passphrase is {}."),
    ("password", "blue moon", 'Log in with password: "{}" please.'),
    ("password", "Tr0ub4dor&3", "DB_PASSWORD={}"),
    ("password", "s3cr3tpw", "Connect to postgres://app:{}@db.example/main now."),
    ("card number", "4111 1111 1111 1111", "Charge {} on Friday."),
    ("card number", "378282246310005", "Card: {}."),
    ("private key", PEM, "The key follows.\n\n{}\n\nKeep it safe."),
]


@pytest.mark.parametrize(("kind", "value", "sentence"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_redacted_and_remember_refuses_it(kind, value, sentence, open_memory):
    text = sentence.format(value)
    assert Policy().redact(text) == sentence.format(f"[redacted {kind}]")
    assert Policy().redact(Policy().redact(text)) == Policy().redact(text)
    with pytest.raises(PolicyError, match=kind) as refusal:
        open_memory(":memory:").remember(text)
    assert value not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "A strong password is essential.",
        "The password is stored as a salted hash.",
        "Your password is too short, and the password is required.",
        "I forgot my password yesterday and had to reset the password to something new.",
        "The password is case-sensitive. The password was changed in 2019.",
        "def login(password: str): return check(password=password)",
        'api_key = os.environ["OPENAI_API_KEY"]',
        "self.user, self.password = user, password",
        "Set PASSWORD=${DB_PASSWORD} or password: <your password>.",
        "Use sk-learn-style-estimators-everywhere with next_page_token=Cg8aDW5leHQ1cGFnZQ.",
        "Order 4111111111111112 weighs 0.4111111111111111 kg; ISBN 978-3-16-148410-0.",
        "The token is a unit of text, and the bearer of-this-letter-is-my-friend.",
        "A file that starts with -----BEGIN PRIVATE KEY----- holds a key.",
    ],
)
def test_ordinary_text_passes(text):
    assert Policy().redact(text) == text


def test_no_way_in_stores_or_embeds_a_secret(memory, store, embedder):
    url = f"https://example.org/a?api_key={KEY}"
    page = f"<html><title>Key {KEY}</title><p>My password is <b>hunt</b>er2 now.</p></html>"
    receipt = memory.ingest(page, source=url, metadata={"password": "hunter2", "n": [KEY]})
    assert receipt.refused == 1
    memory.ingest(f"Deploy notes.\n{PEM}\nDone.", source="notes.txt")
    memory.ingest([{"url": url + "&b", "snippet": f"Use {KEY}.", "password": "hunter2"}])
    memory.ingest([{"role": "user", "content": "The wifi password is hunter2."}])
    memory.remember("Staging is in Oslo.", url, metadata={"token": KEY})
    assert "hunter2" not in memory.offload(json.dumps({"password": "hunter2"}), source="vault")
    memory.offloaded(lambda password: "Logged in. " * 200)("hunter2")
    memory.thread("t").add("user", f"Here it is: {KEY}", metadata={"pwd": "hunter2"})
    call = {"id": "1", "function": {"name": "login", "arguments": '{"password": "hunter2"}'}}
    history = [
        {"role": "assistant", "content": f"Trying {KEY}. " * 40, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": f"Welcome, {KEY}."},
    ]
    assert KEY not in str(memory.purge(history, keep=0, budget=90))
    memory.flush()
    for value in (KEY, "hunter2", PEM_BODY, "er2 now"):
        assert not holds(store, value)
        assert value not in str(embedder.embedded)
    assert "My password is [redacted password] now." in memory.read(url).text
    assert memory.search("password", where={"source": url})
    for fact in all_facts(memory):
        assert memory.read(fact.quote.capture).text[fact.quote.start : fact.quote.end] == fact.text


def test_a_key_can_make_a_value_a_secret(memory):
    with pytest.raises(PolicyError):
        memory.remember("hunter2", key="wifi.password")
    assert "secret (password)" in memory.tools().call("remember", {"text": "password: hunter2"})


def test_rules_can_be_added_or_turned_off(open_memory):
    strict = open_memory(policy=Policy({"staff id": r"staff (?P<secret>E\d{5})"}))
    strict.ingest(f"Ask staff E12345 for {KEY}.", source="a")
    assert strict.read("a").text == "Ask staff [redacted staff id] for [redacted API key]."
    assert KEY in open_memory(policy="off").remember(f"The key is {KEY}.").text
    for bad in (lambda: Policy({"x": "("}), lambda: open_memory(policy="lax")):
        with pytest.raises(ConfigurationError):
            bad()
