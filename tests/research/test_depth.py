"""Reports in sections, with models."""

import json
import random

import pytest

from semmem import Researcher
from tests.provider import Provider
from tests.research.test_researcher import CHEAP, STRONG, really_charged
from tests.support import BAKERY, LIGHTHOUSE, holds, survey

pytestmark = pytest.mark.extras

QUESTION = "Tell me about life on the island."
LIT, RISE = "When was the lighthouse first lit?", "Why does sourdough rise?"


def outline(*questions, **sources):
    return json.dumps(
        {"sections": [{"question": q, "source": sources.get(q, "")} for q in questions]}
    )


@pytest.fixture
def filled(memory):
    memory.ingest(LIGHTHOUSE, source="varde", title="Varde")
    memory.ingest(BAKERY, source="bread", title="Quillon's bakery")
    return memory


def researcher(memory, provider, **options):
    models = {"model": provider.model(STRONG), "cheap_model": provider.model(CHEAP)}
    return Researcher(memory, **{"depth": "deep"} | models | options)


def test_each_section_is_written_from_its_own_evidence_and_gaps_are_followed_up(filled):
    searched, told = [], []

    def search(query):
        searched.append(query)
        return "The island's ferry sails on Mondays." if query == "ferry timetable" else None

    provider = Provider(
        outline=[outline(LIT, RISE, "When does the ferry sail?", "Who rules Peru?", **{LIT: "S1"})],
        planning=['{"queries": []}'] * 2 + ['{"queries": ["ferry timetable"]}'],
        synthesis=["It was lit in 1871 [S1].", "It never ferments the flour [S2]."],
    )
    report = researcher(filled, provider, sources=search).run(QUESTION, status=told.append)
    prompts = [each["messages"][0]["content"] for each in provider.asked("synthesis")]
    shown = [prompt.partition("\n\nQuestion:")[0] for prompt in prompts]
    assert shown == [f"Evidence:\n{section.evidence}" for section in report.sections[:3]]
    assert ("1871" in shown[0], "yeast" in shown[0], "Mondays" in shown[2]) == (True, False, True)
    assert LIT not in searched and RISE in searched
    assert report.not_found == ["Who rules Peru?"]
    assert [flag.problem for flag in report.flags] == ["reversed negation"]
    (number,) = report.sections[0].claims[0].excerpts
    assert report.sections[0].excerpts[number - 1].text == "It was first lit in 1871."
    assert f"1871 [[S1, line 1]](#quote-{number})." in report.to_markdown()
    assert f'<a id="quote-{number}">' in report.to_markdown()
    assert f"Writing 2 of 4: {RISE}" in told


def test_without_a_usable_plan_the_question_is_split_by_rule(filled):
    report = researcher(filled, Provider(outline=["prose"])).run(f"{LIT} {RISE}")
    assert [(s.heading, bool(s.answer)) for s in report.sections] == [(LIT, True), (RISE, True)]
    assert "Planning stopped early" in report.warnings[0]


def test_a_stopped_run_plans_and_writes_nothing_twice(filled):
    def stop(line):
        if line.startswith("Writing 2"):
            raise KeyboardInterrupt

    provider = Provider(outline=[outline(LIT, RISE)])
    with pytest.raises(KeyboardInterrupt):
        researcher(filled, provider).run(QUESTION, status=stop)
    filled.ingest("The lighthouse was lit by hand.", source="new")  # which would change a prompt
    report = researcher(filled, provider).run(QUESTION)
    assert [len(provider.asked(each)) for each in ("outline", "planning", "synthesis")] == [1, 2, 2]
    assert (report.run, report.bill.cost) == (1, pytest.approx(really_charged(provider)))
    numbers = [each.number for section in report.sections for each in section.excerpts]
    assert numbers == [*range(1, len(numbers) + 1)]


@pytest.mark.parametrize("seed", range(12))
def test_the_cap_holds_at_every_depth(memory, seed):
    rng = random.Random(seed)
    memory.ingest(survey("gull"), source="count")
    faults = [429, ("timeout", ""), ("truncated", "Some"), ("refused", "")]
    provider = Provider(
        outline=[outline(*(f"How many pairs nest on cliff {n}?" for n in range(9)))],
        synthesis=[rng.choice([*faults, *["Many nest [S1]. " * 40] * 4]) for _ in range(60)],
    )
    cap, depth = rng.choice([0, 0.004, 0.02, 0.05]), rng.choice(["report", "deep"])
    report = researcher(memory, provider, max_cost=cap, depth=depth).run("How many pairs nest?")
    assert really_charged(provider) <= report.bill.cost + 1e-12 <= cap + 1e-12
    assert all(
        section.answer or (section.excerpts and report.warnings) for section in report.sections
    )


def test_a_short_purse_is_spread_over_all_the_sections(memory):
    memory.ingest(survey("gull"), source="count")
    provider = Provider(
        outline=[outline(*(f"How many pairs nest on cliff {n}?" for n in range(8)))]
    )
    report = researcher(memory, provider, max_cost=0.025).run("How many pairs nest?")
    assert [bool(section.answer) for section in report.sections] == [True] * 8


def test_erasing_a_source_whose_title_the_planner_saw_erases_the_run(filled, store):
    provider = Provider(outline=[outline(LIT, "Which Quillon kept the lighthouse?")])
    researcher(filled, provider).run(LIT)
    assert filled.erase(source="bread").runs == (1,)
    assert not holds(store, "Quillon")


def test_a_section_that_cites_nothing_is_named_and_a_files_name_is_no_claim(memory):
    memory.ingest(LIGHTHOUSE, source="/papers/1801.05147.txt", title="Varde")
    provider = Provider(outline=[outline(LIT, "Who kept it?")], synthesis=["See 1801.05147.txt."])
    report = researcher(memory, provider).run(QUESTION)
    assert [flag.problem for flag in report.flags] == ["no citations"]
    assert f"- no citations under “{LIT}”" in report.to_markdown()
