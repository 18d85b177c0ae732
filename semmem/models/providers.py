"""What the OpenAI and Anthropic SDKs have in common: clients and errors."""

import importlib
import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from semmem.errors import ConfigurationError, needs_extra
from semmem.models.prices import ProviderError

PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic"}
_KEY_LIKE = re.compile(r"\bsk-[\w*-]+")
_KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
}
# Where the SDKs' clients, Bedrock's and Vertex's among them, keep their credentials.
_CREDENTIALS = ("api_key", "auth_token", "access_token", "aws_secret_key", "aws_session_token")
# The longest Retry-After to wait for. With a longer one, the call fails without a retry.
_LONGEST_WAIT_SECONDS = 300

_T = TypeVar("_T")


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
    variables = _KEY_VARIABLES[provider]
    has_key = api_key or any(map(os.environ.get, variables))
    if not has_key and (base_url or os.environ.get(f"{provider.upper()}_BASE_URL")):
        api_key = has_key = "unused"  # a local server needs none, but the SDKs insist
    if has_key or provider == "anthropic":
        made = module.Client(
            api_key=api_key or None, base_url=base_url, timeout=timeout, max_retries=0
        )
        if has_key or made.credentials:  # Anthropic's SDK also finds profiles on disk
            return made
    raise ConfigurationError(f"No key for {PROVIDERS[provider]}; set {' or '.join(variables)}.")


def exchange(
    model: str, client: Any, endpoint: Any, request: Mapping[str, Any], read: Callable[[Any], _T]
) -> _T:
    """Send one request to an SDK's `endpoint`, and `read` the response.

    Raises:
        ProviderError: For every failure. None is chained, since its message can repeat the key.
    """
    module = sdk(split_name(model)[0])
    response = None
    try:
        # Parsing separately distinguishes a request that was never sent from an unreadable reply.
        response = endpoint.with_raw_response.create(**request)
        return read(response.parse())
    except module.APIStatusError as error:
        raise _refusal(model, error, _without_keys(error.message, client)) from None
    except module.APIConnectionError as error:
        cause = type(error.__cause__).__name__
        raise ProviderError(
            f"{model} did not answer ({cause}); check the connection and the base URL.",
            retry=True,
            maybe_billed=cause not in ("ConnectError", "ConnectTimeout"),
        ) from None
    except (module.APIError, AttributeError, LookupError, TypeError, ValueError) as error:
        # The SDKs do not validate replies, so a wrong shape shows up as one of these.
        problem = (
            f"was not called: {_without_keys(error, client)}; check its options"
            if response is None
            else f"sent a reply that its API does not describe ({type(error).__name__}); "
            "check the base URL"
        )
        raise ProviderError(
            f"{model} {problem}.", retry=False, maybe_billed=response is not None
        ) from None


def _refusal(model: str, error: Any, said: str) -> ProviderError:
    status, wait = error.status_code, _retry_after(error.response.headers)
    is_too_long = wait is not None and wait > _LONGEST_WAIT_SECONDS
    return ProviderError(
        f"{model} answered {status}: {said}"
        + (f" It asks for a pause of {wait:,.0f} seconds." if is_too_long else ""),
        retry=(status in (408, 409, 429) or status >= 500) and not is_too_long,
        # After a gateway's timeout, the model may still have run and been billed.
        maybe_billed=status in (504, 524),
        wait=wait,
        about_the_input=status in (400, 413, 422),
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The pause that a response asks for, in seconds."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    import email.utils  # slow to import

    date = email.utils.parsedate_tz(headers.get("retry-after"))
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None


def _without_keys(message: object, client: Any) -> str:
    text = str(message)
    for name in _CREDENTIALS:
        if isinstance(key := getattr(client, name, None), str) and len(key) > 3:
            text = text.replace(key, "[key]")
    return _KEY_LIKE.sub("[key]", text)[:300]


def tokens(usage: Any, name: str) -> int:
    return max(int(getattr(usage, name, None) or 0), 0)
