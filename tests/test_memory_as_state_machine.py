"""The store behaves as a few dicts do, whatever the order of the calls."""

import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from semmem import AgentMemory, NotFoundError
from tests.support import Clock, CountingEmbedder, all_facts

SAID = [
    f"Ingrid keeps {animal} on Varde." for animal in ("goats", "bees", "hens", "sheep", "geese")
]
SENTENCES, SOURCES = st.sampled_from(SAID), st.sampled_from(["a", "b", "c"])


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.clock = tempfile.TemporaryDirectory(), Clock()
        self.memory = self.open()
        # Whether each source still says each sentence that it once said.
        self.says = {}
        # Reading the very same content again changes nothing.
        self.current = set()

    def open(self):
        return AgentMemory(self.folder.name, embedder=CountingEmbedder(), clock=self.clock)

    def teardown(self):
        self.memory.close()
        self.folder.cleanup()

    def id_of(self, text):
        return next(f.id for f in all_facts(self.memory, include_closed=True) if f.text == text)

    @rule(text=SENTENCES)
    def remember(self, text):
        self.memory.remember(text)
        self.says["notes", text] = True

    @rule(source=SOURCES, said=st.lists(SENTENCES, min_size=1, unique=True), whole=st.booleans())
    def ingest(self, source, said, whole):
        self.memory.ingest(" ".join(said), source=source, whole=whole)
        if (source, tuple(said), whole) in self.current:
            return
        self.current = {each for each in self.current if each[0] != source or not whole}
        self.current.add((source, tuple(said), whole))
        self.says |= {pair: False for pair in self.says if pair[0] == source and whole}
        self.says |= {(source, text): True for text in said}

    @precondition(lambda self: self.says)
    @rule(data=st.data(), new=SENTENCES)
    def close(self, data, new):
        old = data.draw(st.sampled_from(sorted(self.says)))[1]
        self.memory.remember(new, replaces=self.id_of(old))
        self.says |= {pair: False for pair in self.says if pair[1] == old != new}
        self.says["notes", new] = True

    @precondition(lambda self: self.says)
    @rule(data=st.data())
    def erase_fact(self, data):
        text = data.draw(st.sampled_from(sorted(self.says)))[1]
        self.memory.erase(fact=self.id_of(text))
        self.says = {pair: now for pair, now in self.says.items() if pair[1] != text}
        self.current = {each for each in self.current if text not in each[1]}

    @rule(source=SOURCES)
    def erase_source(self, source):
        if not any(pair[0] == source for pair in self.says):
            with pytest.raises(NotFoundError):
                self.memory.erase(source=source)
            return
        self.memory.erase(source=source)
        self.says = {pair: now for pair, now in self.says.items() if pair[0] != source}
        self.current = {each for each in self.current if each[0] != source}

    @rule()
    def reopen(self):
        self.memory.close()
        self.memory = self.open()

    @rule(quantization=st.sampled_from(["none", "int8", "1bit"]))
    def reindex(self, quantization):
        self.memory.reindex(quantization=quantization)

    @invariant()
    def agrees(self):
        self.clock.advance(hours=1)
        current = {(source, f.text) for f in all_facts(self.memory) for source in f.sources}
        assert current == {pair for pair, now in self.says.items() if now}
        on_record = all_facts(self.memory, include_closed=True)
        assert sorted(fact.text for fact in on_record) == sorted({text for _, text in self.says})


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=15, stateful_step_count=20)
