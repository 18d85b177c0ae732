"""The write policy: what must never be stored, embedded or sent to a model."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, TypeGuard

from semmem.errors import ConfigurationError, PolicyError
from semmem.text.secrets.names import meaning_of
from semmem.text.secrets.search import secrets_in
from semmem.text.secrets.values import Secret, is_secret

_KIND = r"[\w -]{1,40}"
_PLACEHOLDER = re.compile(rf"\[redacted {_KIND}\]")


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
        self.rules = {kind: _compiled(kind, pattern) for kind, pattern in (rules or {}).items()}
        self.defaults = defaults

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
    found = [*_by_own_rules(policy, text)]
    if policy.defaults:
        found += secrets_in(text)
    if not found:
        return []
    done = [(-1, -1), *(match.span() for match in _PLACEHOLDER.finditer(text))]

    def is_new(secret: Secret) -> bool:
        before = done[bisect_right(done, (secret.start, len(text))) - 1]
        return secret.end > max(secret.start, before[1])

    return merged(filter(is_new, found))


def _by_own_rules(policy: Policy, text: str) -> Iterator[Secret]:
    for kind, pattern in policy.rules.items():
        for match in pattern.finditer(text):
            yield Secret(*match.span("secret" if match.groupdict().get("secret") else 0), kind)


def kind_in_field(policy: Policy, name: str, value: str) -> str | None:
    """The kind of secret that all of `value` is, if the name of its column or key makes it one."""
    meaning = meaning_of(name.partition(" (")[0]) if policy.defaults else None
    return meaning.kind if meaning and is_secret(value, meaning.look) else None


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
        if start >= 0:
            pieces += [text[position:start], secret.placeholder]
        position = secret.end - offset
    return "".join([*pieces, text[position:]])


def refuse_secrets(policy: Policy, text: str) -> None:
    if found := find(policy, text):
        raise PolicyError(
            f"This text holds a secret ({found[0].kind}) and was not stored; leave it out."
        )


def redact_data(
    policy: Policy, value: Any, key: str = "", spares: Callable[[str, Secret], bool] | None = None
) -> Any:
    """Redact JSON data. Each value is judged together with the key or flag that names it.

    Args:
        spares: Given a text, as `key: value`, and a secret in it, whether that is to stay.
    """
    if isinstance(value, Mapping):
        fields = {str(name).lower(): inner for name, inner in value.items()}
        named = str(fields.get("name") or fields.get("key") or key)
        return {
            policy.redact(str(name)): redact_data(
                policy, inner, named if str(name).lower() == "value" else str(name), spares
            )
            for name, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            redact_data(
                policy, inner, before if _is_flag(before) and not _is_flag(inner) else key, spares
            )
            for before, inner in pairwise([None, *value])
        ]
    lead, text = f"{key}: ", str(value)
    found = [each for each in find(policy, lead + text) if each.start >= len(lead)]
    if kind := kind_in_field(policy, key, text):
        found = merged([*found, Secret(len(lead), len(lead + text), kind)])
    if spares:
        found = [each for each in found if not spares(lead + text, each)]
    return replaced(text, found, len(lead)) if found else value


def _is_flag(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.startswith("--") and "=" not in value


def _compiled(kind: object, pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    if not isinstance(kind, str) or not re.fullmatch(_KIND, kind):
        raise ConfigurationError("A rule's name may hold up to 40 letters, digits and spaces.")
    try:
        return re.compile(pattern)
    except (re.error, TypeError) as error:
        raise ConfigurationError(f"The rule {kind!r} is not a valid pattern: {error}.") from error
