"""Code, rows and lines are shown as written, and nothing between two of them goes unmarked."""

import random
import re

import pytest

from semmem import AgentMemory
from tests.support import ConstantEmbedder

WORDS = ["harbour", "tide", "reef", "gull", "ferry", "storm"]


def code(rng):
    def body(n):
        forms = ("    {} = {}", "    if {}:  pass  # {}", "\t".expandtabs(4) + "{}( {} )  ")
        lines = (rng.choice(forms).format(rng.choice(WORDS), f"v{n}x{i}") for i in range(40))
        return "\n".join(
            line + "\n" * (rng.random() < 0.1) for line in [*lines][: rng.randint(1, 40)]
        )

    return "\n\n".join(f"def {rng.choice(WORDS)}_{n}():\n{body(n)}" for n in range(8))


def log(rng):
    return "\n".join(
        f"10:00:{n:02} {rng.choice(['INFO', 'INFO', 'ERROR'])}  {rng.choice(WORDS)}\tat  x{n}y "
        + "\n" * (rng.random() < 0.1)
        for n in range(60)
    )


def table(rng):
    rows = (f"r{n},{rng.choice(WORDS)}  {n},{rng.randint(1, 999)}" for n in range(60))
    return "\n".join(["id,place,count", *rows])


def outputs(rng, name, text):
    with AgentMemory(":memory:", embedder=ConstantEmbedder()) as memory:
        for _ in range(4):
            budget, word = rng.randint(70, 600), rng.choice(WORDS)
            tools = memory.tools(budget=budget)
            if (digest := memory.offload(text, source=name, query=word, budget=budget)) != text:
                yield digest
            yield memory.recall(word, budget=budget).text
            yield memory.recall(word, budget=budget, exact=True).text
            if name.endswith("csv"):
                yield tools.call("read", {"source": name, "rows": f"count > {budget}"})
            else:
                yield tools.call("read", {"source": name, "at": f"line {rng.randint(1, 9)}"})


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("name", "make"), [("a.py", code), ("a.log", log)])
def test_what_stands_between_two_marks_stands_so_in_the_source(name, make, seed):
    rng = random.Random(seed)
    text = make(rng)
    fences = [
        fence
        for shown in outputs(rng, name, text)
        for fence in re.findall(r"^```\n(.*?)\n```$", shown, re.DOTALL | re.MULTILINE)
    ]
    assert len(fences) > 8
    for fence in fences:
        # With the line breaks around it, a stretch is whole lines unless a mark says otherwise.
        marks = r"\n… (?:\d+ more like this|line \d+:)"
        for stretch in re.sub(marks, "\n…", f"\n{fence}\n").split("…"):
            assert stretch in f"\n{text}\n"
        for number, line in re.findall(r"^… line (\d+):\n(.*)", fence, re.MULTILINE):
            assert line.strip("…") in text.split("\n")[int(number) - 1]


@pytest.mark.parametrize("seed", range(6))
def test_rows_have_their_own_values_and_a_gap_between_them_is_marked(seed):
    rng = random.Random(seed)
    text = table(rng)
    header, *rows = (line.split(",") for line in text.split("\n"))
    checked = 0
    for shown in outputs(rng, "a.csv", text):
        names, last = None, None
        for line in shown.split("\n"):
            cells = line[2:-2].split(" | ")
            if not line.startswith("| ") or cells == ["-"]:
                last = None
            elif cells[0] == "column":  # a profile, whose rows are the columns
                names = None
            elif cells[0] == "id" and cells[1:2] != ["text"]:
                names = cells
            elif names:
                number = int(cells[0][1:])
                assert cells == [rows[number][header.index(name)] for name in names]
                assert last in (None, number - 1)
                last, checked = number, checked + 1
    assert checked > 20
