"""Estimate load, memory, disk and daily cost from user and fact counts. Nothing is measured."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from semmem.errors import InputError, needs_extra
from semmem.models.prices import Price, Usage, cost
from semmem.runtime.billing import priced

BITS = {"none": 32, "int8": 8, "4bit": 4, "2bit": 2, "1bit": 1}
_SECONDS_PER_DAY = 86_400
_DAYS_PER_MONTH = 30
_GB = 1e9
# Bytes per vector beside its codes, as benchmarks.speed finds them: the graph, ids and filters.
_INDEX_BYTES, _INDEX_DISK_BYTES = 200, 300
# SQL bytes per fact, including its source text and keywords but not its vector.
_RECORD_BYTES = 1_100
_TOKENS_PER_FACT = 25
_INSTRUCTION_TOKENS = 350
_TOKENS_PER_DISTILLED_FACT = 80


@dataclass(frozen=True, kw_only=True)
class Workload:
    """Each message makes one read, and each visit one write."""

    users: int
    active: float
    visits: float
    messages: float
    peak: float
    facts: int
    facts_per_visit: float
    message_tokens: int
    budget: int
    dimensions: int
    quantization: str
    replicas: int
    embedder: str | None
    extractor: str | None
    model: str | None
    # US dollars for a gigabyte for a month.
    ram_price: float
    disk_price: float
    prices: Mapping[str, Price] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InputError(f"{name} must be 0 or more, not {value!r}.")
        if self.active > 1:
            raise InputError(
                f"active is a share from 0 to 1; for {self.active:g}% write {self.active / 100:g}."
            )


def estimate(load: Workload) -> dict[str, Any]:
    visits = load.users * load.active * load.visits
    reads = visits * load.messages
    originals = load.facts * load.dimensions * 4 / _GB
    codes = originals * BITS[load.quantization] / 32
    # Below 4 bits, a search reads the 4-bit codes as well.
    held = codes + originals / 8 if BITS[load.quantization] < 4 else codes
    ram = (held + load.facts * _INDEX_BYTES / _GB) * load.replicas
    index_disk = (held + load.facts * _INDEX_DISK_BYTES / _GB) * load.replicas
    records = load.facts * (_RECORD_BYTES + load.dimensions) / _GB
    bill = _model_costs(load, visits, reads) | {
        "ram": ram * load.ram_price / _DAYS_PER_MONTH,
        "disk": (index_disk + records) * load.disk_price / _DAYS_PER_MONTH,
    }
    return {
        "peak_per_second": {
            "reads": reads / _SECONDS_PER_DAY * load.peak,
            "writes": visits / _SECONDS_PER_DAY * load.peak,
            "facts_embedded": visits * load.facts_per_visit / _SECONDS_PER_DAY * load.peak,
        },
        "gigabytes": {
            "vectors_float32": originals,
            "vectors_quantized": codes,
            "ram": ram,
            "index_disk": index_disk,
            "records_disk": records,
        },
        "dollars_per_day": bill | {"total": sum(bill.values())},
    }


def _model_costs(load: Workload, visits: float, reads: float) -> dict[str, float]:
    said = round(load.messages * load.message_tokens)
    written = round(load.facts_per_visit * _TOKENS_PER_FACT)
    distilled = round(load.facts_per_visit * _TOKENS_PER_DISTILLED_FACT)
    prompt = _INSTRUCTION_TOKENS + load.budget + load.message_tokens
    lines = {
        "embedding": (load.embedder, visits, Usage(said + written)),
        "extraction": (load.extractor, visits, Usage(_INSTRUCTION_TOKENS + 2 * said, distilled)),
        "answers": (load.model, reads, Usage(prompt, load.message_tokens)),
    }
    with needs_extra("openai", "Looking up a model's price"):
        return {
            line: calls * priced(model, cost(model, usage, load.prices.get(model)))
            for line, (model, calls, usage) in lines.items()
            if model
        }
