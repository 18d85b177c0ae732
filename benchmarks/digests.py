"""Whether a digest is enough for an agent's next step, and what its misses cost."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import reporting
from benchmarks.builds import builds, cause_shown, signs_shown
from benchmarks.corpus import letters
from benchmarks.recorded_runs import Result, large_results
from benchmarks.suites import read_json
from semmem import AgentMemory
from semmem.ingest.readers.decode import plain_lines
from semmem.models.tokens import longest_prefix, resolve_tokenizer
from semmem.text.templates import stamp_length
from training.planted import recordings

BUDGETS = (150, 300)
LOG_BUDGET = 500
# From a result, its query and a budget to what the model is shown.
Shortener = Callable[[Result, int], str]
count = resolve_tokenizer("o200k_base")
_GREPPED = re.compile("error|fail|exception|traceback|panic|fatal|assert", re.IGNORECASE)


def by_semmem(result: Result, budget: int) -> str:
    with AgentMemory(":memory:", embedder=reporting.NoEmbedder()) as memory:
        return _offload(memory, result, budget)


def first_tokens(result: Result, budget: int) -> str:
    return _start(result.text, budget)


def head_and_tail(result: Result, budget: int) -> str:
    return f"{_start(result.text, budget // 2)}…{_end(result.text, budget // 2 - 1)}"


def by_tail(result: Result, budget: int) -> str:
    return _end("\n".join(_unstamped(result.text)), budget)


def by_grep(result: Result, budget: int) -> str:
    """The tail of what `grep -iE -A2` prints for the usual words."""
    lines = _unstamped(result.text)
    found = {at + n for at, line in enumerate(lines) if _GREPPED.search(line) for n in range(3)}
    return _end("\n".join(line for at, line in enumerate(lines) if at in found), budget)


def by_headroom(result: Result, _: int) -> str:
    """It takes no budget. Its model for prose is turned off."""
    os.environ["HEADROOM_OFFLINE"] = "1"
    from headroom import CompressConfig, compress

    call = {"id": "1", "type": "function", "function": {"name": "tool", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": result.query or "Look at this."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result.text},
    ]
    config = CompressConfig(protect_recent=0, kompress_model="disabled")
    return str(compress(messages, model="gpt-4o", config=config).messages[-1]["content"])


def next_call(results: Sequence[Result], shorten: Shortener, budget: int) -> tuple[float, float]:
    """The share of results whose needed values are all shown, and the mean tokens."""
    shown = [(result, shorten(result, budget)) for result in results if result.needed]
    served = [all(value in text for value in result.needed) for result, text in shown]
    return float(np.mean(served)), float(np.mean([count(text) for _, text in shown]))


def troubles(data: Path, shorten: Shortener) -> tuple[int, int, float]:
    """The kinds of trouble that are shown, how many there are, and the mean tokens."""
    found, sizes = list[bool](), []
    for name, kinds in read_json(data / "logs/troubles.json").items():
        log = (data / "logs" / name).read_text(encoding="utf-8")
        text = shorten(Result(name, log, "", frozenset(), 0), LOG_BUDGET)
        # A kind's fixed words leave out those that hold a digit, such as an address.
        forms = letters(text), letters(re.sub(r"\w*\d\w*", "", text))
        found += (any(kind in form for form in forms) for kind in kinds)
        sizes.append(count(text))
    return sum(found), len(found), float(np.mean(sizes))


def causes(data: Path, name: str, shorten: Shortener, most: int | None) -> tuple[float, float]:
    """The share of the lines that are marked as a failed build's cause, and the mean tokens."""
    shown = [(each, _of_output(each["log"], shorten)) for each in builds(data, name, most)]
    return _means([(cause_shown(each, text), count(text)) for each, text in shown])


def planted(shorten: Shortener, most: int | None) -> tuple[float, float]:
    """The share of what failed, why and where, for tools that the scorer was not trained on."""
    runs = [r for r in recordings(held_out=True) if r["signs"] and count(r["log"]) > LOG_BUDGET]
    shown = [(each, _of_output(each["log"], shorten)) for each in runs[:most]]
    return _means([(signs_shown(each["signs"], text), count(text)) for each, text in shown])


def net_tokens(results: Sequence[Result], budget: int) -> tuple[int, int]:
    """What the results cost over all later turns, with the calls that get what a digest missed."""
    total = calls = 0
    for result in results:
        with AgentMemory(":memory:", embedder=reporting.NoEmbedder()) as memory:
            digest = _offload(memory, result, budget)
            missed = {value for value in result.needed if value not in digest}
            spent = count(digest)
            while missed:
                cost, reply = min(_ways_to(memory, result, min(missed)))
                missed = {value for value in missed if value not in reply}
                spent, calls = spent + cost, calls + 1
        total += spent * result.turns
    return total, calls


def _ways_to(memory: AgentMemory, result: Result, value: str) -> Iterator[tuple[int, str]]:
    """The cost and the replies of calls that show `value`, and can be made without knowing it."""
    call = partial(memory.tools().call, "read")
    for key in re.findall(rf'"(\w+)": (?:\[[^\]\[]*?)?"{re.escape(value)}"', result.text):
        arguments = {"source": "R1", "columns": key}
        if value in (reply := call(arguments)):
            yield count(json.dumps(arguments)) + count(reply), reply
    replies, offset = "", "0"
    while value not in replies:
        replies += json.dumps(paging := {"source": "R1", "raw": True, "offset": offset})
        replies += (reply := call(paging))
        offset = reply.rpartition(" ")[2].rstrip("]")
        if not offset.isdigit():
            replies += result.text * (value not in replies)  # it was cut by a page's end
    yield count(replies), replies


def _offload(memory: AgentMemory, result: Result, budget: int) -> str:
    query = result.query or None
    return memory.offload(result.text, source=result.source, query=query, budget=budget)


def _start(text: str, budget: int) -> str:
    return text[: longest_prefix(text, lambda start: count(start) <= budget)]


def _end(text: str, budget: int) -> str:
    return text[len(text) - longest_prefix(text[::-1], lambda end: count(end[::-1]) <= budget) :]


def _unstamped(text: str) -> list[str]:
    """Colours and timestamps are removed for tail and grep too, or they would use up the budget."""
    return [line[stamp_length(line) :] for line in plain_lines(text).split("\n")]


def _of_output(text: str, shorten: Shortener) -> str:
    return shorten(Result("output", text, "", frozenset(), 0), LOG_BUDGET)


def _means(pairs: Sequence[tuple[float, int]]) -> tuple[float, float]:
    share, tokens = np.mean(pairs, axis=0)
    return float(share), float(tokens)


def failures(data: Path, systems: dict[str, Shortener], most: int | None) -> list[list[str]]:
    rows = []
    for name, shorten in systems.items():
        figures = [causes(data, part, shorten, most) for part in ("measure", "actions")]
        figures.append(planted(shorten, most))
        rows.append([name, *(f"{share:.2f} in {tokens:,.0f}" for share, tokens in figures)])
    header = ["", "Travis CI", "GitHub Actions", "Planted faults"]
    reporting.print_table(f"The cause shown at {LOG_BUDGET}, with the mean tokens", header, rows)
    return rows


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--headroom", action="store_true", help="also with Headroom, if installed")
    options = parser.parse_args()
    peers: dict[str, Shortener] = {"Headroom": by_headroom} if options.headroom else {}
    for_output: dict[str, Shortener] = {"semmem": by_semmem, "tail": by_tail, "grep": by_grep}
    failed = failures(options.data, for_output | peers, 2 if options.quick else None)

    results = [*large_results(options.data, count)][: 8 if options.quick else None]
    systems: dict[str, Shortener] = {
        "semmem": by_semmem,
        "The first tokens": first_tokens,
        "Head and tail": head_and_tail,
    }
    rows = []
    for name, shorten in (systems | peers).items():
        served = [next_call(results, shorten, budget) for budget in BUDGETS]
        shown, kinds, size = troubles(options.data, shorten)
        cells = [f"{share:.2f} in {tokens:.0f}" for share, tokens in served]
        rows.append([name, *cells, f"{shown} of {kinds} in {size:,.0f}"])
    header = ["", *(f"Next call, {budget}" for budget in BUDGETS), f"Trouble, {LOG_BUDGET}"]
    needing = sum(bool(result.needed) for result in results)
    reporting.print_table(f"{needing} results and three logs, with the mean tokens", header, rows)

    whole = sum(count(result.text) * result.turns for result in results)
    costs: list[list[object]] = [["Whole results", f"{whole:,}", "1.00", 0]]
    for budget in (*BUDGETS, LOG_BUDGET):
        tokens, calls = net_tokens(results, budget)
        costs.append([f"Digests of {budget}", f"{tokens:,}", f"{tokens / whole:.2f}", calls])
    if options.headroom:
        tokens = sum(count(by_headroom(result, 0)) * result.turns for result in results)
        costs.append(["Headroom", f"{tokens:,}", f"{tokens / whole:.2f}", 0])
    header = ["", "Tokens", "Share", "Further calls"]
    reporting.print_table(f"{len(results)} results, over all later turns", header, costs)
    reporting.write_json(options.out, "digests", {"causes": failed, "enough": rows, "net": costs})


if __name__ == "__main__":
    main()
