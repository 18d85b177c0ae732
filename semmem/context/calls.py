"""What makes two tool calls the same. This module imports little, since the hook loads it."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from semmem.store.ids import fingerprint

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
        return cls(fingerprint(ascii(project), ascii(tool), _spelled(given)), project)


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


def _spelled(arguments: Mapping[str, object]) -> str:
    try:
        return json.dumps(arguments, sort_keys=True, default=ascii)
    except (TypeError, ValueError):  # keys that JSON lacks, or a circle
        return ascii(arguments)
    except RecursionError:
        return str(id(arguments))  # too deep to compare, so it is like no other call
