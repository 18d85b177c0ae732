"""Digesting the results of other programs' tools, for the gateway and the hook.

Results are in MCP's JSON form. This module imports little, since the hook loads it on every call.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from semmem import checks, present
from semmem.context.calls import Call
from semmem.context.file_reads import prints_a_file, reads_a_file
from semmem.text.policy import Policy

if TYPE_CHECKING:
    from semmem.ingest.readers.sniff import Giver
    from semmem.ingest.session import Session

_log = logging.getLogger("semmem")

Json = dict[str, Any]

# The field that holds a digest in place of a result's structured content.
_DIGEST_FIELD = "semmem_digest"
_SMALLEST_BUDGET = 40
# Few texts have fewer bytes than this for each token.
_BYTES_A_TOKEN = 3
# A result of up to this many budgets passes whole: one more call costs more than its digest saves.
WHOLE_BUDGETS = 4


@dataclass(frozen=True)
class Budgets:
    """How many tokens each tool's digest may have. Tools are named by patterns, as in "git_*"."""

    default: int
    exempt: Sequence[str] = ()
    by_tool: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for budget in (self.default, *self.by_tool.values()):
            checks.number(budget, "budget", _SMALLEST_BUDGET)

    def of(self, *names: str) -> int | None:
        """The budget of the tool with these names, or `None` if it is exempt."""

        def matches(pattern: str) -> bool:
            return any(fnmatchcase(name, pattern) for name in names)

        if any(map(matches, self.exempt)):
            return None
        return next((n for pattern, n in self.by_tool.items() if matches(pattern)), self.default)

    def of_call(self, arguments: Json, tool: str, *aliases: str) -> int | None:
        """As `of`, but a file comes whole, unless its tool has a budget under its full name."""
        is_named = any(name in self.by_tool for name in (tool, *aliases))
        if prints_a_file(arguments) or (reads_a_file(tool, arguments) and not is_named):
            return None
        return self.of(tool, *aliases)


class Text(NamedTuple):
    """One text of a result, and its URI if it is an embedded resource."""

    text: str
    uri: str | None = None
    # The `Digester` fills this in.
    call: Call | None = None


@dataclass(frozen=True)
class Digester:
    """Digests the result of one call. It opens the store, through `session`, only if it must."""

    session: Callable[[], Session]
    tool: str
    arguments: Json
    giver: Giver = "tool"
    project: str | None = None
    # A quick test of whether a call may be stored, for a caller who has not opened the store.
    may_have_run: Callable[[int], bool] | None = None
    # A command's exit status, if it is known.
    status: int | None = None
    # That of the session, which a call's key needs before the store is open.
    policy: Policy = field(default_factory=Policy)

    def shown(self, texts: Sequence[Text], budget: int) -> list[str]:
        """What the model gets for each text. Either all pass whole, or they share the budget."""
        try:
            is_small = self._is_small("\n".join(each.text for each in texts), budget)
            is_shell = self.giver == "command"
            call = Call.of(self.policy, self.tool, self.arguments, self.project, is_shell=is_shell)
            if self._has_run(call):
                return self._repeated(texts or [Text("")], budget, call, is_small)[: len(texts)]
            if is_small:
                return [self._whole(each.text) for each in texts]
            return self._sharing(texts, budget, call, ())
        except Exception as error:  # noqa: BLE001 - reported; the tool has run, so its result must pass
            _log.warning("A result of %s was not stored, and passes whole: %r", self.tool, error)
            return [present.unforged(each.text) for each in texts]

    def _has_run(self, call: Call) -> bool:
        if self.may_have_run and not self.may_have_run(call.key):
            return False
        from semmem.context.repeating import has_run

        return has_run(self.session().scope, call)

    def _repeated(
        self, texts: Sequence[Text], budget: int, call: Call, is_small: bool
    ) -> list[str]:
        """A repeat is stored however short it is, or a failure would outlive the pass after it."""
        parts = tuple(n for n, each in enumerate(texts) if each.text.strip()) or (0,)
        if not is_small:
            return self._sharing(texts, budget, call, parts)
        shown = [each.text for each in texts]
        for n in parts:
            text = texts[n]._replace(call=call._replace(part=n, parts=parts))
            whole = self._whole(text.text)
            room = self.session().scope.count(whole) + budget // len(parts)
            shown[n] = self._offload(text, room, as_it_came=whole)
        return shown

    def _is_small(self, text: str, budget: int) -> bool:
        most = WHOLE_BUDGETS * budget
        return len(text.encode(errors="replace")) <= _BYTES_A_TOKEN * most or self._fits(text, most)

    def _fits(self, text: str, tokens: int) -> bool:
        from semmem.models.tokens import within

        return within(text, tokens, self.session().scope.count)

    def _whole(self, text: str) -> str:
        if not present.imitates_us(text):
            return text
        from semmem.ingest.own_output import unmistakable

        return unmistakable(self.session().scope, text)

    def _sharing(
        self, texts: Sequence[Text], budget: int, call: Call, kept: tuple[int, ...]
    ) -> list[str]:
        """`kept` are the texts to store even if they pass whole."""
        shown = [each.text for each in texts]
        # The shortest go first, and leave what they do not need of the budget to the others.
        for done, n in enumerate(sorted(range(len(texts)), key=lambda n: len(shown[n]))):
            share = max(budget // (len(texts) - done), _SMALLEST_BUDGET)
            text = texts[n]._replace(
                call=call._replace(part=n, parts=kept or (*range(len(texts)),))
            )
            if not self._fits(shown[n], share):
                shown[n] = self._digest(text, share)
            elif n in kept:
                shown[n] = self._offload(text, share, as_it_came=self._whole(text.text))
            else:
                shown[n] = self._whole(shown[n])
            budget -= self.session().scope.count(shown[n])
        return shown

    def _digest(self, text: Text, budget: int) -> str:
        """The hook overrides this."""
        return self._offload(text, budget)

    def _offload(self, text: Text, budget: int, as_it_came: str | None = None) -> str:
        from semmem.context.offload import offload
        from semmem.context.provenance import provenance

        session, arguments = self.session(), self.arguments
        if text.uri is not None:  # a resource is its own source
            words = (value for value in arguments.values() if isinstance(value, str))
            arguments = {"uri": text.uri, "query": " ".join(words)}
        source, query = provenance(session.scope.policy, self.tool, arguments)
        digest = offload(
            session.scope,
            text.text,
            source=source,
            query=query,
            budget=budget,
            giver=self.giver,
            status=self.status,
            call=text.call,
            passes_as=as_it_came,
        )
        session.wrote()
        return digest


def with_digests(result: Json, schema: Json | None, budget: int, digester: Digester) -> Json:
    """`result` with digests for its large text and structured content. All else stays.

    The text blocks make one digest, and each embedded resource its own.

    Args:
        schema: The tool's output schema. The structured content fits `allowing_digests` of it.
    """
    blocks = dict(enumerate(result.get("content") or []))
    texts = {n: text for n, block in blocks.items() if (text := _text_of(block)) is not None}
    plain = [n for n in texts if blocks[n]["type"] == "text"]
    parts = {n: Text(texts[n], blocks[n]["resource"].get("uri")) for n in texts if n not in plain}
    if plain:
        parts[plain[0]] = Text(_joined([texts[n] for n in plain]))
    structured, added = result.get("structuredContent"), len(blocks)
    if structured is not None and not _repeats(structured, [*texts.values()]):
        parts[added] = Text(_as_text(_unwrapped(structured)))
    shown = zip(parts, digester.shown([*parts.values()], budget), strict=True)
    digests = {n: text for n, text in shown if text != parts[n].text}
    if not digests:
        return result
    if all(text.startswith(parts[n].text.rstrip()) for n, text in digests.items()):
        # A short repeat stays as it is, since it may be parsed. What changed comes after it.
        notes = (text.removeprefix(parts[n].text.rstrip()).strip() for n, text in digests.items())
        added_blocks = [{"type": "text", "text": note} for note in notes]
        return result | {"content": [*blocks.values(), *added_blocks]}
    for n, digest in digests.items():
        if n == added:  # a client may show the model the content alone
            blocks[n] = {"type": "text", "text": digest}
        elif n in plain:
            blocks = {at: block for at, block in blocks.items() if at not in plain[1:]}
            blocks[n] = blocks[n] | {"text": digest}
        else:
            resource = blocks[n]["resource"] | {"text": digest, "mimeType": "text/plain"}
            blocks[n] = blocks[n] | {"resource": resource}
    changed = result | {"content": [*blocks.values()]}
    field = _text_field(schema) or _DIGEST_FIELD
    if added in digests:
        changed["structuredContent"] = {field: digests[added]}
    elif structured is not None and added not in parts:
        repeated = "\n\n".join(filter(None, map(_text_of, blocks.values())))
        changed["structuredContent"] = {field: repeated}
    return changed


def allowing_digests(schema: Json) -> Json:
    """An output schema that also admits a digest. One that holds a single text is unchanged."""
    if _text_field(schema):
        return schema
    root: Json = {key: schema[key] for key in ("$schema", "$id") if key in schema}
    if schema.get("type") == "object":
        root["type"] = "object"
    original = _moved({key: value for key, value in schema.items() if key not in root}, "/anyOf/0")
    if "type" in root:
        original["type"] = "object"
    text = {"type": "string", "description": "Stands for a large result, which is stored."}
    digest = {"type": "object", "properties": {_DIGEST_FIELD: text}, "required": [_DIGEST_FIELD]}
    return root | {"anyOf": [original, digest]}


def _moved(schema: Any, pointer: str) -> Any:
    """`schema` with its references to itself pointing to its new place."""
    if isinstance(schema, list):
        return [_moved(each, pointer) for each in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _moved(value, pointer) for key, value in schema.items()}
    if isinstance(target := schema.get("$ref"), str) and f"{target}/".startswith("#/"):
        moved["$ref"] = f"#{pointer}{target[1:]}"
    return moved


def _text_field(schema: Json | None) -> str | None:
    """The name of the schema's only field, if any text may stand there."""
    fields = (schema or {}).get("properties")
    if not isinstance(fields, dict) or len(fields) != 1:
        return None
    ((name, kind),) = fields.items()
    is_free = isinstance(kind, dict) and kind.keys() <= {"type", "title", "description"}
    return name if is_free and kind.get("type") == "string" else None


def _text_of(block: Json) -> str | None:
    """The text of a block that is meant for the model, including an embedded file's."""
    if (block.get("annotations") or {}).get("audience") == ["user"]:
        return None
    holder = block.get("resource", {}) if block.get("type") == "resource" else block
    if str(holder.get("uri")).startswith("ui://"):  # a view, which the host draws
        return None
    text = holder.get("text") if block.get("type") in ("text", "resource") else None
    return text if isinstance(text, str) else None


def _joined(texts: list[str]) -> str:
    """Servers send a list of records as a block each, which are put together as one list."""
    are_records = len(texts) > 1 and all(isinstance(_parsed(text), dict) for text in texts)
    return f"[{', '.join(texts)}]" if are_records else "\n\n".join(texts)


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Whether the structured content says what the text does, as the specification asks."""
    values = [*map(_parsed, texts)]
    forms = [texts, values, *(texts + values if len(texts) == 1 else ())]
    return structured in forms or _unwrapped(structured) in forms


def _unwrapped(structured: Any) -> Any:
    is_wrapper = isinstance(structured, dict) and structured.keys() in ({"result"}, {"content"})
    return next(iter(structured.values())) if is_wrapper else structured


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
