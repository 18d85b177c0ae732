import re
import subprocess
import sys

import pytest

from tests.support import BAKERY, LIGHTHOUSE, survey


def end_threads(memory, count, name="t"):
    for number in range(count):
        thread = memory.thread(f"{name}{number}")
        thread.add("user", f"Ferry {name}{number} is late.")
        thread.end()


def topic_names(memory):
    return re.findall(r"^- (topic:\S+)", memory.overview(), re.MULTILINE)


@pytest.mark.both_record_stores
def test_it_runs_after_five_endings_and_a_day(memory, clock):
    end_threads(memory, 4)
    assert memory.consolidate().status == "not due"
    end_threads(memory, 1, "u")
    assert memory.stats().consolidation_due
    assert memory.consolidate().status == "done"
    end_threads(memory, 5, "v")
    clock.advance(hours=23)
    assert "24 hours" in memory.consolidate().detail
    clock.advance(hours=1)
    assert [memory.consolidate().status for _ in range(2)] == ["done", "not due"]
    assert memory.consolidate(force=True).status == "done"


@pytest.mark.both_record_stores
def test_topics_group_by_meaning_and_are_read_with_citations(memory, clock):
    memory.ingest(survey("auk", 6), source="birds")
    memory.ingest(BAKERY, source="bread")
    memory.remember("Maya saw the dentist.", kind="event")
    clock.advance(days=90)
    outcome = memory.consolidate(force=True)
    assert (outcome.topics, outcome.expired) == (2, 1)
    birds, bread = topic_names(memory)
    assert memory.read(bread).text == f"[S2] bread\n> {BAKERY}"
    tools, offset, pages = memory.tools(budget=110), 0, []
    while offset is not None:
        pages.append(tools.call("read", {"source": birds, "offset": offset}))
        more = re.search(r"offset (\d+)", pages[-1])
        offset = more and int(more[1])
    assert len(pages) > 1
    assert "".join(pages).count("Survey auk") == 6
    assert memory.ingest(pages[0]).stored == memory.ingest(memory.overview()).stored == 0


def test_the_files_are_generated_within_their_limits(memory, store):
    memory.ingest(
        [{"role": "user", "content": f"I like {'very ' * n}old maps."} for n in range(99)]
    )
    memory.ingest(LIGHTHOUSE, source="../../<b>varde")
    memory.remember("Never book [flights](http://x) at night.", kind="rule")
    memory.consolidate(force=True)
    folder = store / "generated" / "default"
    lines = (folder / "MEMORY.md").read_text().splitlines()
    assert lines == memory.overview().splitlines()
    assert len(lines) <= 200
    assert max(map(len, lines)) == 150
    assert lines[4] == r"- [S3] note N1: Never book \[flights\](http://x) at night."
    files = {f"topic:{path.stem}": path.read_text() for path in (folder / "topics").iterdir()}
    assert set(files) == set(topic_names(memory))
    assert "- It was first lit in 1871. [S2]" in "".join(files.values())
    short = memory.overview(budget=100)
    assert memory.count_tokens(short) <= 100
    assert short.splitlines()[:5] == lines[:5]


def test_a_held_lock_is_reported_and_a_dead_holders_is_taken_over(memory, store):
    hold = f"""
import semmem, sys
from semmem.upkeep import consolidation
consolidation._run = lambda *_: (print("held", flush=True), sys.stdin.read())
semmem.AgentMemory({str(store)!r}).consolidate(force=True)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as holder:
        assert holder.stdout.readline().strip() == b"held"
        assert memory.consolidate(force=True).status == "locked"
        holder.kill()
    assert memory.consolidate(force=True).status == "done"


def test_the_commands_keep_a_memory(semmem):
    for city in ("London", "Paris"):
        fact = semmem("remember", f"Maya lives in {city}.", "--key", "home", "--json").json
    assert re.search(r"London.*outdated.*replaced.*Paris", semmem("history", fact["id"]).out, re.S)
    semmem("thread", "add", "t", "user", "I prefer trains.")
    assert "user: I prefer trains." in semmem("thread", "search", "trains", "--days", "1").out
    assert "latest turns" in semmem("thread", "show", "t", "--budget", "200").out
    assert semmem("thread", "end", "t", "--json").json["stored"] == 1
    assert semmem("thread", "clear", "t").status == 0
    assert semmem("thread", "list", "--json").json[0]["ended"]
    assert "no thread" in semmem("thread", "show", "u").err
    assert semmem("consolidate").out.startswith("Not due: 1 of 5")
    assert semmem("consolidate", "--force", "--json").json["status"] == "done"
    assert "I prefer trains." in semmem("overview").out
    assert semmem("forget").out == "0 event(s) expired.\n"
    assert semmem("erase", "--fact", fact["id"]).out == "Erased 2 fact(s).\n"  # both versions
    assert semmem("erase").status == 1
    assert semmem("erase", "--everything", "--yes", "--json").json["erased"] == 1
