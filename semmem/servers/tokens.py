"""Which tokens open which namespaces: those of the environment, or else the store's own."""

import logging
import os
import re
import secrets
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

import platformdirs
from filelock import FileLock

from semmem.errors import ConfigurationError
from semmem.store.location import IN_MEMORY, is_postgres, public_name

_log = logging.getLogger("semmem")

_ENTRY = re.compile(r"([A-Za-z0-9._~+/=-]+):(.+)")
# Hidden, so that reading a folder that holds the store passes it by.
_FILE = ".token"


@dataclass(frozen=True)
class Grant:
    """The namespaces that a token opens. A name that ends in * opens all that start with it."""

    names: tuple[str, ...] = ("*",)

    def opens(self, namespace: str) -> bool:
        return any(
            namespace.startswith(name[:-1]) if name.endswith("*") else namespace == name
            for name in self.names
        )

    @property
    def only(self) -> str | None:
        return self.names[0] if len(self.names) == 1 and not self.names[0].endswith("*") else None


@dataclass(frozen=True)
class Tokens:
    # By hash, so that the time that a look-up takes tells nothing about a token.
    grants: dict[bytes, Grant]
    # The store's own token, which is shown to its owner and is good on this machine only.
    own: str | None = field(default=None, repr=False)

    @classmethod
    def of_store(cls, location: str) -> Self:
        token = _own_token(location)
        return cls({_hashed(token): Grant()}, own=token)

    @classmethod
    def single(cls, token: str) -> Self:
        return cls({_hashed(token): Grant()})

    @classmethod
    def parse(cls, setting: str) -> Self:
        """`SEMMEM_TOKENS`: entries of TOKEN:NAMESPACE,NAMESPACE, a line each or between ";"."""
        grants = {}
        entries = filter(None, map(str.strip, re.split(r"[;\n]", setting)))
        for number, entry in enumerate(entries, 1):
            match = _ENTRY.fullmatch(entry)
            names = tuple(map(str.strip, match[2].split(","))) if match else ()
            if not match or not all(names) or _hashed(match[1]) in grants:
                raise ConfigurationError(
                    f"Entry {number} of SEMMEM_TOKENS must be TOKEN:NAMESPACE,NAMESPACE, "
                    "with a token of its own made of letters, digits and ._~+/=-"
                )
            grants[_hashed(match[1])] = Grant(names)
        return cls(grants)

    def grant_of(self, token: str | bytes) -> Grant | None:
        return self.grants.get(_hashed(token))


def _hashed(token: str | bytes) -> bytes:
    return sha256(os.fsencode(token)).digest()


def _own_token(location: str) -> str:
    """The token that was kept for this store, or a new one, which is then kept."""
    new = secrets.token_hex(24)
    if location == IN_MEMORY:
        return new
    try:
        file = _file_for(location)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{file}.lock", mode=0o600):
            if file.exists() and not _is_private(file):
                _log.warning("Other accounts could read %s, so it has a new token.", file)
            elif file.exists() and (kept := file.read_bytes().strip()).isalnum():
                return kept.decode()
            file.unlink(missing_ok=True)
            file.touch(mode=0o600, exist_ok=False)
            file.write_text(new)
    except OSError as error:
        _log.warning("The token cannot be kept, so it will change at each start: %s", error)
    return new


def _file_for(location: str) -> Path:
    folder = Path(location)
    if not is_postgres(location) and _is_ours(folder) and os.access(folder, os.W_OK):
        return folder / _FILE
    name = _hashed(public_name(location)).hex()[:16]
    return platformdirs.user_config_path("semmem", appauthor=False) / "tokens" / name


def _is_ours(path: Path) -> bool:
    return os.name != "posix" or path.stat().st_uid == os.getuid()


def _is_private(file: Path) -> bool:
    """Windows has no modes: there a file is as private as its folder."""
    return os.name != "posix" or (_is_ours(file) and not file.stat().st_mode & 0o077)
