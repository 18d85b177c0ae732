import copy
import json
import random
import re

import pytest

from semmem import BudgetError
from tests.api_rules import CHECKERS, persons_words
from tests.histories import IMAGES, random_history, server_search, tool_round
from tests.support import survey

pytestmark = pytest.mark.both_record_stores

APIS = pytest.mark.parametrize("api", CHECKERS)
QUESTION = {"role": "user", "content": "Count the seabirds."}


def rounds(api, count, **options):
    made = (tool_round(api, {f"c{n}": survey(f"c{n}", 12)}, **options) for n in range(count))
    return [QUESTION, *(message for round_ in made for message in round_)]


@APIS
def test_old_results_become_stubs_and_the_newest_round_is_spared(memory, api):
    history = rounds(api, 3)
    purged = json.dumps(memory.purge(history))
    assert "Survey c0" not in purged
    assert "Survey c1" not in purged
    assert "Survey c2" in purged
    assert "Survey" not in json.dumps(memory.purge(history, keep=0))
    assert memory.purge(history, keep=3) == history
    assert memory.search("Survey c1 cliff")[0].source == "web(about c1)"


@APIS
@pytest.mark.parametrize("seed", range(12))
def test_any_history_stays_acceptable_at_any_budget(memory, api, seed):
    rng = random.Random(seed)
    history = random_history(api, rng)
    untouched = copy.deepcopy(history)
    for budget in (None, 10, 150, 300, 600, 1200, 2500, 5000, 100_000):
        keep = rng.choice([0, 0, 1, 2])
        try:
            purged = memory.purge(history, keep=keep, budget=budget)
        except BudgetError as error:
            needed = int(re.search(r"need (\d+)", str(error))[1])
            assert needed > budget
            budget, purged = needed, memory.purge(history, keep=keep, budget=needed)
        CHECKERS[api](purged, history)
        assert persons_words(purged) == persons_words(history)
        assert json.dumps(purged).count("AAAA") == json.dumps(history).count("AAAA")
        assert memory.purge(purged, keep=keep, budget=budget) == purged
        assert memory.purge(history, keep=keep, budget=budget) == purged
        if budget:
            visible = re.sub(r'"(signature|encrypted_content)": "\w+"', "", json.dumps(purged))
            assert memory.count_tokens(visible) <= budget
    assert history == untouched


@APIS
def test_a_stub_is_the_same_after_a_restart_and_its_handle_reads(open_memory, embedder, api):
    history = rounds(api, 2)
    with open_memory() as memory:
        first = memory.purge(history, keep=0)
        memory.flush()
    embedded = len(embedder.embedded)
    memory = open_memory()
    assert json.dumps(memory.purge(history, keep=0)) == json.dumps(first)
    memory.flush()
    assert len(embedder.embedded) == embedded
    assert memory.read("R2").text == survey("c1", 12)


@APIS
def test_folded_rounds_can_still_be_found_and_read(memory, api):
    history = [QUESTION]
    for n in range(60):
        history += tool_round(api, {f"c{n}": survey(f"c{n}", 4)}, thinking=True)
        history = memory.purge(history, keep=0, budget=500)
    (log,) = [m["content"] for m in history if "research log" in str(m.get("content"))]
    assert "c0" not in json.dumps(history)
    trail = log
    while "web(about c0)" not in trail:
        trail = memory.read(re.search(r"stored as (R\d+)", trail)[1]).text
    assert memory.read(re.search(r"(R\d+) web\(about c0\)", trail)[1]).text == survey("c0", 4)
    assert "Survey c0 counted" in memory.recall("Survey c0").text


def test_folding_happens_in_batches_so_that_history_mostly_only_grows(memory):
    history, folds = [QUESTION], 0
    for n in range(40):
        history += tool_round("chat", {f"c{n}": memory.offload(survey(f"c{n}", 12))})
        purged = memory.purge(history, budget=4000)
        folds += purged != history
        history = purged
    assert 0 < folds <= 12


def test_what_a_folded_model_said_is_kept_as_its_own_note(memory):
    remark = {
        "role": "assistant",
        "content": "Puffins seem to be in decline. " + survey("mine", 20),
    }
    memory.purge([QUESTION, remark, {"role": "user", "content": "Go on."}], budget=200)
    assert "note: Puffins seem to be in decline." in memory.recall("puffins").text


def test_thinking_before_the_first_edit_stays(memory):
    purged = memory.purge(rounds("anthropic", 3, thinking=True))
    assert re.findall(r"sigc\d", json.dumps(purged)) == ["sigc0"]


@pytest.mark.parametrize("api", IMAGES)
def test_an_image_stays_beside_the_stub(memory, api):
    purged = json.dumps(memory.purge(rounds(api, 1, image=True), keep=0))
    assert json.dumps(IMAGES[api]) in purged
    assert "Survey" not in purged


def test_a_server_side_search_is_untouched_or_folded_whole(memory):
    history = [QUESTION, *server_search("kittiwakes"), {"role": "user", "content": "More."}]
    assert memory.purge(history, keep=0) == history
    assert "encrypted" not in json.dumps(memory.purge(history, keep=0, budget=200))
    assert memory.search("kittiwakes", where={"source": "https://kittiwakes.example"})


def test_search_result_blocks_keep_their_own_sources_and_the_cache_mark(memory):
    block = {
        "type": "search_result",
        "source": "https://birds.example",
        "title": "Birds",
        "content": [{"type": "text", "text": survey("shag", 9)}],
        "cache_control": {"type": "ephemeral"},
    }
    purged = memory.purge([QUESTION, *tool_round("anthropic", {"c": [block]})], keep=0)
    assert purged[-1]["content"][0]["content"][0]["cache_control"] == {"type": "ephemeral"}
    assert memory.search("shag")[0].source == "https://birds.example"


def test_a_call_that_waits_for_its_result_is_never_folded(memory):
    waiting = tool_round("chat", {"last": ""})[0]
    assert memory.purge([*rounds("chat", 9), waiting], keep=0, budget=300)[-1] == waiting


def test_a_result_that_cannot_be_stored_stays_in_the_prompt(memory, caplog):
    history = [QUESTION, *tool_round("chat", {"c": "\x01\x02\x03" * 200})]
    assert memory.purge(history, keep=0) == history
    assert "stays in the prompt" in caplog.text
    with pytest.raises(BudgetError):
        memory.purge(history, keep=0, budget=200)


def test_a_tool_called_search_is_not_taken_for_ours(memory):
    history = json.loads(json.dumps(rounds("chat", 1)).replace('"web"', '"search"'))
    memory.purge(history, keep=0)
    assert memory.stats().facts == 12
