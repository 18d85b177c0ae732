"""Splits a history into rounds: the units that can be removed without an API refusing it."""

from dataclasses import dataclass, field
from itertools import pairwise

from semmem.context.formats.message import Call, Message


@dataclass
class Round:
    """A model's turn with the results of its calls, or one message from a person."""

    messages: list[Message]
    spared: bool = False
    can_fold: bool = True
    # Each call, with the handle of its stored result.
    steps: list[tuple[Call, str | None]] = field(default_factory=list)

    @property
    def has_results(self) -> bool:
        return any(m.results or m.server_results() for m in self.messages)

    @property
    def is_open(self) -> bool:
        """Whether a call still waits for its result."""
        waiting: set[str] = set()
        for message in self.messages:
            message.update_waiting(waiting)
        return bool(waiting)


def split_rounds(history: list[Message], keep: int) -> list[Round]:
    rounds: list[Round] = []
    for message in history:
        if rounds and _continues(rounds[-1], message):
            rounds[-1].messages.append(message)
        else:
            rounds.append(Round([message]))
    answered = [position for position, round_ in enumerate(rounds) if round_.has_results]
    for position in answered[-keep:] if keep else []:
        rounds[position].spared = True
    for round_ in rounds:
        is_models = round_.messages[0].author == "model" and not round_.is_open
        round_.can_fold = is_models and all(message.can_fold for message in round_.messages)
    if not _is_openais(history):
        # Anthropic requires the model's turn right after a system message.
        for before, round_ in pairwise(rounds):
            round_.can_fold &= not before.messages[-1].is_system
    return rounds


def before_open_thinking(rounds: list[Round]) -> int:
    """How many messages come before the latest thinking of a turn that is still calling tools.

    These must not be edited: the thinking's signature covers them, and the provider checks it.
    """
    for position in reversed(range(len(rounds))):
        messages = rounds[position].messages
        if not (
            any(m.calls for m in messages) or rounds[position].is_open or messages[0].is_system
        ):
            break
        if any(message.has_thinking for message in messages):
            return sum(len(round_.messages) for round_ in rounds[:position])
    return 0


def _is_openais(history: list[Message]) -> bool:
    """Whether the history is OpenAI's: it has a leading system message or a non-Anthropic role."""
    return any(message.is_system for message in history[:1]) or any(
        message.data.get("role") not in ("user", "assistant", "system") for message in history
    )


def _continues(round_: Round, message: Message) -> bool:
    if round_.messages[0].author != "model":
        return False
    last = round_.messages[-1]
    # Reasoning belongs to the item after it, whatever that is.
    follows_reasoning = last.data.get("type") == "reasoning" and "role" not in message.data
    both_models = last.author == message.author == "model"
    return message.author == "tool" or both_models or follows_reasoning or round_.is_open
