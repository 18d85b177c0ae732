"""`prune` removes old tool results, gives their space back, and changes nothing else."""

import random

import pytest

from semmem import AgentMemory, NotFoundError, Researcher, StoreError
from semmem.memory import scope_of
from semmem.research.writing import Writing
from semmem.upkeep import prune as pruning
from tests.support import BAKERY, LIGHTHOUSE, ConstantEmbedder, records, survey, texts


@pytest.fixture
def embedder():
    return ConstantEmbedder()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(pruning, "_PAUSE_SECONDS", 0)


def prune(memory, days=30, *, dry_run=False, progress=None):
    return pruning.prune(scope_of(memory), days, dry_run, progress)


def handles(listed):
    return [each.handle for each in listed]


def reasons(outcome):
    return {each.handle: each.kept_because for each in outcome.kept}


def log(name, lines=12):
    words = random.Random(name)
    return "".join(
        f"12:00:{n % 60:02} INFO {name} step {n} wrote {words.randbytes(12).hex()}\n"
        for n in range(lines)
    )


def page(name):
    return {"url": f"https://example.org/{name}", "title": name, "content": survey(name, 2)}


def test_an_old_result_goes_and_can_be_stored_again_under_a_new_handle(memory, clock):
    memory.offload(log("old"), source="make old")
    memory.query("SELECT COUNT(*) FROM R1_lines")
    clock.advance(days=31)
    memory.offload(log("new"), source="make new")

    outcome = prune(memory)

    assert [(each.handle, each.source) for each in outcome.removed] == [("R1", "make old")]
    assert (outcome.kept, outcome.newer) == ([], 1)
    assert memory.search("INFO old", exact=True) == []
    with pytest.raises(NotFoundError, match="pruned"):
        memory.read("R1")
    with pytest.raises(NotFoundError, match="pruned"):
        memory.query("SELECT COUNT(*) FROM R1_lines")
    prune(memory, 0)
    memory.offload(log("old"), source="make old")
    assert memory.read("R3", raw=True).text == log("old")


def test_age_counts_from_when_the_same_output_last_came(memory, clock):
    for _ in range(2):
        memory.offload(log("same"), source="make")
        clock.advance(days=20)
    assert prune(memory).removed == []
    clock.advance(days=11)
    assert handles(prune(memory).removed) == ["R1"]


@pytest.mark.parametrize("order", [1, -1], ids=["ingested first", "offloaded first"])
def test_what_was_also_ingested_stays(memory, clock, order):
    steps = [lambda: memory.ingest([page("a")]), lambda: memory.offload([page("a"), page("b")])]
    for step in steps[::order]:
        step()
    memory.offload(BAKERY, source="bread.txt", whole=True)
    clock.advance(days=31)

    outcome = prune(memory)

    assert (handles(outcome.removed), reasons(outcome)) == (["R1"], {"R2": "a document or notes"})
    assert {each.name for each in memory.sources()} == {"https://example.org/a", "bread.txt"}


def test_a_report_keeps_what_it_cites_until_it_is_erased(open_memory, clock):
    memory = open_memory(embedder=None)
    memory.offload(LIGHTHOUSE, source="fetch varde")
    memory.offload(BAKERY, source="fetch bread")
    report = Researcher(memory, depth="answer").run("What did the Varde lighthouse's lamp burn?")
    clock.advance(days=31)

    outcome = prune(memory)

    assert handles(outcome.removed) == ["R2"]
    assert reasons(outcome) == {"R1": "cited by the report run:1"}
    cited = report.sections[0].excerpts[0]
    assert memory.read(cited.capture).text[cited.start :].startswith(cited.text)
    memory.erase(source="run:1")
    assert handles(prune(memory).removed) == ["R1"]


@pytest.mark.both_record_stores
def test_a_stopped_run_keeps_what_it_found(memory, clock, monkeypatch):
    memory.offload(log("before"), source="make before")
    clock.advance(hours=1)
    researcher = Researcher(memory, sources=lambda query: [page("puffins")], depth="answer")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Writing, "sections", lambda *_: 1 / 0)
        researcher.run("How many nesting pairs did survey puffins count?")
    clock.advance(hours=1)
    memory.offload(log("after"), source="make after")
    clock.advance(days=31)

    outcome = prune(memory)

    assert handles(outcome.removed) == ["R1", "R3"]
    assert reasons(outcome) == {"R2": "needed to resume run:1"}


def test_a_thread_keeps_the_results_that_it_names_while_it_goes_on(memory, clock):
    thread = memory.thread("job")
    thread.add("tool", memory.offload(log("named", 60), source="make", budget=100))
    clock.advance(days=31)
    assert reasons(prune(memory)) == {"R1": "named in thread:job"}
    thread.end()
    clock.advance(days=31)
    transcript = memory.transcripts()
    assert handles(prune(memory).removed) == ["R1"]
    assert memory.transcripts() == transcript


def test_the_latest_run_stays_as_long_as_an_earlier_one(memory, clock):
    for verdict in ("3 failed", "2 failed", "1 failed", "all passed"):
        memory.offload(f"{log('suite')}{verdict}\n", source="make test")
    memory.thread("job").add("user", "Why did R2 fail?")
    clock.advance(days=31)

    outcome = prune(memory)

    assert handles(outcome.removed) == ["R1", "R3"]
    assert reasons(outcome) == {"R2": "named in thread:job", "R4": "the latest run of R2"}
    assert "all passed" in memory.read("make test").text
    assert "earlier" in memory.recall("2 failed", exact=True).text
    memory.offload(f"{log('suite')}4 failed\n", source="make test")
    assert handles(prune(memory).removed) == ["R4"]
    assert "4 failed" in memory.read("make test").text


def history(*names):
    messages = [{"role": "user", "content": "Build it."}]
    for name in names:
        function = {"name": "make", "arguments": f'{{"target": "{name}"}}'}
        call = {"id": name, "type": "function", "function": function}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": log(name)},
        ]
    return messages


def test_purging_the_same_history_again_gives_no_stub_of_a_pruned_result(memory, clock):
    assert "R1" in memory.purge(history("app"), keep=0)[-1]["content"]
    clock.advance(days=31)
    prune(memory)
    assert "R2" in memory.purge(history("app"), keep=0)[-1]["content"]
    assert memory.read("R2", raw=True).text == log("app")


def test_a_recent_research_log_keeps_the_results_that_it_lists(memory, clock):
    stubbed = memory.purge(history(*"abcdefgh"), keep=0)
    clock.advance(days=31)
    memory.purge(stubbed, keep=0, budget=150)
    assert reasons(prune(memory))["R1"] == "named in a recent research log"
    clock.advance(days=31)
    outcome = prune(memory)
    assert (len(outcome.removed), reasons(outcome)) == (8, {"R9": "a document or notes"})


@pytest.fixture
def five_batches(memory, clock, monkeypatch):
    monkeypatch.setattr(pruning, "_CHARACTERS_AT_ONCE", 1)
    for name in "abcde":
        memory.offload(log(name), source=f"make {name}")
    clock.advance(days=31)


def test_a_result_that_comes_again_between_two_batches_stays(memory, five_batches):
    outcome = prune(memory, progress=lambda *_: memory.offload(log("d"), source="make d"))
    assert handles(outcome.removed) == ["R1", "R2", "R3", "R5"]
    assert memory.read("R4", raw=True).text == log("d")


def test_a_prune_that_is_stopped_leaves_whole_results_and_carries_on(
    memory, five_batches, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        prune(memory, progress=lambda *_: patch.setattr(pruning.captures, "remove", fail))
    assert memory.doctor(repair=False).problems == []
    assert memory.read("R2", raw=True).text == log("b")
    assert handles(prune(memory).removed) == ["R2", "R3", "R4", "R5"]


def fail(*_):
    return 1 / 0


def seen_by_a_user(memory, numbers):
    """All that can be read and found, but for ids that count what was ever stored."""
    memory.flush()
    found = memory.search("survey step", k=5000, include_closed=True)
    return (
        [memory.read(f"R{number}", raw=True).text for number in numbers],
        sorted((hit.id, hit.text, sorted(hit.sources), hit.closed) for hit in found),
        {each.name: (each.facts, each.closed) for each in memory.sources()},
        memory.transcripts(),
    )


@pytest.mark.both_record_stores
@pytest.mark.parametrize("seed", range(2))
def test_all_else_is_as_if_the_old_results_had_never_come(open_memory, store, clock, seed):
    chance = random.Random(seed)
    pruned, other = open_memory(), open_memory(namespace="other")
    spared = open_memory(":memory:")
    other.offload(log("a"), source="make a")
    other.flush()
    untouched = seen_by_a_user(other, [1])
    pruned.offload(log("first", 4), source="make first")
    recent = []
    for step in range(30):
        clock.advance(days=2)
        name, names = chance.choice("abcd"), chance.sample("abcd", 2)
        kind = chance.choice(["log", "pages", "pages", "ingest", "note", "message"])
        is_old = step < 18 and kind in ("log", "pages")
        for memory in [pruned] if is_old else [pruned, spared]:
            if kind == "log":
                memory.offload(log(name, 4), source=f"make {name}")
            elif kind == "pages":
                memory.offload([*map(page, names)], source=f"search {step}")
            elif kind == "ingest":
                memory.ingest([page(name)])
            elif kind == "note":
                memory.remember(f"Survey {step} is done.", source=f"make {name}", key=name)
            else:
                memory.thread(name).add("user", f"Start survey {step}.")
        if kind == "log" and not is_old:
            recent.append(f"make {name}")
    pruned.flush()
    before = records(store)
    planned = prune(pruned, 23, dry_run=True)
    assert records(store) == before

    outcome = prune(pruned, 23)

    assert outcome.removed == planned.removed != []
    assert seen_by_a_user(pruned, []) == seen_by_a_user(spared, [])
    assert [pruned.read(name).text for name in recent] == [spared.read(n).text for n in recent]
    assert seen_by_a_user(other, [1]) == untouched
    assert records(store)["checksums"] == before["checksums"]
    assert pruned.doctor(repair=False).problems == []


@pytest.mark.both_record_stores
def test_stats_name_what_takes_the_disk(memory, open_memory):
    memory.ingest(survey("terns", 20), source="terns")
    memory.flush()
    first = memory.stats()
    memory.offload(log("big", 300), source="make")
    memory.flush()
    second = memory.stats()
    assert first.results_bytes == 0 < first.documents_bytes == second.documents_bytes
    assert second.results_bytes > 300 * 12  # the random bytes, which nothing can compress
    parts = second.keyword_index_bytes, second.vector_index_bytes
    assert min(parts) > 0
    assert sum(parts) + second.results_bytes + second.documents_bytes < second.disk_bytes < 2e7
    assert open_memory(namespace="other").stats().results_bytes == 0


@pytest.mark.on_disk
def test_the_files_shrink_once_there_is_room_to_rewrite_them(store, clock, monkeypatch):
    def refuse():
        raise StoreError("Rewriting needs free space.")

    with AgentMemory(store, embedder=ConstantEmbedder(), clock=clock) as memory:
        memory.remember("Puffins eat sand eels.")
        memory.offload(survey("auks", 1500), source="fetch auks")
        memory.flush()
        full = memory.stats()
        with monkeypatch.context() as patch:
            patch.setattr(scope_of(memory).store.database, "scrub", refuse)
            assert "free space" in prune(memory, 0).not_shrunk
        outcome = prune(memory, 0)
        assert outcome.disk_bytes_after < full.disk_bytes / 2
        assert memory.stats().vector_index_bytes < full.vector_index_bytes
        assert memory.stats().keyword_index_bytes < full.keyword_index_bytes / 10
        assert texts(memory.search("seabird")) == ["Puffins eat sand eels."]


@pytest.mark.both_record_stores
def test_the_command_says_what_goes_and_what_stays(semmem, memory, store):
    memory.offload(log("old"), source="make old")
    memory.offload(BAKERY, source="bread.txt", whole=True)
    memory.flush()
    before = records(store)
    for days in ("-1", "nan", "inf"):
        refused = semmem("prune", "--older-than", days)
        assert (refused.status, "number of days" in refused.err) == (1, True)
    assert semmem("prune").status == semmem("prune", "--older-than", "soon").status == 2
    assert semmem("prune", "--older-than", "1e300", "--json").json["newer"] == 2
    assert semmem("prune", "--older-than", "0", "--dry-run").out == (
        "Would remove 1 tool result(s); 0 are newer.\nTo remove:\n  R1 make old\n"
        "Old, but kept:\n  R2 bread.txt: a document or notes\n"
    )
    assert records(store) == before
    said = semmem("prune", "--older-than", "0").out
    assert said.startswith("Removed 1 tool result(s)")
    assert ("VACUUM FULL" in said) == isinstance(store, str)
    assert "results_bytes" in semmem("stats").out
