"""`purge`: a history without its raw tool results."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from semmem import checks, present
from semmem.context import digests, research_log
from semmem.context.formats import parse_history
from semmem.context.formats.message import Call, Message, Result
from semmem.context.provenance import source_of
from semmem.context.rounds import Round, before_open_thinking, split_rounds
from semmem.errors import InputError
from semmem.ingest.pipeline import prepare, tool_result
from semmem.models.tokens import within
from semmem.runtime.scope import Scope
from semmem.store.ids import fingerprint
from semmem.store.tables import settings
from semmem.text.policy import redact_data

_log = logging.getLogger("semmem")

_MOST_REMEMBERED = 20_000
_POSTPONED = (
    "Earlier results are stored but stay in the prompt until the model's turn ends: its open "
    "thinking is signed over them. A budget, keep=0 or offload takes them out sooner."
)
_THINKING_REMOVED = "To meet the budget, the open tool round loses its thinking."


def purge(scope: Scope, messages: object, keep: int, budget: int | None) -> list[Any]:
    checks.number(keep, "keep")
    if budget is not None:
        checks.number(budget, "budget")
    history = parse_history(messages)
    rounds = split_rounds(history, keep)
    with scope.read() as sql:
        # An import resets the count of erasures, but renews the generation.
        epoch = settings.counter(sql, scope.namespace.id, "erasures"), settings.load(sql).generation

    def outcome_of(call: Call, result: Result) -> _Outcome:
        """The same history is purged on every turn. A result's outcome holds until an erasure."""
        key = fingerprint(epoch, ascii((call.tool, call.arguments)), checks.storable(result.text))
        outcome: _Outcome = scope.purged.get(key) or _store(scope, call, result)
        if len(scope.purged) > _MOST_REMEMBERED:
            scope.purged.clear()
        if outcome.is_safe:
            scope.purged[key] = outcome
        return outcome

    for round_ in rounds:
        if not round_.spared:
            _stub_results(scope, round_, outcome_of)
    edited = [message for round_ in rounds for message in round_.messages]
    fixed = before_open_thinking(rounds) if keep else 0
    if fixed:
        gentle = [*history[:fixed], *edited[fixed:]]
        if budget is None or research_log.tokens(scope, history, gentle) <= budget:
            if gentle != edited:
                _log.warning(_POSTPONED)
            return _sendable(scope, history, gentle)
        _log.warning(_THINKING_REMOVED)
    if budget is not None:
        edited = research_log.fold(scope, history, rounds, budget)
    return _sendable(scope, history, edited)


def _sendable(scope: Scope, history: list[Message], edited: list[Message]) -> list[Any]:
    """Return the messages in the caller's format, archiving invalidated thinking and citations."""
    mended = research_log.mended(history, edited)
    untouched = set(map(id, mended))
    for message in edited:
        if id(message) not in untouched:
            research_log.archive_voided(scope, message)
    return [message.original for message in mended]


@dataclass(frozen=True)
class _Outcome:
    # The call's arguments, redacted.
    arguments: Mapping[str, Any]
    # The text that replaces the result, or `None` to leave the result in place.
    stub: str | None = None
    handle: str | None = None
    is_safe: bool = True


def _stub_results(
    scope: Scope, round_: Round, outcome_of: Callable[[Call, Result], _Outcome]
) -> None:
    for position, answered in _results_with_calls(round_):
        # Skip calls made by model-written code that is still running: it needs the raw results.
        pairs = [
            (call, result) for call, result in answered if not (call.by_program and round_.is_open)
        ]
        outcomes = {result: outcome_of(call, result) for call, result in pairs}
        for call, result in pairs:
            safe = Call(call.id, call.tool, outcomes[result].arguments, call.by_program)
            round_.steps.append((safe, outcomes[result].handle))
            round_.can_fold &= outcomes[result].is_safe and not result.has_more
        if stubs := {result: each.stub for result, each in outcomes.items() if each.stub}:
            round_.messages[position] = round_.messages[position].with_stubs(stubs)


def _results_with_calls(round_: Round) -> Iterator[tuple[int, list[tuple[Call, Result]]]]:
    calls = {call.id: call for message in round_.messages for call in message.calls}
    for position, message in enumerate(round_.messages):
        unknown = Call("", str(message.data.get("name") or "tool"), {})
        yield position, [(calls.get(each.call_id, unknown), each) for each in message.results]


def _store(scope: Scope, call: Call, result: Result) -> _Outcome:
    arguments = redact_data(scope.policy, call.arguments)
    if not result.text.strip():
        return _Outcome(arguments)
    source = source_of(call.tool, arguments)
    try:
        batch = prepare(scope, result.text, tool_result(source))
    except InputError as error:
        _log.warning("A result of %s stays in the prompt: %s", call.tool, error)
        return _Outcome(arguments, is_safe=False)
    if batch.drafts:
        handle = research_log.store_replayed(scope, batch)
        stub = str(digests.stub(handle))
        if batch.secrets:
            return _Outcome(arguments, stub, handle)
    elif named := _handle_in(result.text):
        # It is a digest or a stub, and stays as it was sent.
        return _Outcome(arguments, handle=named)
    else:
        handle, stub = None, str(present.Say.EVIDENCE_REMOVED())
    is_short = within(result.text, 2 * scope.count(stub), scope.count)
    return _Outcome(arguments, None if is_short else stub, handle)


def _handle_in(text: str) -> str | None:
    last = present.parse(text.strip())[-1]
    values = last.values(present.Say.STORED_AS) if isinstance(last, present.Notice) else None
    return values[0] if values else None
