"""Whether a stored statement is a person's own, judged by the conversation as it was sent."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures
from semmem.store.tables.occurrences import Occurrence
from semmem.text.kinds import role_of
from semmem.text.voice import Conversation, Said

# Each end of a thread makes a capture, so what announced a text may be in an earlier one, and
# what refers back to it in the next.
_CAPTURES_READ = 10


class OwnWords:
    def __init__(self, sql: Sql, namespace: Namespace) -> None:
        self._sql = sql
        self._namespace = namespace
        self._conversations: dict[int, Conversation] = {}

    def include(self, row: Occurrence) -> bool:
        if not row.is_a_persons or row.type != "prose":
            return False
        if row.capture not in self._conversations:
            self._conversations[row.capture] = self._conversation(row.capture)
        words = (row.quote or row.text).removeprefix(f"{row.speaker}: ")
        return self._conversations[row.capture].is_own(words)

    def _conversation(self, capture: int) -> Conversation:
        source = captures.by_id(self._sql, [capture])[capture].source
        every = captures.of_source(self._sql, self._namespace, source)
        ids = sorted(each.id for each in every)
        after = ids.index(capture) + 1
        ids = ids[max(after - _CAPTURES_READ, 0) : after + 1]
        return Conversation([said for id_ in ids for said in self._messages(id_)])

    def _messages(self, capture: int) -> Iterator[Said]:
        if sent := _as_sent(captures.text(self._sql, capture, raw=True).removeprefix("\ufeff")):
            for message in sent:
                role = role_of(str(message.get("role") or message.get("speaker") or "tool"))
                yield Said(role, _text_of(message.get("content") or message.get("text")))
            return
        # An erasure has taken the original. The clean text has each paragraph after its speaker.
        lines = (line.partition(": ") for line in captures.text(self._sql, capture).splitlines())
        for speaker, turn in groupby(lines, lambda line: line[0]):
            yield Said(role_of(speaker), "\n".join(text for _, _, text in turn))


def _as_sent(raw: str) -> list[dict[str, Any]]:
    """The messages in JSON or JSON Lines, or none if it is neither."""
    lines = ",".join(filter(str.strip, raw.split("\n")))
    for text in (raw, f"[{lines}]"):
        try:
            value = json.loads(text, strict=False)
        except ValueError:
            continue
        listed = value.get("messages") if isinstance(value, dict) else value
        if isinstance(listed, list):
            return [each for each in listed if isinstance(each, dict)]
    return []


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text_of, content))
    if isinstance(content, dict) and not str(content.get("type")).endswith("tool_result"):
        return _text_of(content.get("text") or content.get("content"))
    return content if isinstance(content, str) else ""
