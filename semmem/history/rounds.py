"""A history in rounds: the pieces that can leave it without breaking any API's rules."""

from __future__ import annotations

from dataclasses import dataclass, field

from semmem.history.formats import Call, Message, is_server_result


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
        return any(m.results or any(map(is_server_result, m.blocks())) for m in self.messages)

    @property
    def is_open(self) -> bool:
        """Whether a call still waits for its result."""
        waiting: set[str] = set()
        for message in self.messages:
            waiting |= {call.id for call in message.calls}
            waiting -= {result.call_id for result in message.results}
            for part in message.blocks():
                if part.get("type") in ("server_tool_use", "mcp_tool_use"):
                    waiting.add(str(part.get("id")))
                elif is_server_result(part):
                    waiting.discard(str(part.get("tool_use_id")))
                elif part.get("status") == "running":
                    waiting.add(str(part.get("tool_use_id")))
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
        round_.can_fold = round_.messages[0].author == "model" and not round_.is_open
    return rounds


def _continues(round_: Round, message: Message) -> bool:
    if round_.messages[0].author != "model":
        return False
    last = round_.messages[-1].author
    return message.author == "tool" or last == message.author == "model" or round_.is_open
