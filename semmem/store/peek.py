"""Asking whether a call is stored without opening the store, which takes most of a hook's time."""

import sqlite3
from contextlib import closing
from pathlib import Path

from semmem.store import location
from semmem.store.ids import Namespace, fingerprint


def call_id(namespace: Namespace, call: int) -> int:
    return fingerprint("call", namespace.id, call)


def may_have_run(path: str | None, namespace: str, call: int) -> bool:
    """False only if no result of this call is stored."""
    place, id_ = location.locate(path), call_id(Namespace(namespace), call)
    if place == location.IN_MEMORY or not location.exists(place):
        return False
    if location.is_postgres(place):
        return True
    address = f"{Path(place, location.RECORDS_FILE).as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True)) as records:
            found = records.execute("SELECT 1 FROM results WHERE call = ? LIMIT 1", [id_])
            return found.fetchone() is not None
    except sqlite3.Error:
        return True  # opening the store upgrades an older format, or names what is wrong
