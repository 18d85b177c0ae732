"""Every error that semmem raises. Each says what happened, to what, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager


class SemmemError(Exception):
    """The base of all of semmem's errors."""


class InputError(SemmemError, ValueError):
    """An argument, a file or a message cannot be used. Nothing was changed."""


class NotFoundError(InputError):
    """This namespace has no such source, handle or fact."""


class PolicyError(InputError):
    """The write policy refused a secret. The message names its kind, never its value."""


class BudgetError(SemmemError):
    """What must be kept does not fit the token budget."""


class CostError(SemmemError):
    """A paid call was not made, because it could have gone over the cost cap."""


class ConfigurationError(SemmemError, ValueError):
    """A setting is unknown, conflicts with the store, or needs an extra that is not installed."""


class StoreError(SemmemError):
    """The store could not be opened, read or written."""


class ModelError(SemmemError):
    """An embedder, a reranker or a chat model failed."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise ConfigurationError(
            f"{feature} needs the '{extra}' extra: "
            f"install semmem again with it, as by pip install '.[{extra}]' in a clone ({error})."
        ) from error
