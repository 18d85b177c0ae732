"""The write policy: what must never be stored, embedded or sent to a model."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from semmem.errors import ConfigurationError, PolicyError
from semmem.text.secrets import RULES, Rule

_KIND = r"[\w -]{1,40}"
_PLACEHOLDER = re.compile(rf"\[redacted {_KIND}\]")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str

    @property
    def placeholder(self) -> str:
        return f"[redacted {self.kind}]"


class Policy:
    """Which secrets are redacted. A bad rule raises `ConfigurationError`.

    Args:
        rules: A pattern for each kind of secret. A group named `secret` narrows what is redacted.
        defaults: Whether the built-in rules apply too.
    """

    def __init__(
        self, rules: Mapping[str, str | re.Pattern[str]] | None = None, *, defaults: bool = True
    ) -> None:
        if not isinstance(rules, Mapping | None):
            raise ConfigurationError("rules must be a dict from a kind's name to its pattern.")
        own = [_rule(kind, pattern) for kind, pattern in (rules or {}).items()]
        self._rules = [*own, *(RULES if defaults else ())]

    @classmethod
    def of(cls, policy: Policy | str | None) -> Policy:
        if isinstance(policy, Policy):
            return policy
        if policy not in (None, "default", "off"):
            raise ConfigurationError('policy must be "default", "off" or a Policy.')
        return cls(defaults=policy != "off")

    def redact(self, text: str) -> str:
        """Replace each secret in `text` with a placeholder that names its kind."""
        return replaced(text, find(self, text))


def find(policy: Policy, text: str) -> list[Secret]:
    """The secrets in `text`, sorted and with overlaps merged. Skips existing placeholders."""
    lowered = text.lower()
    found = [Secret(*at, rule.kind) for rule in policy._rules for at in rule.spans(text, lowered)]
    if not found:
        return []
    done = [(-1, -1), *(match.span() for match in _PLACEHOLDER.finditer(text))]

    def is_new(secret: Secret) -> bool:
        before = done[bisect_right(done, (secret.start, len(text))) - 1]
        return secret.end > max(secret.start, before[1])

    return merged(filter(is_new, found))


def merged(secrets: Iterable[Secret]) -> list[Secret]:
    apart: list[Secret] = []
    for secret in sorted(secrets, key=lambda each: each.start):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(apart[-1].end, secret.end))
        else:
            apart.append(secret)
    return apart


def replaced(text: str, secrets: Iterable[Secret], offset: int = 0) -> str:
    """Redact `text`, a slice starting at `offset`. A secret begun earlier gets no placeholder."""
    pieces, position = [], 0
    for secret in secrets:
        start = secret.start - offset
        pieces += [text[position : max(start, 0)], secret.placeholder * (start >= 0)]
        position = secret.end - offset
    return "".join([*pieces, text[position:]])


def refuse_secrets(policy: Policy, text: str) -> None:
    if found := find(policy, text):
        raise PolicyError(
            f"This text holds a secret ({found[0].kind}) and was not stored; leave it out."
        )


def redact_data(policy: Policy, value: Any, key: str = "") -> Any:
    """Redact JSON data. Each value is matched together with its key, as "key: value"."""
    if isinstance(value, Mapping):
        return {policy.redact(str(k)): redact_data(policy, v, str(k)) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [redact_data(policy, inner, key) for inner in value]
    lead = f"{key}: "
    found = [each for each in find(policy, f"{lead}{value}") if each.start >= len(lead)]
    return replaced(str(value), found, len(lead)) if found else value


def _rule(kind: object, pattern: str | re.Pattern[str]) -> Rule:
    if not isinstance(kind, str) or not re.fullmatch(_KIND, kind):
        raise ConfigurationError("A rule's name may hold up to 40 letters, digits and spaces.")
    try:
        return Rule(kind, re.compile(pattern))
    except (re.error, TypeError) as error:
        raise ConfigurationError(f"The rule {kind!r} is not a valid pattern: {error}.") from error
