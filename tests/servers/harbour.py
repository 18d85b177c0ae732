"""One store for the page to show: an annual report, a build log, nested JSON, notes and reports."""

from semmem import Researcher
from semmem.context.calls import Call
from semmem.context.offload import offload
from semmem.memory import scope_of
from tests.drawn import drawn_pdf
from tests.provider import Provider

REPORT, MANUAL, CALLS, BUILD, NOTES = "S1", "S2", "S3", "S4", "S5"
QUESTION = "What were the harbour's total assets in 2025?"
TRAP = '<img src="x" class="trap">'

ANNUAL_REPORT = drawn_pdf(
    """
The harbour handled more timber in 2025 than in any earlier year. Its total assets rose, since
the new crane was finished in May. The board will dredge the northern channel in 2026.
""",
    """
!Balance sheet

(in thousands of crowns)

                    2025       2024       2023       2022       2021
                 -------    -------    -------    -------    -------
Cash              41,200     38,950     35,100     30,420     28,015
Quays            612,480    598,300    570,115    551,900    540,060
Total assets     653,680    637,250    605,215    582,320    568,075
""",
    title="Varde Harbour annual report",
)
_REMARK = "Suitable for refrigerated cargo, though the westernmost fender needs replacing"
MANUAL_TEXT = f"""# Berths

| berth | length | draught | bollards | fenders | electricity | freshwater | surveyed | remarks |
|---|---|---|---|---|---|---|---|---|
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
    Researcher(memory, model=model).run(QUESTION)
    searched = Researcher(memory, sources=lambda _: "The pilot boat is called Tern.")
    searched.run("What is the pilot boat called?")
    memory.query("SELECT count(*) FROM R1")
    memory.flush()
