"""What makes two tool calls the same. This module imports little, since the hook loads it."""

import json
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from semmem.store.ids import fingerprint
from semmem.text.policy import Policy, redact_data
from semmem.text.secrets.values import Look, Secret, is_secret

_COMMANDS = ("command", "cmd")
# Arguments of any tool, and of one that runs a command, that do not change what it gives.
_OF_WAITING = ("timeout", "timeout_ms", "timeout_seconds")
_OF_A_SHELL = (
    *("description", "explanation", "justification", "reason", "goal"),
    *("run_in_background", "dangerouslyDisableSandbox", "initial_wait", "yield_time_ms"),
)
# What frameworks pass to a tool besides the model's arguments.
_OF_A_FRAMEWORK = ("ctx", "context", "run_context", "runtime", "config", "callbacks", "run_manager")
_PLAIN = (str, int, float, list, tuple, dict)
# What may stand just before a secret: a name for a place in a listing, or for an encoded password.
_OF_A_PAGE = re.compile(
    r"(?:(?:pag|start|next|cursor|marker|after|continu|scroll|offset)[\w-]*|(?:^|[?&])token)\W*$",
    re.IGNORECASE,
)
_OF_AN_ACCOUNT = re.compile(r"(?:basic|auth\w*)\W*$", re.IGNORECASE)
_LONGEST_NAME = 40
# A credential only opens the door. Any other secret, such as a card's number, may be the subject.
_NO_CREDENTIAL = re.compile(r"\[redacted (?!(?:password|token|API key|private key)\])")


class Call(NamedTuple):
    """A call in a project, and which of its texts is at hand."""

    key: int
    project: str | None
    part: int = 0
    # All the texts of this run that are stored, such as its output and its errors.
    parts: tuple[int, ...] = (0,)

    @classmethod
    def of(
        cls,
        policy: Policy,
        tool: str,
        arguments: Mapping[str, object],
        project: str | None,
        *,
        is_shell: bool = False,
    ) -> "Call":
        """A command that `is_shell` is the same whichever tool runs it."""
        given = {
            name: value.strip() if name in _COMMANDS and isinstance(value, str) else value
            for name, value in essential(arguments).items()
        }
        if is_shell and "command" in given:
            tool = ""
        return cls(fingerprint(ascii(project), ascii(tool), _spelled(policy, given)), project)


def essential(arguments: Mapping[str, object]) -> dict[str, object]:
    """The arguments that decide what a call gives."""
    runs_a_command = any(arguments.get(name) for name in _COMMANDS)
    incidental = (*_OF_WAITING, *(_OF_A_SHELL if runs_a_command else ()))
    return {
        name: value
        for name, value in arguments.items()
        if value is not None
        and name not in incidental
        and (name not in _OF_A_FRAMEWORK or isinstance(value, _PLAIN))
    }


def _spelled(policy: Policy, arguments: Mapping[str, object]) -> str:
    """The key is a fast hash, so a secret in it could be found by trying guesses."""
    try:
        try:
            data = json.loads(json.dumps(arguments, sort_keys=True, default=ascii))
        except (TypeError, ValueError):  # keys that JSON lacks, or a circle
            data = ascii(arguments)
        spelled = ascii(redact_data(policy, data, spares=_tells_calls_apart))
    except RecursionError:
        return _like_no_other()
    return _like_no_other() if _NO_CREDENTIAL.search(spelled) else spelled


def _like_no_other() -> str:
    return os.urandom(16).hex()


def _tells_calls_apart(text: str, secret: Secret) -> bool:
    """A page's token may look like a secret. It is named as one, or is too random to guess."""
    before = text[max(secret.start - _LONGEST_NAME, 0) : secret.start]
    if secret.kind == "password" or _OF_AN_ACCOUNT.search(before):
        return False
    is_random = is_secret(text[secret.start : secret.end], Look.RANDOM)
    return is_random or bool(_OF_A_PAGE.search(before))
