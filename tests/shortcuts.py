"""Work that every test would repeat with the same result, done once."""

import os
import pickle
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from semmem.store.db.migrations import stored_format, upgrade
from semmem.store.db.sqlite import Sqlite

# The keyword index makes the tables whose names begin with its own.
_SCHEMA = """SELECT name, sql FROM sqlite_master
    WHERE sql IS NOT NULL AND name NOT GLOB 'keywords_*' ORDER BY rowid"""


def create_or_upgrade(database, name, initialize):
    """As `upgrade`, but a new SQLite store gets the outcome of the migrations, which is quicker."""
    if isinstance(database, Sqlite):
        with database.write() as sql:
            if stored_format(sql, name) is None:
                for statement, values in _outcome_of_migrations():
                    sql.run(statement, *values)
                initialize(sql)
                return
    upgrade(database, name, initialize)


@cache
def _outcome_of_migrations():
    statements = []
    with closing(Sqlite(None, Path())) as database:
        upgrade(database, "the pattern", lambda _: None)
        with database.read() as sql:
            for name, definition in sql.all(_SCHEMA):
                statements.append((definition, ()))
                if definition.startswith("CREATE TABLE"):
                    for row in sql.all(f"SELECT * FROM {name}"):
                        marks = ", ".join("?" * len(row))
                        statements.append((f"INSERT INTO {name} VALUES ({marks})", row))
    return statements


@contextmanager
def kept_between_runs(vectors, folder):
    """Adds what earlier runs of pytest left in the folder, and leaves these vectors there."""
    for path in folder.glob("*.pickle"):
        vectors.update(pickle.loads(path.read_bytes()))
    yield
    folder.mkdir(exist_ok=True)
    draft = folder / f"{os.getpid()}.draft"
    draft.write_bytes(pickle.dumps(vectors.copy()))
    draft.replace(draft.with_suffix(".pickle"))
