"""What the OpenAI and Anthropic SDKs have in common: clients and errors."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from semmem.errors import ConfigurationError, needs_extra
from semmem.models.prices import ProviderError

PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic"}
_KEY_LIKE = re.compile(r"\bsk-[\w*-]+")


def split_name(model: object) -> tuple[str, str]:
    provider, _, name = str(model).partition(":")
    if not isinstance(model, str) or provider not in PROVIDERS or not name:
        raise ConfigurationError(f"Unknown model {model!r}; use openai:MODEL or anthropic:MODEL.")
    return provider, name


def sdk(provider: str) -> Any:
    with needs_extra(provider, f"An {PROVIDERS[provider]} model"):
        importlib.import_module("genai_prices")
        return importlib.import_module(provider)


def make_client(
    provider: str, client: Any, base_url: str | None, api_key: str | None, timeout: float
) -> Any:
    """A client that never retries by itself, so that every attempt reaches the ledger."""
    module = sdk(provider)
    if client is not None:
        if not isinstance(client, module.Client) and type(client).__name__.startswith("Async"):
            raise ConfigurationError(
                "client must be a synchronous client; memory.aio uses threads."
            )
        return client.with_options(max_retries=0)
    prefix = provider.upper()
    api_key = api_key or os.environ.get(f"{prefix}_API_KEY")
    if not api_key and not (base_url or os.environ.get(f"{prefix}_BASE_URL")):
        raise ConfigurationError(f"No key for {PROVIDERS[provider]}; set {prefix}_API_KEY.")
    return module.Client(
        api_key=api_key or "unused", base_url=base_url, timeout=timeout, max_retries=0
    )


@contextmanager
def provider_errors(model: str, client: Any) -> Iterator[None]:
    """No error is chained, since a provider's message can repeat the key."""
    module = sdk(split_name(model)[0])
    try:
        yield
    except module.APIStatusError as error:
        status = error.status_code
        said = str(error.message).replace(client.api_key or "\0", "[key]")
        asked = error.response.headers.get("retry-after", "")
        raise ProviderError(
            f"{model} answered {status}: {_KEY_LIKE.sub('[key]', said)[:300]}",
            retry=status in (408, 409, 429) or status >= 500,
            # A gateway that gave up waiting says nothing of whether the model went on.
            maybe_billed=status in (504, 524),
            wait=float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else None,
        ) from None
    except module.APIConnectionError as error:
        cause = type(error.__cause__).__name__
        raise ProviderError(
            f"{model} did not answer ({cause}); check the connection and the base URL.",
            retry=True,
            maybe_billed=cause not in ("ConnectError", "ConnectTimeout"),
        ) from None
    except (module.APIError, AttributeError, LookupError, TypeError, ValueError) as error:
        # The SDKs do not validate replies, so a wrong shape shows up as one of these.
        raise ProviderError(
            f"{model} sent a reply that its API does not describe ({type(error).__name__}); "
            "check the base URL.",
            retry=False,
            maybe_billed=True,
        ) from None


def tokens(usage: Any, name: str) -> int:
    return max(int(getattr(usage, name, None) or 0), 0)
