"""Repeats: a name means the latest run, and earlier ones are marked."""

import json
from functools import partial
from pathlib import Path

import pytest

from semmem import NotFoundError, Policy
from semmem.context.calls import Call
from semmem.context.interception import Digester, Text, with_digests
from semmem.memory import session_of
from semmem.retrieve import relevance
from semmem.store.peek import may_have_run
from tests.support import holds

pytestmark = pytest.mark.both_record_stores

PASS = "collected 60 items\n............\n60 passed in 0.31s\n"


def suite(failing="refund", seconds=1.5, size=60):
    lines = [f"tests/test_till.py::test_case_{n} PASSED" for n in range(size)]
    lines.append(f"tests/test_till.py::test_{failing} FAILED")
    lines.append(f"E   AssertionError: the {failing} ledger is off by seven cents")
    return "\n".join([*lines, f"1 failed, {size} passed in {seconds}s"]) + "\n"


def orders(first, count=40, state="open"):
    rows = [{"id": f"A-{n}", "state": state, "city": "Bern"} for n in range(first, first + count)]
    return json.dumps({"orders": rows, "next": first + count}, indent=2)


def bash(memory, *texts, command="pytest -q", project=None, **arguments):
    session = partial(session_of, memory)
    digester = Digester(session, "Bash", {"command": command, **arguments}, "command", project)
    return digester.shown([*map(Text, texts)], 150)[0]


def test_a_short_pass_replaces_a_long_failure(memory):
    assert "stored as R1" in bash(memory, suite(), "", description="Run the tests")
    assert bash(memory, PASS, "", description="Check the fix", timeout=9000).startswith(PASS[:-1])
    memory.flush()
    for name in ("S1", "Bash(pytest -q)"):
        assert memory.read(name).text.strip() == PASS.strip()
        assert "FAILED" not in memory.recall("test_refund FAILED", source=name).text
    assert memory.query("SELECT count(*) FROM S1_lines").rows == [(3,)]
    text = memory.recall("Why does test_refund fail?").text
    latest, earlier = text.split("[R1] Bash(pytest -q) (earlier)\n")
    assert "[S1] Bash(pytest -q)\n" in latest and "60 passed in 0.31s" in latest
    assert "test_refund FAILED" in earlier and "FAILED" not in latest
    hits = memory.search("test_refund FAILED", k=4)
    assert [hit.earlier for hit in hits] == sorted(hit.earlier for hit in hits)
    assert (hits[0].label, hits[0].handle, hits[-1].label) == ("S1", "R2", "R1")
    assert not any(hit.closed for hit in hits)


def test_an_earlier_run_is_no_evidence_for_a_question_that_shares_no_word_with_it(
    memory, monkeypatch
):
    bash(memory, suite())
    bash(memory, PASS)
    memory.flush()
    # The gate doubts the latest run, and is made to trust the earlier one, as it does some logs.
    monkeypatch.setattr(relevance, "is_weak", lambda ranked: len(ranked.pool.rows) <= 3)
    assert memory.recall("Who composed Tosca?").weak
    assert not memory.recall("Which ledger is off?").weak


def test_a_short_pass_through_the_hook(piped, semmem, tmp_path, monkeypatch):
    def hook(stdout, description):
        event = {
            "hook_event_name": "PostToolUse",
            "cwd": str(tmp_path),
            "tool_name": "Bash",
            "tool_input": {"command": "pytest -q", "description": description},
            "tool_response": {"stdout": stdout, "stderr": ""},
        }
        return piped(event, "hook").out

    assert "stored as R1" in hook(suite(size=300), "Run the tests")
    hook(PASS, "Check the fix")
    monkeypatch.chdir(tmp_path)
    assert semmem("read", "S1").out.strip() == PASS.strip()
    assert "FAILED" not in semmem("recall", "test_refund FAILED").out.partition("(earlier)")[0]
    assert "(earlier)" in semmem("search", "test_refund", "--exact").out


def test_an_earlier_run_keeps_its_handle_and_is_marked_everywhere(memory):
    memory.offload(orders(0), source="orders")
    memory.offload(orders(2, state="paid"), source="orders")
    call = memory.tools().call
    for name, arguments in (
        ("read", {"source": "R1"}),
        ("read", {"source": "R1", "rows": "state=open"}),
        ("query", {"sql": "SELECT count(*) FROM R1"}),
        ("search", {"query": "open orders", "source": "R1"}),
        ("search", {"query": "open", "source": "R1", "exact": True}),
        ("search", {"query": "op.n", "source": "R1", "regex": True}),
    ):
        reply = call(name, arguments)
        assert reply.startswith("[R1] orders (earlier)\n"), reply
        memory.offload(reply)
        assert len(memory.sources()) == 1
    assert memory.read("R1").earlier and not memory.read("R2").earlier
    assert memory.read("orders", rows="state=open").matches == 0
    assert memory.query("SELECT state, count(*) FROM S1 GROUP BY 1").rows == [("paid", 40)]
    assert call("read", {}).startswith("[R2] orders;") and "R1" not in call("read", {})


@pytest.mark.parametrize("how", [{"exact": True}, {"regex": True}])
def test_counts_do_not_add_up_runs(memory, how):
    for run, failing in enumerate(("refund", "coupon", "tax")):
        bash(memory, suite(failing, run))
    assert len(memory.search("passed in", k=500, **how)) == 1
    text = memory.recall("ledger", **how).text
    assert "tax ledger" in text.partition("[semmem: 1 of 1 matches]")[0]
    assert "[R2] Bash(pytest -q) (earlier)" in text and "refund" not in text
    gone = memory.recall("refund ledger", **how)
    assert gone.text.startswith("[semmem: 0 of 0 matches]\n[R1] Bash(pytest -q) (earlier)")
    assert "the latest run after R1 is R3" in gone.text
    assert [hit.earlier for hit in gone.hits] == [True]


def test_a_list_is_of_the_latest_run(memory):
    for run in range(3):
        bash(memory, suite(seconds=run))
    memory.flush()
    assert ' of 61 with "' in memory.recall("List all tests that PASSED", budget=200).text


@pytest.mark.parametrize("by_call", [True, False])
def test_the_first_text_coming_back_is_the_latest(memory, by_call):
    def give(text):
        return bash(memory, text) if by_call else memory.offload(text, source="t", budget=150)

    first, _, third = give(suite()), give(suite("coupon")), give(suite())
    assert "stored as R3" in third and "R2" in third and "R2" not in first
    assert give(suite()) == third
    assert "refund" in memory.read("S1").text and "coupon" not in memory.read("S1").text
    assert [memory.read(f"R{n}").earlier for n in (1, 2, 3)] == [True, True, False]
    assert [hit.label for hit in memory.search("refund ledger", exact=True)] == ["S1"]


def test_an_empty_repeat_is_stored_and_named(memory):
    bash(memory, "", suite(), command="ruff check")
    bash(memory, "", "", command="ruff check")
    assert memory.read("S1").text == ""
    assert "the latest run after R1 is R2, which is empty" in memory.recall("refund ledger").text
    assert memory.query("SELECT count(*) FROM S1_lines WHERE text != ''").rows == [(0,)]


def test_both_texts_of_a_run_are_the_latest(memory):
    bash(memory, suite(), suite("coupon"))
    bash(memory, suite("tax"), "warning: slow disk")
    text = memory.read("S1").text
    assert "tax" in text and "slow disk" in text and "refund" not in text and "coupon" not in text


@pytest.mark.parametrize(
    "pages",
    [
        [orders(0), orders(40), orders(80, 1)],
        ["sku,state\n" + "".join(f"K{n},open\n" for n in part) for part in (range(50), [50])],
        [json.dumps([{"state": "open", "cents": n} for n in part]) for part in ([1, 2], [3, 4])],
        [f"first page, line {n}\n" * 2 for n in range(3)],
    ],
)
def test_a_further_page_is_no_repeat(memory, pages):
    for page in pages:
        memory.offload(page, source="listing")
    for n in range(1, len(pages) + 1):
        page = memory.read(f"R{n}")
        assert not page.earlier and page.text in memory.read("listing").text


@pytest.mark.parametrize("source", [None, "web search"])
def test_every_hit_of_two_searches_is_still_reached_by_its_name(memory, source):
    for birds in (("gull", "tern", "auk"), ("gull", "tern", "skua")):
        hits = [{"url": f"https://example.org/{b}", "content": f"The {b} nests."} for b in birds]
        memory.offload(hits, source=source)
    assert memory.read("R1").earlier == (source is not None)
    assert "auk nests" in memory.read("https://example.org/auk").text
    assert not memory.read("https://example.org/gull").earlier


def test_a_page_given_again_repeats_only_that_page(memory):
    for page in (orders(0), orders(40), orders(0, state="paid")):
        memory.offload(page, source="listing")
    assert [memory.read(f"R{n}").earlier for n in (1, 2, 3)] == [True, False, False]
    assert memory.read("listing", rows="state=open").matches == 40


def test_the_decorator_tells_calls_apart_by_all_their_arguments(memory):
    answers = iter([suite(), suite("coupon"), suite("tax"), "[]"])

    @memory.offloaded
    def check(folder, page=1, ctx=None):
        return next(answers)

    check(Path("a"), ctx=object())
    check(Path("b"))
    check(Path("a"), 2)
    assert check(Path("a"), page=1, ctx=object()).startswith("[]")
    assert [memory.read(f"R{n}").earlier for n in (1, 2, 3, 4)] == [True, False, False, False]


def test_a_short_mcp_repeat_keeps_its_blocks(memory):
    def give(text):
        result = {
            "content": [{"type": "text", "text": text}],
            "structuredContent": json.loads(text),
        }
        digester = Digester(partial(session_of, memory), "list_orders", {"city": "Bern"})
        return result, with_digests(result, None, 100, digester)

    give(orders(0))
    given, shown = give(orders(0, 2, "paid"))
    assert shown["content"][0] == given["content"][0] and "R1" in shown["content"][1]["text"]
    assert shown["structuredContent"] == given["structuredContent"]


def test_erasing_a_label_takes_every_run(memory, store):
    bash(memory, suite())
    bash(memory, suite("coupon"))
    memory.erase(source="S1")
    assert not holds(store, "refund") and not holds(store, "coupon")


def test_erasing_a_run_takes_what_later_digests_say_of_it(memory, store):
    memory.offload(suite("zanzibar"), source="pytest")
    later = memory.offload(suite("coupon"), source="pytest", budget=400)
    assert "zanzibar" in later
    thread = memory.thread("work")
    thread.add("tool", later)
    thread.add("tool", memory.recall("zanzibar ledger").text)
    memory.erase(source="R1")
    assert not holds(store, "zanzibar")
    assert "coupon" in memory.read("pytest").text
    assert "zanzibar" not in memory.offload(suite("coupon"), source="pytest", budget=400)


def test_a_run_stays_earlier_when_the_latest_is_erased(memory):
    bash(memory, suite())
    bash(memory, PASS)
    memory.erase(source="R2")
    page = memory.read("S1")
    assert (page.label, page.earlier) == ("R1", True)
    assert "no longer stored" in memory.recall("refund ledger").text
    bash(memory, PASS)
    assert memory.read("S1").text.strip() == PASS.strip()


def test_a_short_result_of_a_new_call_opens_no_store(memory, store):
    bash(memory, suite())
    if isinstance(store, Path):
        peek = partial(may_have_run, str(store), "default")
        other = Digester(pytest.fail, "Bash", {"command": "ls"}, "command", None, peek)
        assert other.shown([Text("a.py")], 100) == ["a.py"]
    bash(memory, "a.py", command="ls")
    with pytest.raises(NotFoundError):
        memory.read("R2")


def keys(template, *values):
    calls = (json.loads(json.dumps(template).replace("VALUE", value)) for value in values)
    return {Call.of(Policy(), "tool", arguments, None).key for arguments in calls}


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "mysql -u ann -pVALUE -e 'select 1'"},
        {"command": "PGPASSWORD=VALUE pytest"},
        {"command": "deploy --token VALUE"},
        {"command": "curl -u ann:VALUE https://example.org"},
        {"url": "postgresql://ann:VALUE@db/shop"},
        {"login": {"user": "ann", "password": "VALUE"}},
        {"args": ["--client-secret", "VALUE"]},
    ],
)
def test_a_calls_key_cannot_confirm_a_guessed_password(arguments):
    assert len(keys(arguments, "wintergreen1987", "summertime2024")) == 1


def test_nor_an_encoded_one():
    header = {"headers": {"Authorization": "Basic VALUE"}}
    assert len(keys(header, "YW5uOndpbnRlcmdyZWVuMTk4Nw==", "YW5uOnN1bW1lcnRpbWUyMDI0")) == 1


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ({"command": "aws s3api ls --starting-token VALUE"}, ("page-00000002", "page-00000003")),
        ({"token": "VALUE"}, ("page-00000002", "page-00000003")),
        ({"url": "https://example.org/?token=VALUE"}, ("page-00000002", "page-00000003")),
        ({"bookmark_token": "VALUE"}, ("CiAKGjBpNDd2Nmp2Zml2cXRw", "CiAKGjBpNDd2Nmp2Zml2cXRx")),
        ({"card": "VALUE"}, ("4539 1488 0343 6467", "5425 2334 3010 9903")),
    ],
)
def test_calls_that_differ_in_what_is_redacted_can_still_be_two(arguments, values):
    assert "[redacted" in Policy().redact(json.dumps(arguments).replace("VALUE", values[0]))
    assert len(keys(arguments, *values)) == 2


def test_a_command_with_a_password_still_repeats(memory):
    for output in (suite(), PASS):
        bash(memory, output, command="PGPASSWORD=wintergreen1987 pytest")
    assert memory.read("R1").earlier


def test_no_half_of_a_password_is_left_in_a_commands_name(semmem, store):
    semmem("run", "--store", store, "--", "echo", "-n", "a", "--password=winter mist9", store=None)
    (name,) = (each["name"] for each in semmem("sources", "--json").json)
    assert "[redacted password]" in name and "mist9" not in name
