"""Who may use which namespace."""

import re
from dataclasses import dataclass
from hashlib import sha256

from semmem.errors import ConfigurationError

_ENTRY = re.compile(r"([A-Za-z0-9._~+/=-]+):(.+)")


@dataclass(frozen=True)
class Grant:
    """The namespaces that a token opens. A name that ends in * opens all that start with it."""

    names: tuple[str, ...]

    def opens(self, namespace: str) -> bool:
        return any(
            namespace.startswith(name[:-1]) if name.endswith("*") else namespace == name
            for name in self.names
        )

    @property
    def only(self) -> str | None:
        return self.names[0] if len(self.names) == 1 and not self.names[0].endswith("*") else None


class Tokens:
    """Parses `SEMMEM_TOKENS`: entries of TOKEN:NAMESPACE,NAMESPACE, a line each or between ";"."""

    def __init__(self, setting: str) -> None:
        self._grants: dict[bytes, Grant] = {}
        entries = filter(None, map(str.strip, re.split(r"[;\n]", setting)))
        for number, entry in enumerate(entries, 1):
            match = _ENTRY.fullmatch(entry)
            names = tuple(map(str.strip, match[2].split(","))) if match else ()
            if not match or not all(names) or self.grant_of(match[1]):
                raise ConfigurationError(
                    f"Entry {number} of SEMMEM_TOKENS must be TOKEN:NAMESPACE,NAMESPACE, "
                    "with a token of its own made of letters, digits and ._~+/=-"
                )
            self._grants[_hashed(match[1])] = Grant(names)

    def __bool__(self) -> bool:
        return bool(self._grants)

    def grant_of(self, token: str) -> Grant | None:
        return self._grants.get(_hashed(token))


def _hashed(token: str) -> bytes:
    """Tokens are looked up by hash, so the time that it takes tells nothing about them."""
    return sha256(token.encode()).digest()
