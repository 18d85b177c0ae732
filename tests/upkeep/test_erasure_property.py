"""An erasure takes what came from its target or copies it, and not one byte more."""

import json
import random
import re

import pytest

from semmem import Researcher
from tests.histories import tool_round
from tests.support import ConstantEmbedder, all_facts, holds, records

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
    """Sources that share titles and small talk, with threads, logs and runs that quote them.

    Each sentence of a source has a name of its own, by which any trace of it can be seen.
    """

    def __init__(self, memory, rng):
        self.memory, self.rng = memory, rng
        self.said = {}
        for number in range(4):
            source = f"{rng.choice(TITLES).lower()} {number}"
            names = [f"Zq{number}x{letter}y" for letter in "abc"[: rng.randint(1, 3)]]
            self.said[source] = {name: f"Captain {name} hid brandy in a barrel." for name in names}
            text = rng.choice(FORMS)([*self.said[source].values(), rng.choice(SMALL_TALK)])
            memory.ingest(text, source=source, title=rng.choice(TITLES))
        self.sentences = {name: s for each in self.said.values() for name, s in each.items()}
        # What each message should be, given the names that are erased.
        self.messages = [self.add_message() for _ in range(12)]
        memory.thread("ended").end()
        history = [{"role": "user", "content": "Go."}]
        for number, name in enumerate(rng.sample(sorted(self.sentences), 2)):
            history += tool_round("chat", {f"c{number}": memory.recall(name, k=1).text})
            history.append({"role": "assistant", "content": f"Noted. {self.sentences[name]}"})
        memory.purge(history, keep=0, budget=90)
        asked = rng.sample(sorted(self.sentences), 2)
        self.runs = [Researcher(memory, budget=40).run(f"Who hid brandy? {n[-3:]}") for n in asked]
        memory.consolidate(force=True)

    def add_message(self):
        rng = self.rng
        name = rng.choice(sorted(self.sentences))
        copy = rng.choice(COPIES)(self.sentences[name])
        own = f"My thesis is on the {rng.choice(TITLES)}. {rng.choice(SMALL_TALK)}"
        text = rng.choice([own, f"{own} {copy}", f"{copy} See {rng.choice([*self.said])}."])
        added = self.memory.thread(rng.choice(["ended", "open"])).add("user", text)
        sentence = re.compile(self.sentences[name][:-1].replace(" ", r"\s"), re.IGNORECASE)

        def expected(erased):
            return sentence.sub(lambda m: "█" * len(m[0]), text) if name in erased else text

        return added, expected


def texts_of(memory, source):
    return memory.read(source).text, memory.read(source, raw=True).text


@pytest.mark.parametrize("seed", range(10))
def test_an_erasure_takes_its_target_and_its_copies_and_nothing_else(open_memory, store, seed):
    rng = random.Random(seed)
    memory = open_memory(embedder=ConstantEmbedder())
    neighbour = open_memory(embedder=ConstantEmbedder(), namespace="neighbour")
    world = World(memory, rng)
    neighbour.ingest("Captain Ola hid brandy in a barrel.", source=next(iter(world.said)))
    before = {source: texts_of(memory, source) for source in world.said}
    old_runs = records(store)["runs"]

    target = rng.choice([*world.said])
    if seed % 2:
        erased = set(world.said[target])
        memory.erase(source=target)
    else:
        erased = {name := rng.choice([*world.said[target]])}
        (fact,) = (f for f in all_facts(memory) if name in f.text and target in f.sources)
        memory.erase(fact=fact)
        clean = before[target][0]
        assert memory.read(target).text == clean.replace(fact.text, "█" * len(fact.text))

    assert [name for name in erased if holds(store, name)] == []
    for source in world.said.keys() - {target}:
        assert texts_of(memory, source) == before[source]
    for added, expected in world.messages:
        assert memory.thread(added.thread).transcript()[added.number - 1].content == expected(
            erased
        )
    for report, row in zip(world.runs, old_runs, strict=True):
        cited = {each.source for each in report.citations}
        is_derived = any(name.lower() in report.evidence.lower() for name in erased)
        if not is_derived and not cited & {target, "thread:ended", "research log"}:
            assert row in records(store)["runs"]
    for name in world.sentences.keys() - erased:
        assert any(name in hit.text for hit in memory.search(name))
    assert neighbour.stats().facts == 1
    assert memory.doctor(repair=False).problems == []
