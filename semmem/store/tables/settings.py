"""A store's saved settings, and the counters that number its records."""

from collections import Counter
from dataclasses import asdict, dataclass, fields
from typing import Any

from semmem.errors import ConfigurationError
from semmem.store.db.protocol import Sql

WHOLE_STORE = 0
_NUMBERED = ("captures", "spend")


@dataclass(frozen=True)
class Settings:
    backend: str
    quantization: str
    embedder: str
    # Random id of the vector index. Changing it makes every process rebuild its index.
    generation: str
    # 0 until the first vector is stored.
    dimensions: int = 0


def load(sql: Sql) -> Settings:
    found: dict[str, Any] = dict(sql.all("SELECT name, value FROM settings"))
    found["dimensions"] = int(found["dimensions"])
    return Settings(**{field.name: found[field.name] for field in fields(Settings)})


def save(sql: Sql, settings: Settings) -> None:
    sql.many(
        """INSERT INTO settings (name, value) VALUES (?, ?)
        ON CONFLICT (name) DO UPDATE SET value = excluded.value""",
        [(name, str(value)) for name, value in asdict(settings).items()],
    )


def address(backend: str) -> str:
    """A backend's name without its URL options, which may differ between clients of a server."""
    return backend.partition("?")[0]


def refuse_conflict(settings: Settings, **wanted: str | None) -> None:
    for name, value in wanted.items():
        stored = getattr(settings, name)
        same = address(value) == address(stored) if value and name == "backend" else value == stored
        if value is not None and not same:
            raise ConfigurationError(
                f"This store uses the {name} {stored!r}, not {value!r}; leave {name} out, "
                f"or change it with: semmem reindex --{name} {value}"
            )


def add_to_counter(sql: Sql, namespace: int, name: str, amount: int = 1) -> int:
    """Returns the new value."""
    value: int = sql.value(
        """INSERT INTO counters (namespace, name, value) VALUES (?, ?, ?)
        ON CONFLICT (namespace, name) DO UPDATE SET value = counters.value + excluded.value
        RETURNING value""",
        namespace,
        name,
        amount,
    )
    return value


def add_to_total(sql: Sql, name: str, amount: int) -> None:
    """Add to a counter that all namespaces share."""
    sql.at_commit(_add_to_totals, (name, amount))


def _add_to_totals(sql: Sql, amounts: list[tuple[str, int]]) -> None:
    totals: Counter[str] = Counter()
    for name, amount in amounts:
        totals[name] += amount
    for name, total in totals.items():
        add_to_counter(sql, WHOLE_STORE, name, total)


def next_id(sql: Sql, name: str) -> int:
    """An id that no namespace has had. `name` is one of `_NUMBERED`."""
    if (drawn := sql.next_in_sequence(name)) is None:
        return add_to_counter(sql, WHOLE_STORE, name)
    sql.at_commit(_record_ids, (name, drawn))
    return drawn


def _record_ids(sql: Sql, drawn: list[tuple[str, int]]) -> None:
    """The counters keep the highest ids too, since an export holds no sequence."""
    for name, highest in dict(drawn).items():
        set_counter(sql, WHOLE_STORE, name, max(highest, counter(sql, WHOLE_STORE, name)))


def restart_ids(sql: Sql) -> None:
    for name in _NUMBERED:
        sql.restart_sequence(name, counter(sql, WHOLE_STORE, name) + 1)


def set_counter(sql: Sql, namespace: int, name: str, value: int) -> None:
    add_to_counter(sql, namespace, name, value - counter(sql, namespace, name))


def counter(sql: Sql, namespace: int, name: str) -> int:
    statement = "SELECT value FROM counters WHERE namespace = ? AND name = ?"
    return sql.value(statement, namespace, name) or 0
