"""`semmem estimate` and `semmem bench`."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import numpy as np

from semmem.admin.estimate import BITS, Workload, estimate
from semmem.cli import options
from semmem.cli.options import Target, store_options
from semmem.cli.output import progress_bar, say, say_json, table
from semmem.errors import InputError
from semmem.ingest.readers.decode import decode
from semmem.models.embedders import resolve_embedder
from semmem.models.embedders.protocol import DEFAULT_EMBEDDER, Vectors
from semmem.runtime.billing import Meter
from semmem.runtime.embedding import Embedding
from semmem.store.ids import Namespace
from semmem.store.store import Store
from semmem.store.tables import vectors

_FEWEST_VECTORS = 100
_HELD_OUT = 400


@click.command("estimate", context_settings={"show_default": True})
@click.option("--users", default=100_000)
@click.option("--active", default=0.1, help="The share of users who come on one day.")
@click.option("--visits", default=2.0, help="By an active user in a day.")
@click.option("--messages", default=6.0, help="In a visit.")
@click.option("--peak", default=3.0, help="The busiest rate, as a multiple of the mean.")
@click.option("--facts", type=int, help="In all. Default: 40 for each user.")
@click.option("--facts-per-visit", default=3.0)
@click.option("--message-tokens", default=100)
@options.BUDGET
@click.option("--dimensions", default=384)
@click.option("--quantization", type=click.Choice([*BITS]), default="4bit")
@click.option("--replicas", default=1)
@click.option(
    "--embedder", metavar="openai:MODEL", help="Default: the local one, which has no bill."
)
@options.EXTRACTOR
@click.option("--model", metavar="PROVIDER:MODEL", help="Answers each message.")
@options.PRICES
@click.option("--ram-price", default=5.0, help="Dollars for a GB for a month.")
@click.option("--disk-price", default=0.1, help="Dollars for a GB for a month.")
@click.option("--json", "as_json", is_flag=True, help="Answer in JSON.")
def estimate_command(as_json: bool, facts: int | None, prices: Sequence[str], **given: Any) -> None:
    """Work out the load, memory, disk and daily bill of a deployment."""
    models = filter(None, (given[role] for role in ("embedder", "extractor", "model")))
    known = {model: price for model in models if (price := options.price_of(model, prices))}
    found = estimate(
        Workload(facts=40 * given["users"] if facts is None else facts, prices=known, **given)
    )
    if as_json:
        say_json(found)
        return
    for section, lines in found.items():
        say(section.replace("_", " ").capitalize())
        places = 2 if section == "dollars_per_day" else 1
        for name, value in lines.items():
            say(f"  {name.replace('_', ' '):<20}{value:>12,.{places}f}")


@click.group()
def bench() -> None:
    """Measure on your own store."""


@bench.command()
@click.option(
    "--questions",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="One to a line. Default: stored facts that are held out.",
)
@click.option("--limit", default=100_000, show_default=True, help="At most this many vectors.")
@click.option(
    "--plot", "image", type=click.Path(dir_okay=False, path_type=Path), help="A PNG to write."
)
@store_options()
def quantization(target: Target, questions: Path | None, limit: int, image: Path | None) -> None:
    """Compare quantizations on copies of a namespace's vectors. The store is not changed."""
    from semmem.admin import quantization as trials
    from semmem.admin.quantization_engines import installed_settings

    stored, queries = _sample(target, questions, limit)
    with progress_bar("Measuring", "settings") as progress:
        measured = trials.compare(stored, queries, installed_settings(), progress)
    advice = trials.recommend(measured)
    sizes = {"vectors": len(stored), "queries": len(queries)}
    heading = f"{len(stored):,} vectors, {len(queries):,} queries"
    text = f"{heading}\n\n{table(*trials.table(measured))}\n\n{advice}"
    target.answer(sizes | {"settings": measured, "recommendation": advice}, text)
    if image:
        trials.plot(measured, image)


def _sample(target: Target, questions: Path | None, limit: int) -> tuple[Vectors, Vectors]:
    namespace = Namespace(target.namespace).id
    # Open the `Store` directly: an `AgentMemory` would resume queued background jobs.
    with closing(Store(target.existing_location(), None, None, DEFAULT_EMBEDDER)) as store:
        with store.database.read() as sql:
            blobs = vectors.distinct(sql, namespace, max(limit, _FEWEST_VECTORS))
        if len(blobs) < _FEWEST_VECTORS:
            raise InputError(
                f"There are only {len(blobs)} vectors to measure; ingest {_FEWEST_VECTORS} or more."
            )
        stored = np.random.default_rng(0).permutation(vectors.decode(blobs))
        if questions is None:
            held_out = min(_HELD_OUT, len(stored) // 10)
            return stored[held_out:], stored[:held_out]
        text = decode(questions.read_bytes(), str(questions))
        lines = [line for line in text.splitlines() if line.strip()]
        if not lines:
            raise InputError(f"{questions} holds no questions.")
        embedding = Embedding(resolve_embedder(store.settings().embedder))
        meter = Meter(store.database, namespace)
        return stored, np.array([embedding.query(line, meter) for line in lines])


COMMANDS = [estimate_command, bench]
