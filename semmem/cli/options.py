"""The options that several commands share."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import semmem
from semmem import checks, limits
from semmem.cli.output import say, say_json
from semmem.errors import InputError, StoreError
from semmem.runtime.projects import project_here
from semmem.store import location

if TYPE_CHECKING:
    from semmem.memory import AgentMemory
    from semmem.models.chat import ChatModel
    from semmem.models.prices import Price

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_RANGE_WORDS = {">=": "gte", "<=": "lte", ">": "gt", "<": "lt"}


@dataclass(frozen=True)
class Target:
    """The store that a command works on, and its output format."""

    path: str | None
    namespace: str
    as_json: bool
    settings: dict[str, Any]
    # The namespace if --namespace was given, for commands that otherwise take the whole store.
    named_namespace: str | None = None

    def answer(self, value: object, text: str) -> None:
        """Print `value` if --json was given, and otherwise `text`."""
        if self.as_json:
            say_json(value)
        else:
            say(text)

    def open(self, **more: Any) -> AgentMemory:
        given = {"namespace": self.namespace, **self.settings, **more}
        return semmem.AgentMemory(self.path, **given)

    def open_existing(self, **more: Any) -> AgentMemory:
        self.existing_location()
        return self.open(**{"project": project_here(), **more})

    def existing_location(self) -> str:
        """The store's location. Raises if there is no store, so that a typo does not create one."""
        if not location.exists(place := location.locate(self.path)):
            raise StoreError(f"There is no store at {place}; check --store, or ingest something.")
        return place


def together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, option: option(f), options[::-1], command)


def store_options(*, creates: bool = False) -> Decorator:
    """Add --store, --namespace and --json to a command, which receives them as one `Target`."""
    options = [
        click.option("--store", metavar="PATH", help="Default: SEMMEM_PATH, or your data folder."),
        click.option("--namespace", default="default", show_default=True),
        click.option("--json", "as_json", is_flag=True, help="Answer in JSON."),
    ]
    names = ("backend", "quantization", "embedder") if creates else ()
    options += [click.option(f"--{name}", help="For a new store.") for name in names]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_target(store: str | None, namespace: str, as_json: bool, **rest: Any) -> Any:
            settings = {name: rest.pop(name) for name in names}
            given_by = click.get_current_context().get_parameter_source("namespace")
            named = None if given_by is click.core.ParameterSource.DEFAULT else namespace
            return command(Target(store, namespace, as_json, settings, named), **rest)

        return together(*options)(with_target)

    return decorate


def parse_metadata(_: object, __: object, pairs: Sequence[str]) -> dict[str, Any]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--meta takes KEY=VALUE, not {bad[0]!r}.")
    return {key: _value(value) for key, value in (pair.split("=", 1) for pair in pairs)}


def parse_where(_: object, __: object, tests: Sequence[str]) -> dict[str, Any]:
    where: dict[str, Any] = {}
    for test in tests:
        match = re.fullmatch(r"([^<>=]+)(==|=[<>](?= *-?[0-9])|<>|[<>]=?|=)(.*)", test, re.DOTALL)
        if not match or match[2] not in ("=", *_RANGE_WORDS) or match[1].endswith(("!", "~")):
            raise InputError(f"--where takes a key, one of = < <= > >= and a value, not {test!r}.")
        key, sign, text = (part.strip() for part in match.groups())
        value = text if key in ("source", "date") else _value(text, is_a_bound=sign != "=")
        kind = list if sign == "=" else dict
        if not isinstance(where.setdefault(key, kind()), kind):
            raise InputError(f"--where takes either values or a range for {key}, not both.")
        if sign == "=":
            where[key].append(value)
            if key == "source" and checks.names_a_file(text):
                where[key].append(Path(text))
        else:
            where[key][_RANGE_WORDS[sign]] = value
    return where


def parse_tool_budgets(_: object, __: object, pairs: Sequence[str]) -> dict[str, int]:
    matches = {pair: re.fullmatch(r"(.+)=([0-9]{2,9})", pair) for pair in pairs}
    if bad := [pair for pair, match in matches.items() if not match]:
        raise InputError(f"--tool-budget takes TOOL=TOKENS, as in git_log=900, not {bad[0]!r}.")
    return {match[1]: int(match[2]) for match in matches.values() if match}


def parse_source(_: object, __: object, name: str | None) -> str | Path | None:
    return Path(name) if name and checks.names_a_file(name) and Path(name).is_file() else name


def chat_model(name: str | None, base_url: str | None, prices: Sequence[str]) -> ChatModel | None:
    if name is None:
        return None
    return semmem.ChatModel(name, base_url=base_url, price=price_of(name, prices))


def price_of(model: str, prices: Sequence[str]) -> Price | None:
    given = {}
    for entry in prices:
        match = re.fullmatch(r"(?:(.+)=)?(\d+(?:\.\d+)?),(\d+(?:\.\d+)?)", entry)
        if not match:
            raise InputError(f"--price takes MODEL=INPUT,OUTPUT in dollars, not {entry!r}.")
        given[match[1]] = semmem.Price(float(match[2]), float(match[3]))
    return given.get(model, given.get(None))


def _value(text: str, *, is_a_bound: bool = False) -> Any:
    """A value with a last zero, such as the version 3.10, is text. A bound such as 0.50 is not."""
    decimals = r"\d+" if is_a_bound else r"\d*[1-9]"
    number = rf"-?(0|[1-9]\d{{0,17}})(\.{decimals})?"
    is_literal = re.fullmatch(f"{number}|true|false|null", text, re.ASCII)
    return json.loads(text) if is_literal else text


DATE = click.option("--date", metavar="DATE", help="When it became true. Default: now.")
METADATA = click.option(
    "--meta",
    "metadata",
    metavar="KEY=VALUE",
    multiple=True,
    callback=parse_metadata,
    help="Repeatable.",
)
FILTERS = together(
    click.option(
        "--where",
        metavar="TEST",
        multiple=True,
        callback=parse_where,
        help="Such as source=URL, 'date>=2024-01-01' or KEY=VALUE. Repeatable.",
    ),
    click.option("--as-of", metavar="DATE", help="Answer as things stood then."),
    click.option("--include-closed", is_flag=True, help="Also show outdated facts."),
    click.option("--source", callback=parse_source, help="Only this source, label or handle."),
    click.option("--exact", is_flag=True, help="Match the query literally, in any case."),
    click.option("--regex", is_flag=True, help="The query is a pattern, as for grep -E."),
    click.option("--offset", default=0, help="How many exact matches to skip."),
    click.option("--all-projects", is_flag=True, help="Also search other projects' results."),
)
BUDGET = click.option("--budget", default=limits.BUDGET, show_default=True, help="In tokens.")
TOOL_BUDGETS = together(
    click.option("--exempt", metavar="TOOL", multiple=True, help="Leave its results whole."),
    click.option(
        "--tool-budget",
        "tool_budgets",
        metavar="TOOL=TOKENS",
        multiple=True,
        callback=parse_tool_budgets,
        help="Both are repeatable, and take patterns such as 'git_*'.",
    ),
)
PRICES = click.option(
    "--price", "prices", metavar="[MODEL=]IN,OUT", multiple=True, help="Dollars per million tokens."
)
PROVIDER = together(
    click.option("--base-url", metavar="URL", help="A compatible server for the models."), PRICES
)
EXTRACTOR = click.option("--extractor", metavar="PROVIDER:MODEL", help="Also distil facts with it.")
