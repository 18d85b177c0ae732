"""An erasure destroys its target and what semmem made from it, and not one byte more."""

import json
import random

import pytest

from semmem import Researcher
from semmem.store.ids import capture_of
from tests.histories import tool_round
from tests.support import ConstantEmbedder, holds, records

pytestmark = pytest.mark.both_record_stores

TITLES = ["Black Death", "Harbour dues", "Field notes"]
SMALL_TALK = ["Thank you very much.", "See you tomorrow.", "The count was 40."]
FORMS = [
    " ".join,
    lambda said: "<html><p>" + "</p><p>".join(said).replace("hid", "<b>hid</b>") + "</p></html>",
    lambda said: "## Diary\n\n" + "\n".join(f"- {each}" for each in said),
    lambda said: json.dumps(dict(zip("abcdef", said, strict=False))).replace(", ", "}\n{"),
]
COPIES = [str, str.upper, "They say: {} Odd!".format, lambda text: text.replace(" ", "\n")]


class World:
    """Sources that share titles and small talk, and threads, logs and runs that quote them.

    Each sentence of a source has a name of its own, by which any trace of it can be seen. People
    and other documents repeat some of those sentences.
    """

    def __init__(self, memory, rng):
        self.memory, self.rng = memory, rng
        self.said = {}
        for number in range(4):
            source = f"{rng.choice(TITLES).lower()} {number}"
            names = [f"Zq{number}x{letter}y" for letter in "abc"[: rng.randint(1, 3)]]
            self.said[source] = {name: f"Captain {name} hid brandy in a barrel." for name in names}
            for _ in range(rng.randint(1, 2)):
                text = rng.choice(FORMS)([*self.said[source].values(), rng.choice(SMALL_TALK)])
                memory.ingest(text, source=source, title=rng.choice(TITLES))
        self.sentences = {name: s for each in self.said.values() for name, s in each.items()}
        # The messages in which semmem quotes a name, and what else holds each name.
        self.quoting = {name: set() for name in self.sentences}
        self.repeating = {name: set() for name in self.sentences}
        for _ in range(4):
            self.add_quote()
        history = [{"role": "user", "content": "Go."}]
        for number, name in enumerate(rng.sample(sorted(self.sentences), 2)):
            history += tool_round("chat", {f"c{number}": self.quote(name)})
        memory.purge(history, keep=0, budget=90)
        asked = rng.sample(sorted(self.sentences), 2)
        self.runs = [Researcher(memory, budget=40).run(f"Who hid brandy? {n[-3:]}") for n in asked]
        for number in range(4):
            self.add_repetition(number)
        memory.thread("ended").end()
        memory.consolidate(force=True)

    def quote(self, name):
        return self.memory.recall(name, exact=True, k=1).text

    def add_quote(self):
        name, wrap = self.rng.choice(sorted(self.sentences)), self.rng.choice([str, json.dumps])
        text = self.quote(name)
        added = self.memory.thread(self.rng.choice(["ended", "open"])).add("tool", wrap(text))
        for shown in (each for each in self.sentences if each in text):
            self.quoting[shown].add((added.thread, added.number))

    def add_repetition(self, number):
        rng = self.rng
        name = rng.choice(sorted(self.sentences))
        text = f"Nobody has shown that {rng.choice(COPIES)(self.sentences[name])}"
        text += f" My thesis is on the {rng.choice(TITLES)}. {rng.choice(SMALL_TALK)}"
        if rng.random() < 0.5:
            self.memory.ingest(text, source=f"review {number}")
            self.repeating[name].add(f"review {number}")
        else:
            self.memory.thread(f"talk {number}").add("user", text)
            self.repeating[name].add(f"thread:talk {number}")


def rows_outside(store, sources):
    """The text, facts and vectors of every source but these."""
    found = records(store)
    ids = {row[0] for row in found["sources"] if row[3] not in sources}
    captures = {row[0] for row in found["captures"] if row[2] in ids}
    whole = [row for table in ("captures", "texts") for row in found[table] if row[0] in captures]
    parts = (row for table in ("occurrences", "vectors") for row in found[table])
    return whole + [row for row in parts if capture_of(row[0]) in captures]


def messages_of(memory):
    threads = (memory.thread(each.id) for each in memory.threads())
    return {(m.thread, m.number): m for thread in threads for m in thread.transcript()}


@pytest.mark.parametrize("seed", range(12))
def test_an_erasure_takes_what_the_rule_names_and_nothing_else(open_memory, store, seed):
    rng = random.Random(seed)
    memory = open_memory(embedder=ConstantEmbedder())
    neighbour = open_memory(embedder=ConstantEmbedder(), namespace="neighbour")
    world = World(memory, rng)
    neighbour.ingest("Captain Ola hid brandy in a barrel.", source="neighbour's")
    memory.flush()
    target = rng.choice([*world.said])
    may_change = {target, "research log", "thread:ended"}
    sources, messages = rows_outside(store, may_change), messages_of(memory)
    old_runs, text = records(store)["runs"], memory.read(target).text

    if seed % 2:
        erased = set(world.said[target])
        erasure = memory.erase(source=target)
    else:
        erased = {name := rng.choice([*world.said[target]])}
        (fact,) = memory.search(name, exact=True, source=target)
        erasure = memory.erase(fact=fact)
        assert memory.read(target).text == text.replace(fact.text, "█" * len(fact.text))

    assert rows_outside(store, may_change) == sources
    quoting = set().union(*(world.quoting[name] for name in erased))
    assert {key for key, m in messages_of(memory).items() if m != messages[key]} == quoting
    for report, row in zip(world.runs, old_runs, strict=True):
        cites_target = seed % 2 and any(each.source == target for each in report.citations)
        if not cites_target and not any(name in report.evidence for name in erased):
            assert row in records(store)["runs"]
    for name in world.sentences.keys() - erased:
        assert any(name in hit.text for hit in memory.search(name))
    assert memory.doctor(repair=False).problems == []

    repeating = set().union(*(world.repeating[name] for name in erased))
    assert repeating <= set(erasure.also_in)
    for name in repeating:
        memory.erase(source=name)
    assert [name for name in erased if holds(store, name)] == []
