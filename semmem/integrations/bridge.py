"""What every adapter does: offer the memory's tools, and offload the results of the others."""

import logging
from collections.abc import Collection, Mapping

from semmem import checks
from semmem.errors import InputError
from semmem.memory import AgentMemory, offload_call

_log = logging.getLogger("semmem")

# Prefix for the memory's tool names, since an agent often has its own `search` or `read`.
PREFIX = "memory_"


class Bridge:
    def __init__(
        self,
        memory: AgentMemory,
        prefix: str,
        budget: int,
        digest_budget: int,
        skip: Collection[str],
    ) -> None:
        if not isinstance(memory, AgentMemory):
            raise InputError(f"memory must be an AgentMemory, not {type(memory).__name__}.")
        self.tools = memory.tools(prefix=prefix, budget=budget)
        self._memory = memory
        self._digest_budget = checks.number(digest_budget, "digest_budget", 1)
        self._skip = [skip] if isinstance(skip, str) else [*skip]
        if not all(isinstance(name, str) for name in self._skip):
            raise InputError("skip takes the names of tools.")

    def offloads(self, tool: str) -> bool:
        return tool not in self.tools and tool not in self._skip

    def digest(self, tool: str, arguments: Mapping[str, object], result: str) -> str | None:
        """What the model should see instead of `result`, or `None` to leave it as it is."""
        if not self.offloads(tool):
            return None
        try:
            digest = offload_call(self._memory, tool, arguments, result, budget=self._digest_budget)
        except InputError as error:
            _log.warning("A result of %s stays in the prompt: %s", tool, error)
            return None
        return None if digest == result else digest
