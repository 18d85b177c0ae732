"""What paid calls cost."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class BillLine:
    """The calls to one model for one purpose. `input_tokens` excludes cache reads and writes.

    An unconfirmed call got no usage report from the provider, as after a timeout. `cost` counts it
    at its worst case, which is `unconfirmed_cost`. An unpriced call is missing from `cost`.
    """

    purpose: str
    model: str
    cost: float | None
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    unconfirmed: int
    unpriced: int
    unconfirmed_cost: float = 0.0


@dataclass(frozen=True)
class Bill:
    """US dollars, computed from the tokens that providers reported."""

    lines: tuple[BillLine, ...] = ()

    @property
    def known_cost(self) -> float:
        return sum(line.cost or 0.0 for line in self.lines)

    @property
    def confirmed_cost(self) -> float:
        """What the reported usage cost. `known_cost` adds the worst case of the other calls."""
        return round(self.known_cost - sum(line.unconfirmed_cost for line in self.lines), 12)

    @property
    def cost(self) -> float | None:
        """The most that it cost in all, or `None` if any call has no known price."""
        return None if any(line.unpriced for line in self.lines) else self.known_cost

    def total(self) -> str:
        """Return the cost as text."""
        return " plus ".join(self.parts())

    def parts(self) -> list[str]:
        """Return as text what was spent, and then what may come on top of it."""
        parts = [_dollars(self.confirmed_cost)]
        if worst := sum(line.unconfirmed_cost for line in self.lines):
            calls = sum(line.unconfirmed for line in self.lines if line.unconfirmed_cost)
            parts.append(f"up to ${max(worst, _LEAST_SHOWN):.4f} for {calls} unconfirmed call(s)")
        if unpriced := sum(line.unpriced for line in self.lines):
            parts.append(f"{unpriced} call(s) of unknown price")
        return parts

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return a header, and a row of text for each line."""
        counted = ["calls", "input", "cache read", "cache write", "output"]
        return ["purpose", "model", *counted, "cost"], [*map(_row, self.lines)]

    def to_dict(self) -> dict[str, Any]:
        lines = [asdict(line) for line in self.lines]
        return {"cost": self.cost, "confirmed_cost": self.confirmed_cost, "lines": lines}


_LEAST_SHOWN = 0.0001


def _dollars(cost: float) -> str:
    return f"<${_LEAST_SHOWN}" if 0 < cost < _LEAST_SHOWN / 2 else f"${cost:.4f}"


def _row(line: BillLine) -> list[str]:
    cached = line.cache_read_tokens, line.cache_write_tokens
    counts = line.calls, line.input_tokens, *cached, line.output_tokens
    cost = "unknown" if line.unpriced else Bill((line,)).total()
    return [line.purpose, line.model, *(f"{count:,}" for count in counts), cost]
