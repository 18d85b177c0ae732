"""Folding old rounds into a short research log, so that a history fits a budget."""

import json
import logging
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

from semmem import checks, present
from semmem.context.digests import stub
from semmem.context.formats import parse
from semmem.context.formats.message import Message
from semmem.context.message_tokens import message_tokens
from semmem.context.provenance import describe
from semmem.context.rounds import Round
from semmem.errors import BudgetError, InputError
from semmem.ingest.blocks import Block, Document
from semmem.ingest.pipeline import Details, prepare, tool_result
from semmem.ingest.write import Batch, write
from semmem.present import Notice, Say, Step, render
from semmem.retrieve.named import captures_numbered
from semmem.runtime import savings
from semmem.runtime.scope import Scope
from semmem.store.tables import captures, results
from semmem.store.tables.captures import LOG_SOURCE
from semmem.text import printing
from semmem.text.policy import redact_data

_log = logging.getLogger("semmem")

# Fold down to this share of the budget, so that folds, which break the prompt cache, are rare.
_FOLD_TO = 0.75


def fold(scope: Scope, history: list[Message], rounds: list[Round], budget: int) -> list[Message]:
    sizes: dict[int, tuple[Message, int]] = {}

    def size(messages: Sequence[Message]) -> int:
        mend = mended(history, messages)
        for message in mend:
            if id(message.original) not in sizes:
                sizes[id(message.original)] = message, message_tokens(message, scope.count)
        return sum(sizes[id(message.original)][1] for message in mend)

    unfolded = [message for round_ in rounds for message in round_.messages]
    if size(unfolded) <= budget:
        return unfolded
    # Tool rounds are folded first, since the user's messages may refer to the plain replies.
    candidates = [round_ for round_ in rounds if round_.can_fold and not round_.spared]
    foldable = [round_ for round_ in rounds if _is_log(scope, round_)]
    foldable += sorted(candidates, key=lambda round_: not round_.has_results)

    def trial(count: int, lines: int, handle: str = "R999999") -> list[Message]:
        steps = [step for round_ in foldable[:count] for step in _steps(round_)]
        shown = steps[max(len(steps) - lines, 0) :]
        text = render([Say.RESEARCH_LOG(handle), *shown])
        return _replaced(rounds, foldable[:count], parse({"role": "user", "content": text}))

    least = size(trial(len(foldable), 0) if foldable else unfolded)
    if least > budget:
        raise BudgetError(
            f"The history cannot fit {budget} tokens: system prompts, the user's words, images, "
            f"open calls and the kept rounds need {least}; raise budget or lower keep."
        )
    target = max(int(budget * _FOLD_TO), least + (budget - least) // 2)
    every_line = sum(len(_steps(round_)) for round_ in foldable)
    count = _first(len(foldable), lambda n: n > 0 and size(trial(n, every_line)) <= target)
    dropped = _first(every_line, lambda n: size(trial(count, every_line - n)) <= target)
    return trial(count, every_line - dropped, _archive(scope, foldable[:count]))


def tokens(scope: Scope, history: Sequence[Message], edited: Sequence[Message]) -> int:
    return sum(message_tokens(message, scope.count) for message in mended(history, edited))


def mended(history: Sequence[Message], edited: Sequence[Message]) -> list[Message]:
    """`edited` without the thinking and citations that its first edit has invalidated."""
    same = 0
    while same < min(len(history), len(edited)) and history[same] is edited[same]:
        same += 1
    searches_gone = _server_results(edited) < _server_results(history)
    later = (each.after_an_edit(searches_gone=searches_gone) for each in edited[same:])
    return [*edited[:same], *filter(None, later)]


def _first(most: int, is_enough: Callable[[int], bool]) -> int:
    """The smallest n below `most` for which `is_enough(n)` is true, or else `most`."""
    return bisect_left(range(most), True, key=is_enough)


def _server_results(messages: Sequence[Message]) -> int:
    return sum(len(message.server_results()) for message in messages)


def _replaced(rounds: list[Round], folded: list[Round], entry: Message) -> list[Message]:
    """The history with `entry` in the place of the last folded round."""
    gone = {id(round_) for round_ in folded}
    messages: list[Message] = []
    for round_ in rounds:
        if id(round_) not in gone:
            messages += round_.messages
            continue
        gone.remove(id(round_))
        if not gone:
            messages.append(entry)
        if round_.messages[0].author == "model":
            messages += filter(None, map(_persons_part, round_.messages))
    return messages


def _persons_part(message: Message) -> Message | None:
    if message.author == "tool":
        return message.without_results()
    return message if message.author == "person" else None


def _is_log(scope: Scope, round_: Round) -> bool:
    """Whether the round is a research log that semmem stored, not a user's lookalike message."""
    message = round_.messages[0]
    header, *lines = present.parse(message.prose())
    named = header.values(Say.RESEARCH_LOG) if isinstance(header, Notice) else None
    steps = _steps(round_)
    if message.author != "person" or not named or len(steps) < len(lines):
        return False
    with scope.read() as sql:
        found = captures_numbered(sql, scope.namespace, named[0])
        logs = [captures.text(sql, capture.id) for capture in found if capture.is_log]
    stored = {line for log in logs for line in log.split("\n")}
    # Erasure blanks a stored step's text but keeps its handle, so match those steps by handle.
    blanked = [line for line in stored if printing.ERASED in line]
    is_held = all(
        str(step) in stored
        or (step.handle and any(line.startswith(str(Step(step.handle, ""))) for line in blanked))
        for step in steps
    )
    return bool(logs) and is_held and len(message.blocks()) <= 1


def _steps(round_: Round) -> list[Step]:
    if round_.messages[0].author == "person":
        return [part for part in present.parse(round_.messages[0].prose()) if type(part) is Step]
    return [Step(handle, describe(call.tool, call.arguments)) for call, handle in round_.steps]


def _archive(scope: Scope, folded: list[Round]) -> str:
    """Store the folded rounds and return their handle. The model's prose is stored as notes."""
    blocks: list[Block] = []
    for round_ in folded:
        for message in round_.messages:
            prose = checks.storable(message.prose()).strip()
            if message.author == "model":
                blocks += (Block(line) for line in prose.split("\n") if line.strip())
                found = message.server_results()
                blocks += (Block(_server_step(scope, *each), "aside", "\n") for each in found)
            elif message is round_.messages[0]:
                blocks.append(Block(prose, "aside", "\n"))
        if round_.steps:
            blocks.append(Block(render(_steps(round_)), "aside", "\n"))
    everything = [message.data for round_ in folded for message in round_.messages]
    return store_replayed(scope, _log_batch(scope, blocks, everything))


def archive_voided(scope: Scope, message: Message) -> None:
    """Store the thinking and citations of a message that is about to lose them."""
    thoughts = (part.get("thinking") for part in message.blocks())
    blocks = [
        Block(checks.storable(text), "aside") for text in thoughts if text and type(text) is str
    ]
    if blocks or any(part.get("citations") for part in message.blocks()):
        batch = _log_batch(scope, blocks, [message.data])
        with scope.write() as sql:
            write(sql, scope, batch, replayed=True)


def store_replayed(scope: Scope, batch: Batch) -> str:
    """Store a result from a history, and return its handle."""
    with scope.write() as sql:
        written = write(sql, scope, batch, as_result=True, replayed=True)
        results.mark_seen(sql, scope.namespace, int(written.handle[1:]), scope.now())
        # The same history is purged on every turn, so a result counts only when it is first seen.
        if written.is_new_result:
            saved = scope.count(batch.raw) - scope.count(str(stub(written.handle)))
            savings.keep_out(sql, scope.namespace.id, max(saved, 0))
    return written.handle


def _log_batch(scope: Scope, blocks: list[Block], messages: list[dict[str, Any]]) -> Batch:
    raw = checks.storable(json.dumps(redact_data(scope.policy, messages), ensure_ascii=False))
    return prepare(scope, Document(blocks, raw, partial=True, origin="note"), Details(LOG_SOURCE))


def _server_step(scope: Scope, tool: str, result: Any) -> str:
    """Store the result of a tool that the provider ran."""
    name = describe(tool or "tool", {})
    try:
        batch = prepare(scope, result, tool_result(name))
    except InputError as error:
        _log.warning("A result of %s is kept only in the research log's raw text: %s", name, error)
        batch = Batch([])
    return str(Step(store_replayed(scope, batch) if batch.drafts else None, name))
