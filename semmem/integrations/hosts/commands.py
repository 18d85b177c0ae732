"""The words that start this copy of semmem, and how each shell wants them written."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from semmem.store import location


def is_windows() -> bool:
    return sys.platform == "win32"


def program() -> list[str]:
    """By its full path: a host starts it in another folder, and often without the user's PATH."""
    script = Path(sys.executable).with_name("semmem.exe" if is_windows() else "semmem")
    return [str(script)] if script.exists() else [sys.executable, "-m", "semmem"]


def line(words: Sequence[str], *, powershell: bool) -> str:
    if not powershell:
        return shlex.join(words)
    quoted = [*map(_for_powershell, words)]
    # Without the call operator, a quoted path is only a string.
    return " ".join(["&", *quoted] if quoted[0].startswith("'") else quoted)


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w:\\/.-]+", word):
        return word
    return "'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'"


def words_of(command: str, *, powershell: bool) -> list[str]:
    """The reverse of `line`. Raises ValueError if a quote is left open."""
    if not powershell:
        return shlex.split(command)
    found = re.findall(r"'((?:[^']|'')*)'|\"([^\"]*)\"|(\S+)", command.removeprefix("& "))
    return [re.sub(r"(['‘’])\1", r"\1", single) + double + bare for single, double, bare in found]


def runs(words: Sequence[str], command: str) -> bool:
    """Whether the words run that command of any copy of semmem, and nothing else."""
    names = [re.split(r"[\\/]", word)[-1].removesuffix(".exe") for word in words]
    is_compound = bool({"&&", "||", "|", ";"} & set(words)) or any(w.endswith(";") for w in words)
    return not is_compound and any(
        (name, following) == ("semmem", command)
        for name, following in zip(names, words[1:], strict=False)
    )


def for_the_model(
    words: Sequence[str], path: str | None, namespace: str, *, powershell: bool
) -> str | None:
    """A command line for an agent's shell, unless it would show the store's password."""
    flags = [] if namespace == "default" else ["--namespace", namespace]
    if (store := location.locate(path)) != location.locate(None):
        if store != location.public_name(store):
            return None
        flags += ["--store", store]
    return line([*program(), *words, *flags], powershell=powershell)
