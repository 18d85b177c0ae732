"""Erasure step 4: what else holds the same words. It is listed for the user, and never edited."""

import json
import re
from collections.abc import Iterator

from semmem.present import citation
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, results, runs, threads
from semmem.store.tables.occurrences import Occurrence
from semmem.text.sentences import sentence_spans
from semmem.text.terms import STOP_WORDS
from semmem.upkeep.erasure import targets
from semmem.upkeep.erasure.blanking import said_by
from semmem.upkeep.erasure.matching import Finder, words_of
from semmem.upkeep.erasure.plan import Plan

# Of a whole source's facts, those with fewer words than this are too common to look for.
_FEWEST_WORDS = 2
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


def holding_the_same_words(sql: Sql, namespace: Namespace, plan: Plan) -> tuple[str, ...]:
    """The names, as `erase` takes them, of what will hold the named facts' words afterwards."""
    named = [text for row in plan.named if row.capture in plan.spans for text in _forms(row)]
    others = [text for row in plan.named if row.capture not in plan.spans for text in _forms(row)]
    for thread in plan.threads:
        for said in (message.content for message in threads.messages(sql, thread)):
            others += (said[start:end] for start, end in sentence_spans(said))
    uncommon = (w for w in map(words_of, others) if len(set(w) - STOP_WORDS) >= _FEWEST_WORDS)
    finder = Finder([*map(words_of, named), *uncommon])
    found: dict[str, None] = {}
    for name, texts in _what_stays(sql, namespace, plan) if finder.sentences else ():
        if name not in found and any(finder.matches(_decoded(text)) for text in texts if text):
            found[name] = None
    return tuple(found)


def _forms(row: Occurrence) -> set[str]:
    return {row.text, said_by(row)}


def _decoded(text: str) -> str:
    """`text` with the letters that JSON writes as escapes."""
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)


def _what_stays(
    sql: Sql, namespace: Namespace, plan: Plan
) -> Iterator[tuple[str, list[str | None]]]:
    for stored, clean, raw in captures.with_texts(sql, namespace):
        if stored.id not in plan.dropped:
            capture, texts = plan.edited(stored), plan.texts.get(stored.id, (clean, raw))
            metadata = json.dumps(plan.metadata.get(capture.id) or json.loads(capture.metadata))
            yield targets.name_of(capture), [*texts, capture.source, capture.title, metadata]
    edited = results.holding(sql, plan.captures) | plan.results
    for number, raw in results.own_raws(sql, namespace):
        if number not in edited:
            yield citation(f"R{number}"), [raw]
    messages = {(each.thread, each.number): each for _, each in plan.edited_messages}
    for thread in threads.of_namespace(sql, namespace.id):
        for message in threads.messages(sql, thread) if thread not in plan.threads else ():
            message = messages.get((thread.id, message.number), message)
            yield thread.source, [message.content, message.metadata]
    states = {run.number: run.state for run in plan.edited_runs}
    for run in runs.of_namespace(sql, namespace.id):
        if run.number not in plan.runs:
            yield f"run:{run.number}", [json.dumps(states.get(run.number, run.state))]
