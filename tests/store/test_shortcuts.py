"""The tests outside this folder take a shortcut to a new store, which must change nothing."""

from contextlib import closing

from semmem.store.db.migrations import upgrade
from semmem.store.db.sqlite import Sqlite
from tests.shortcuts import create_or_upgrade


def test_the_shortcut_makes_the_store_that_the_migrations_make(tmp_path):
    def made_by(create):
        with closing(Sqlite(None, tmp_path)) as database:
            create(database, "new", lambda sql: sql.insert("settings", name="tide", value="low"))
            with database.read() as sql:
                schema = sql.all("SELECT name, sql FROM sqlite_master ORDER BY rowid")
                tables = [name for name, made in schema if "CREATE TABLE" in str(made)]
                return schema, [sql.all(f"SELECT * FROM {name}") for name in tables]

    assert made_by(create_or_upgrade) == made_by(upgrade)
