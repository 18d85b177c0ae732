"""What a call costs."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, astuple, dataclass
from typing import Generic, TypeVar

from semmem.errors import ConfigurationError, ModelError

_T = TypeVar("_T")


@dataclass(frozen=True)
class Usage:
    """Token counts. `input` excludes tokens read from or written to the prompt cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens. The cache prices default to the input price."""

    input: float
    output: float = 0
    cache_read: float | None = None
    cache_write: float | None = None

    def __post_init__(self) -> None:
        for rate in astuple(self):
            if rate is not None and not (isinstance(rate, int | float) and 0 <= rate < math.inf):
                raise ConfigurationError(f"A price must be 0 or more, not {rate!r}.")


def cost(model: str, usage: Usage, price: Price | None = None) -> float | None:
    """The cost of "provider:model" at `price`, or at its list price. `None` if it has neither."""
    if price is not None:
        rates = (price.input if rate is None else rate for rate in astuple(price))
        return float(sum(n * rate for n, rate in zip(astuple(usage), rates, strict=True)) / 1e6)
    import genai_prices

    provider, _, name = model.partition(":")
    tokens = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
    except LookupError:
        return None


@dataclass(frozen=True)
class PaidCall(Generic[_T]):
    """A request that is ready to send, with upper bounds on its input and output tokens."""

    model: str
    price: Price | None
    most_input: int
    most_output: int
    # The usage is `None` if the server reported none.
    send: Callable[[], tuple[_T, Usage | None]]

    def worst_cost(self) -> float | None:
        plain = cost(self.model, Usage(self.most_input, self.most_output), self.price)
        cached = cost(self.model, Usage(0, self.most_output, 0, self.most_input), self.price)
        return None if plain is None or cached is None else max(plain, cached)


@dataclass(eq=False)
class ProviderError(ModelError):
    """A paid call failed."""

    message: str
    _: KW_ONLY
    # Whether the same call may succeed later, and whether the provider may have charged for it.
    retry: bool
    maybe_billed: bool
    # The seconds that the provider asked to wait, if it did.
    wait: float | None = None
    # Whether a call with other text may well succeed.
    about_the_input: bool = False
