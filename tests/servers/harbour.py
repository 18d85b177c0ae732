"""One store for the page to show: an annual report, a build log, nested JSON, notes and reports."""

from semmem import Researcher
from semmem.context.calls import Call
from semmem.context.offload import offload
from semmem.memory import scope_of
from tests.provider import Provider
from tests.support import pdf_of

REPORT, MANUAL, CALLS, BUILD, NOTES, OTHER_BUILD = (f"S{n}" for n in range(1, 7))
QUESTION = "What were the harbour's total assets in 2025?"
TRAP = '<img src="x" class="trap">'

ANNUAL_REPORT = pdf_of(
    "# Varde Harbour annual report\n"
    "The harbour handled more timber in 2025 than in any earlier year.\n"
    "Gulls nested on the new crane.\n"
    "The board will dredge the northern channel in 2026.",
    "# Balance sheet\n(in thousands of crowns)\n"
    "Figure\t2025\t2024\t2023\t2022\t2021\n"
    "Cash\t41,200\t38,950\t35,100\t30,420\t28,015\n"
    "Quays\t612,480\t598,300\t570,115\t551,900\t540,060\n"
    "Total assets\t653,680\t637,250\t605,215\t582,320\t568,075",
)
_COLUMNS = [
    "berth",
    "length",
    "draught",
    "bollards",
    "fenders",
    "electricity",
    "freshwater",
    "surveyed",
    "remarks",
]
_REMARK = "Suitable for refrigerated cargo, though the westernmost fender needs replacing"
MANUAL_TEXT = f"""# Berths

| {" | ".join(_COLUMNS)} |
|{"---|" * len(_COLUMNS)}
| Northquay | 310 | 11.5 | 24 | pneumatic | available | available | 2025-04-02 | {_REMARK} |
| Southquay | 180 | 7.0 | 12 | cylindrical | unavailable | available | 2024-09-17 | {_REMARK} |

| tide | height |
|---|---|
| spring | 4.1 |
| neap | 2.2 |

| tide | height |
|---|---|
| storm | 5.6 |
| ebb | 0.4 |

```sh
harbourctl reserve --berth northquay --vessel "Astrid Lindqvist" --from 2026-03-02 --to 2026-03-09
```

```sh
harbourctl release --berth southquay
```

```python
def moor(ship):
    return ship.berth


def sail(ship):
    return None
```
"""
PORT_CALLS = [
    {
        "id": 2**60 + n,
        "vessel": {"name": TRAP if n == 1 else f"Skua {n}", "flag": ("Norway", "Chile")[n % 2]},
        "cargo": [{"kind": "timber", "tonnes": n}, {"kind": "salt", "tonnes": 5}],
    }
    for n in range(105)
]


def build_log(*failing):
    lines = [
        f"tests/berths/test_reservations.py::test_{name}_vessel_gets_a_berth_that_is_deep_enough "
        + ("FAILED" if name in failing else "PASSED")
        for name in (*(f"number_{n}" for n in range(30)), "laden", "towed", "moored")
    ]
    return "\n".join([*lines, f"=== {len(failing)} failed, {33 - len(failing)} passed in 2.1s ==="])


def run_in(memory, project, command, output, status):
    scope = scope_of(memory)
    call = Call.of(scope.policy, "Bash", {"command": command}, project)
    given = {"source": command, "query": None, "budget": 200, "giver": "command"}
    return offload(scope, output, **given, status=status, call=call)


def fill(memory, clock):
    memory.ingest(ANNUAL_REPORT, source="annual-report.pdf")
    memory.ingest(MANUAL_TEXT.replace("4.1", "4.0"), source="berths.md")
    clock.advance(days=1)
    memory.ingest(MANUAL_TEXT, source="berths.md")
    memory.offload(PORT_CALLS, source="https://port.example/api/v2/calls?season=2025&expand=cargo")
    for failing in (["laden", "moored"], ["towed", "moored"], ["laden", "moored"]):
        clock.advance(hours=1)
        run_in(memory, "/srv/berths", "pytest -v", build_log(*failing), 1)
    memory.remember("The harbour master is Ines.")
    clock.advance(days=30)
    memory.remember("The harbour master is Olaf.")
    run_in(memory, "/srv/cranes", "make", "linking hoist\nundefined symbol: slew_limit", 2)
    memory.flush()
    answer = (
        "Total assets were 653,680 thousand crowns in 2025 [S1, p. 2].\n\n"
        "| Figure | 2025 | 2024 | 2023 | 2022 | Source |\n|---|---|---|---|---|---|\n"
        "| Total assets | 653,680 | 673,250 | 605,215 | 582,320 | [S1, p. 2] |"
    )
    model = Provider(synthesis=[("timeout", ""), answer]).model("openai:gpt-6-luna")
    written = Researcher(memory, model=model).run(QUESTION)
    searched = Researcher(memory, sources=lambda _: "The pilot boat is called Tern.")
    searched.run("What is the pilot boat called?")
    memory.query("SELECT count(*) FROM R1")
    memory.flush()
    return written
