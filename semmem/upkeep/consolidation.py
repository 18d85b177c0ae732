"""`consolidate`: group the open facts into topics, and close expired events."""

from collections.abc import Sequence

from semmem import checks, present
from semmem.errors import CostError, ModelError
from semmem.models.chat import (
    SHORT_REPLY_TOKENS,
    ChatModel,
    Prompt,
    Reply,
    instructions,
    strict_object,
)
from semmem.models.replies import UnusableReplyError, json_objects
from semmem.records import Consolidation
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import occurrences, settings, topics, validity, vectors
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.topics import Topic
from semmem.text.numbers import numbers
from semmem.text.times import DAY
from semmem.upkeep import decay
from semmem.upkeep.clusters import cluster, names_for, slug_for
from semmem.upkeep.markdown_files import write_files

_ENDINGS = 5
_MOST_FACTS = 20_000
_MOST_MEMBERS = 500
_SHOWN_TO_THE_MODEL = 15
_SCHEMA = strict_object(name={"type": "string"}, summary={"type": "string"})


def why_not_due(sql: Sql, namespace: int, now: int) -> str | None:
    endings = settings.counter(sql, namespace, "endings")
    if endings < _ENDINGS:
        return f"{endings} of {_ENDINGS} threads or research runs have ended."
    last = settings.counter(sql, namespace, "consolidated_at")
    return "It last ran less than 24 hours ago." if last and now - last < DAY else None


def consolidate(scope: Scope, model: ChatModel | None, force: bool) -> Consolidation:
    namespace = scope.namespace.id
    with scope.store.database.lock(f"consolidate-{namespace:x}", wait=False) as is_ours:
        if not is_ours:
            return Consolidation("locked", "Another process is consolidating this namespace.")
        with scope.read() as sql:
            reason = why_not_due(sql, namespace, scope.now())
        if reason and not force:
            return Consolidation("not due", reason)
        try:
            return _run(scope, model)
        except UnusableReplyError as error:
            return Consolidation("parse error", str(error))
        except (CostError, ModelError) as error:
            return Consolidation("model error", str(error))


def rename_after_erasure(sql: Sql, namespace: int, erased: list[int], now: int) -> None:
    """Rename the topics that held an erased fact, whose name or summary could reveal it."""
    touched = topics.holding(sql, namespace, erased)
    if not touched:
        return
    topics.remove_facts(sql, namespace, erased)
    every = topics.of_namespace(sql, namespace)
    texts = [[row.text for row in topics.members(sql, topic, now).rows] for topic in every]
    slugs = [topic.slug for topic in every if topic.number not in touched]
    for topic, held, name in zip(every, texts, names_for(texts), strict=True):
        if topic.number in touched and not held:
            topics.remove(sql, topic)
        elif topic.number in touched:
            slugs.append(slug_for(name, slugs))
            topics.rename(sql, topic._replace(slug=slugs[-1], name=name, summary=None))


def _run(scope: Scope, model: ChatModel | None) -> Consolidation:
    """Cluster and name outside any transaction, then save the results in one."""
    namespace = scope.namespace.id
    with scope.read() as sql:
        endings, erasures = (settings.counter(sql, namespace, n) for n in ("endings", "erasures"))
        rows, blobs = _sample(sql, namespace, scope.now())
    found = cluster(vectors.decode(blobs)) if rows else []
    groups = [[rows[at] for at in group[:_MOST_MEMBERS]] for group in found]
    names = names_for([[row.text for row in group] for group in groups])
    made: list[tuple[Topic, list[int]]] = []
    for number, (group, plain_name) in enumerate(zip(groups, names, strict=True), 1):
        name, summary = _ask(scope, model, group) if model else (plain_name, None)
        slug = slug_for(name, (topic.slug for topic, _ in made))
        made.append((Topic(namespace, number, slug, name, summary), [row.fact for row in group]))
    with scope.write() as sql:
        expired = decay.expire(sql, namespace, scope.now())
        topics.replace_all(sql, namespace, made)
        if erasures != settings.counter(sql, namespace, "erasures"):
            facts = {row.fact for row in rows}
            erased = [*facts - validity.open_facts(sql, facts)]
            rename_after_erasure(sql, namespace, erased, scope.now())
        settings.add_to_counter(sql, namespace, "endings", -endings)
        settings.set_counter(sql, namespace, "consolidated_at", scope.now())
    write_files(scope)
    return Consolidation("done", topics=len(made), expired=len(expired))


def _sample(sql: Sql, namespace: int, now: int) -> tuple[list[Occurrence], list[bytes]]:
    known = vectors.by_id(sql, validity.sample_of_open(sql, namespace, _MOST_FACTS))
    fading = {row.id for row in decay.faded_events(sql, namespace, now)}
    rows = occurrences.by_id(sql, known.keys() - fading)
    return rows, [known[row.id] for row in rows]


def _ask(scope: Scope, model: ChatModel, group: Sequence[Occurrence]) -> tuple[str, str | None]:
    shown = {row.id: row.text[:400] for row in group[:_SHOWN_TO_THE_MODEL]}
    facts = "\n".join(f"- {present.one_line(text)}" for text in shown.values())
    prompt = Prompt(instructions("name"), f"Facts:\n{facts}", SHORT_REPLY_TOKENS, _SCHEMA)
    name, summary = scope.meter.ask(model, "consolidation", prompt, _name_and_summary, shown)
    return name, summary if numbers(summary) <= numbers(facts) else None


def _name_and_summary(reply: Reply) -> tuple[str, str]:
    for found in json_objects(reply.text):
        name, summary = found.get("name"), found.get("summary")
        if isinstance(name, str) and name.strip() and isinstance(summary, str):
            return checks.storable(name.strip()[:60]), checks.storable(summary.strip()[:300])
    raise UnusableReplyError("its reply holds no name and summary")
