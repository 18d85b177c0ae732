"""Every paid call goes through a `Meter`, which records it and enforces the cost cap."""

import random
import time
from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass, replace
from typing import TypeVar

from semmem.errors import ConfigurationError, CostError, ModelError
from semmem.models.chat import ChatModel, Prompt, Reply
from semmem.models.prices import PaidCall, ProviderError, Usage, cost
from semmem.models.replies import UnusableReplyError
from semmem.records import Bill
from semmem.runtime.tracing import span
from semmem.store.db.protocol import Database, Sql
from semmem.store.ids import fingerprint
from semmem.store.tables import ledger, occurrences
from semmem.store.tables.jobs import NO_RUN
from semmem.text.times import Clock, system_clock, to_ticks

_T = TypeVar("_T")
_ATTEMPTS = 3
FIRST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class Meter:
    database: Database
    namespace: int
    clock: Clock = system_clock
    run: int = NO_RUN
    # The most that the run may cost in all, in US dollars.
    cap: float | None = None

    def bill(self) -> Bill:
        with self.database.read() as sql:
            return ledger.bill(sql, self.namespace, self.run)

    def ask(
        self,
        model: ChatModel,
        purpose: str,
        prompt: Prompt,
        parse: Callable[[Reply], _T],
        shown: Collection[int],
        subject: str | None = None,
    ) -> _T:
        """Call a model, or reuse its cached reply. A reply that `parse` refuses is not cached.

        The cache's key is `subject`, or else the prompt's text.
        `shown` are the occurrences in the prompt; the reply is erased with any of them.
        """
        key = fingerprint(self.namespace, model.name, prompt.system, subject or prompt.user)
        with self.database.read() as sql:
            known = ledger.cached_reply(sql, key)
        if known:
            return parse(Reply(known[0], "truncated" if known[1] else "done"))

        def keep(sql: Sql, reply: Reply) -> None:
            # Skip caching if a prompt's fact was erased during the call: the reply may repeat it.
            if occurrences.all_exist(sql, shown) and _complaint(reply, parse) is None:
                truncated = reply.stop == "truncated"
                ledger.cache_reply(sql, key, self.namespace, reply.text, truncated, shown)

        reply = self.pay(purpose, model.call(prompt), keep)
        if reply.stop == "truncated" and _complaint(reply, parse):
            roomier = replace(prompt, max_tokens=2 * prompt.max_tokens)
            reply = self.pay(purpose, model.call(roomier), keep)
        if reply.stop == "refused":
            raise ModelError(f"{model.name} refused the {purpose} request.")
        if complaint := _complaint(reply, parse):
            cut = ", and was cut short" if reply.stop == "truncated" else ""
            raise UnusableReplyError(f"{model.name} failed at {purpose}: {complaint}{cut}.")
        return parse(reply)

    def pay(
        self, purpose: str, call: PaidCall[_T], keep: Callable[[Sql, _T], None] | None = None
    ) -> _T:
        """Send `call`, with retries. `keep` runs in the transaction that settles its cost."""
        attempt = 1
        while True:
            entry = self._reserve(purpose, call)
            try:
                value, usage = _send(purpose, call)
                break
            except ProviderError as error:
                if not error.maybe_billed:
                    with self.database.write(self.namespace) as sql:
                        ledger.cancel(sql, entry)
                if not error.retry or attempt == _ATTEMPTS:
                    raise
                backoff = FIRST_WAIT_SECONDS * 2**attempt * random.uniform(0.5, 1)
                time.sleep(backoff if error.wait is None else error.wait)
                attempt += 1
        with self.database.write(self.namespace) as sql:
            if usage is not None:
                ledger.settle(sql, entry, astuple(usage), cost(call.model, usage, call.price))
            if keep:
                keep(sql, value)
        return value

    def _reserve(self, purpose: str, call: PaidCall[_T]) -> int:
        worst = call.worst_cost()
        with self.database.write(self.namespace) as sql:
            if self.cap is not None:
                left = self.cap - ledger.bill(sql, self.namespace, self.run).known_cost
                if priced(call.model, worst) > max(left, 0):
                    raise CostError(
                        f"The cost cap leaves ${max(left, 0):.4f} for {purpose}, "
                        f"which could cost ${worst:.4f}."
                    )
            now = to_ticks(self.clock())
            return ledger.open_entry(sql, self.namespace, self.run, now, purpose, call.model, worst)


def _send(purpose: str, call: PaidCall[_T]) -> tuple[_T, Usage | None]:
    with span(purpose) as attributes:
        provider, _, model = call.model.partition(":")
        attributes |= {"gen_ai.provider.name": provider, "gen_ai.request.model": model}
        value, usage = call.send()
        if usage:
            attributes["gen_ai.usage.input_tokens"] = sum(astuple(usage)) - usage.output
            attributes["gen_ai.usage.output_tokens"] = usage.output
        return value, usage


def priced(model: str, dollars: float | None) -> float:
    if dollars is None:
        raise ConfigurationError(
            f"{model} has no known price, so a cost cap cannot hold; give it "
            "price=Price(input, output) or --price, in dollars for a million tokens."
        )
    return dollars


def _complaint(reply: Reply, parse: Callable[[Reply], object]) -> str | None:
    if reply.stop == "refused":
        return "it refused"
    try:
        parse(reply)
    except UnusableReplyError as error:
        return str(error)
    return None
