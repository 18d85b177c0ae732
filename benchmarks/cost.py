"""What an agent pays for 20 tool results of 2,500 tokens, by strategy.

The histories are made by the real code. The bill is computed from list prices, not invoiced.
"""

from __future__ import annotations

import json
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import reporting, suites
from benchmarks.cached import CachedEmbedder
from benchmarks.corpus import Question
from benchmarks.histories import FORMATS, tool_round
from benchmarks.scripted import scripted_extractor, scripted_planner, scripted_writer
from semmem import AgentMemory, Researcher
from semmem.context.formats import parse
from semmem.context.message_tokens import message_tokens
from semmem.models.prices import Usage, cost
from semmem.models.tokens import longest_prefix, resolve_tokenizer

AGENT = "anthropic:claude-sonnet-5-5"
RESULT_TOKENS = 2_500
ANSWER_TOKENS = 300
RECALL_BUDGET = 500
SHORTEST_CACHED = 512
TASK = {"role": "user", "content": "Research these topics, then answer my question with citations."}
SECTIONS = (
    "Which data sets are used, and how large are they?",
    "How is the data annotated?",
    "Which neural architectures are used?",
    "Which word embeddings are used?",
    "How are the models trained?",
    "Which baselines are compared?",
    "Which evaluation metrics are reported?",
    "What future work is proposed?",
)
count = resolve_tokenizer(None)

Message = dict[str, Any]


@dataclass(frozen=True)
class Result:
    title: str
    text: str
    questions: list[Question]


@dataclass(frozen=True)
class Outcome:
    strategy: str
    prompt_tokens: list[int]
    agent_cost: float
    extraction_cost: float
    evidence: float

    @property
    def total(self) -> float:
        return self.agent_cost + self.extraction_cost


def load_results(data: Path, questions_each: int) -> Iterator[Result]:
    for source, questions in suites.squad_articles(suites.squad_file(data)):
        text = source.content[: longest_prefix(source.content, lambda t: count(t) <= RESULT_TOKENS)]
        if len(text) < len(source.content):
            answerable = [question for question in questions if question.score(text)]
            yield Result(source.name, text, random.Random(0).sample(answerable, questions_each))


def size(messages: Sequence[Message]) -> int:
    return sum(message_tokens(parse(message), count) for message in messages)


def bill(prompts: list[list[Message]], tools: list[Any], caching: bool) -> tuple[list[int], float]:
    """Each prompt is one call. The cache serves the previous prompt if this one extends it."""
    sizes: list[int] = []
    total = 0.0
    for turn, prompt in enumerate(prompts):
        tokens = count(json.dumps(tools)) + size(prompt)
        is_last = turn == len(prompts) - 1
        output = ANSWER_TOKENS if is_last else size(prompts[turn + 1][-2:-1])
        usage = Usage(tokens, output)
        if caching and tokens >= SHORTEST_CACHED:
            extends = turn > 0 and prompt[: len(prompts[turn - 1])] == prompts[turn - 1]
            read = sizes[-1] if extends and sizes[-1] >= SHORTEST_CACHED else 0
            usage = Usage(0, output, read, tokens - read)
        sizes.append(tokens)
        total += cost(AGENT, usage) or 0
    return sizes, total


def search_tool() -> list[Any]:
    schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    return [{"name": "web", "description": "Search the web.", "input_schema": schema}]


def replay(
    results: list[Result], shown: Callable[[Result], str], keep: int | None = None
) -> list[list[Message]]:
    texts = [shown(result) for result in results]
    prompts = []
    for turn in range(len(results) + 1):
        prompt = [TASK]
        for number, (result, text) in enumerate(zip(results[:turn], texts, strict=False)):
            cleared = keep is not None and number < turn - keep
            prompt += tool_round(
                "anthropic", number, result.title, "[cleared]" if cleared else text
            )
        prompts.append(prompt)
    return prompts


def reach(results: list[Result], context: Callable[[Question], str]) -> float:
    scores = [question.score(context(question)) for each in results for question in each.questions]
    return sum(scores) / len(scores)


def without_memory(name: str, results: list[Result], caching: bool, keep: int | None) -> Outcome:
    prompts = replay(results, lambda result: result.text, keep)
    carried = " ".join(result.text for result in results[-(keep or 0) :])
    return Outcome(
        name, *bill(prompts, search_tool(), caching), 0, reach(results, lambda _: carried)
    )


def with_memory(name: str, results: list[Result], *, distil: bool, caching: bool = True) -> Outcome:
    extractor = scripted_extractor(count) if distil else None
    with AgentMemory(":memory:", embedder=CachedEmbedder(), extractor=extractor) as memory:
        prompts = replay(results, lambda r: memory.offload(r.text, source=r.title, query=r.title))
        memory.flush()
        # The agent needs one more turn than the others, to recall its evidence.
        question = results[0].questions[0].text
        evidence = memory.recall(question, budget=RECALL_BUDGET).text
        prompts.append(prompts[-1] + tool_round("anthropic", len(results), question, evidence))
        tools = search_tool() + memory.tools().schemas("anthropic")
        found = reach(results, lambda q: memory.recall(q.text, budget=RECALL_BUDGET).text)
        return Outcome(name, *bill(prompts, tools, caching), memory.stats().bill.known_cost, found)


def purged(api: str, results: list[Result]) -> dict[str, Any]:
    history = [TASK]
    for number, result in enumerate(results):
        history += tool_round(api, number, result.title, result.text)
    with AgentMemory(":memory:", embedder=CachedEmbedder()) as memory:
        left = memory.purge(history, keep=0, budget=500)
        memory.flush()
        found = reach(results, lambda q: memory.recall(q.text, budget=RECALL_BUDGET).text)
    return {
        "format": api,
        "before": size(history),
        "after": count(json.dumps(left)),
        "evidence": found,
    }


def deep_run(data: Path, out: Path, papers: int) -> dict[str, Any]:
    """A report on some of QASPER's papers, with every planning call that a run may make."""
    sources = [corpus.sources[0] for corpus in suites.load(data, "qasper")[:papers]]
    sources += suites.load(data, "squad")[0].sources[: papers // 4]
    with (
        tempfile.TemporaryDirectory() as folder,
        AgentMemory(":memory:", embedder=CachedEmbedder()) as memory,
    ):
        for number, source in enumerate(sources):
            text = f"# {source.title}\n\n{source.content}"
            Path(folder, f"{number}.md").write_text(text, encoding="utf-8")
        report = Researcher(
            memory,
            sources=folder,
            model=scripted_writer(),
            cheap_model=scripted_planner(count, SECTIONS),
            depth="deep",
        ).run("How is research on language processing done?")
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.html").write_text(report.to_html(), encoding="utf-8")
    prompts = [step.carried for step in report.steps if step.action in ("plan", "answer")]
    return {
        "Sources": len(sources),
        "Tokens read": report.tokens_read,
        "Sections": len(report.sections),
        "Words": sum(len((section.answer or "").split()) for section in report.sections),
        "Largest prompt": max(prompts),
        "Flags": len(report.flags),
        "Warnings": len(report.warnings),
        "Bill": report.bill.total(),
    }


def main() -> None:
    options = reporting.arguments(__doc__).parse_args()
    wanted, questions_each, papers = (4, 1, 1) if options.quick else (20, 20, 40)
    results = [*islice(load_results(options.data, questions_each), wanted)]
    outcomes = [
        without_memory("full history", results, caching=False, keep=None),
        without_memory("full history, cached", results, caching=True, keep=None),
        without_memory("last three results", results, caching=False, keep=3),
        with_memory("semmem local", results, distil=False),
        with_memory("semmem local, no caching", results, distil=False, caching=False),
        with_memory("semmem, cheap extraction", results, distil=True),
    ]
    purges = [purged(api, results) for api in FORMATS]
    reporting.print_table(
        f"{len(results)} results, {AGENT}. The bill is computed from list prices, not invoiced.",
        [
            "Strategy",
            "Last prompt",
            "Bill",
            "Of that, extraction",
            "Times cheaper",
            "Evidence in reach",
        ],
        [
            [
                o.strategy,
                f"{o.prompt_tokens[-1]:,}",
                f"${o.total:.4f}",
                f"${o.extraction_cost:.4f}",
                f"{outcomes[0].total / o.total:.1f}",
                f"{o.evidence:.3f}",
            ]
            for o in outcomes
        ],
    )
    reporting.print_table(
        "purge(keep=0, budget=500), then recall at 500 tokens",
        ["Format", "Tokens before", "Tokens after", "Evidence"],
        [[p["format"], f"{p['before']:,}", p["after"], f"{p['evidence']:.3f}"] for p in purges],
    )
    deep = deep_run(options.data, options.out, papers)
    reporting.print_table("A deep run", [*deep], [[*deep.values()]])
    found = {"strategies": [*map(asdict, outcomes)], "purge": purges, "deep": deep}
    reporting.write_json(options.out, "cost", found)
    with reporting.plot(options.out, "cost") as (axes,):
        for outcome, style in zip(outcomes, ("-", ":", "-", "-", "", ":"), strict=True):
            if style:
                label = (
                    f"{outcome.strategy}: ${outcome.total:.3f}, {outcome.evidence:.0%} of evidence"
                )
                axes.plot(outcome.prompt_tokens, style, label=label, linewidth=2.2)
        axes.set(xlabel="Turn", ylabel="Tokens in the prompt", xticks=range(0, len(results) + 2, 2))
        axes.legend(frameon=False, fontsize=9)


if __name__ == "__main__":
    main()
