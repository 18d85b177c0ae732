import json
import re

import pytest

from benchmarks import digests
from benchmarks.recorded_runs import large_results
from semmem import AgentMemory
from tests.support import ConstantEmbedder, CountingEmbedder


def replies(data):
    lines = (data / "tool_results/scholarly_api.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["body"] for line in lines]


def essentials(body):
    """What each service calls its error, its count, and its first record's identifier and title."""
    outer = body.get("message", body)
    if not isinstance(outer, dict):
        return [outer]
    listed = next((outer[key] for key in ("items", "results", "data") if key in outer), [outer])
    record = listed[0].get("response", listed[0]) if listed else {}
    title = record.get("title")
    found = [
        *(body.get("error"), outer.get("total-results"), body.get("meta", {}).get("count")),
        next((record[key] for key in ("DOI", "paperId", "id", "doi") if key in record), None),
        title[0] if isinstance(title, list) and title else title,
    ]
    return [str(each) for each in found if each]


def test_a_real_reply_gives_its_error_count_identifier_and_title(data):
    with AgentMemory(":memory:", embedder=ConstantEmbedder()) as memory:
        for body in replies(data):
            digest = memory.offload(body, budget=300)
            shown = re.sub(r"\s", "", digest)
            missing = [
                each for each in essentials(body) if re.sub(r"\s", "", each)[:80] not in shown
            ]
            assert missing == [], digest


def test_digests_serve_the_next_call_and_show_a_logs_troubles(data):
    results = [*large_results(data, digests.count)]
    assert digests.next_call(results, digests.by_semmem, 150)[0] >= 0.8
    assert digests.next_call(results, digests.by_semmem, 300)[0] >= 0.98
    shown, kinds, _ = digests.troubles(data, digests.by_semmem)
    assert shown >= 0.9 * kinds


@pytest.mark.parametrize("name", ["Apache", "Hadoop", "Zookeeper"])
def test_a_real_log_takes_few_embeddings(data, name):
    with AgentMemory(":memory:", embedder=(embedder := CountingEmbedder())) as memory:
        memory.ingest(data / f"logs/{name}_2k.log")
    assert 0 < len(embedder.embedded) <= 300
