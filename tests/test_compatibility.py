"""The two promises: old programs keep working, and old stores keep opening."""

import dataclasses
import gzip
import inspect
import os
from pathlib import Path

import click
import pytest

import semmem
import semmem_backends
from semmem import StoreError
from semmem.cli import semmem as command
from semmem.store import schema
from tests.support import records

FIXTURES = Path(__file__).parent / "fixtures"
FORMATS = range(1, schema.current_format() + 1)


@pytest.fixture(params=FORMATS)
def old_store(request, store):
    store.mkdir()
    packed = (FIXTURES / f"format-{request.param}.sqlite.gz").read_bytes()
    (store / "records.sqlite").write_bytes(gzip.decompress(packed))
    return store


def check_whole(memory):
    assert "[S1] Varde light (https://example.org/varde" in memory.recall("beacon fuel").text
    assert [fact.closed for fact in memory.history("home")] == [True, False]
    assert "96 degrees" in memory.read("R1").text
    assert memory.search("reef", where={"lang": "en"})[0].quote.text.endswith("basalt reef.")
    assert memory.thread("trip").transcript()[0].content == "I prefer trains."
    assert "topic:" in memory.overview()
    assert memory.stats().bill.lines[0].purpose == "extraction"
    assert memory.doctor(repair=False).problems == []
    assert memory.remember("A new note.", "new").label == "S5"


def test_a_store_of_every_format_opens_whole(old_store, open_memory):
    check_whole(open_memory())


@pytest.mark.parametrize("version", FORMATS)
def test_an_export_of_every_format_imports_whole(memory, version):
    with gzip.open(FIXTURES / f"format-{version}.jsonl.gz", "rt", encoding="utf-8") as lines:
        memory.import_from(lines)
    check_whole(memory)


def test_a_new_store_has_the_tables_of_a_migrated_one(old_store, open_memory, tmp_path):
    def layout(memory):
        with memory._scope.read() as sql:
            found = sql.all("SELECT name, sql FROM sqlite_master")
        return {name: "".join((text or "").split()) for name, text in found}

    assert layout(open_memory()) == layout(open_memory(tmp_path / "new"))


def test_a_migration_runs_once_and_whole_or_not_at_all(old_store, open_memory, monkeypatch):
    def add_column(sql):
        sql.run("ALTER TABLE sources ADD COLUMN colour TEXT")

    before, known = records(old_store), schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, add_column, add_column])
    with pytest.raises(StoreError):
        open_memory()
    assert records(old_store) == before
    monkeypatch.setattr(schema, "MIGRATIONS", [*known, add_column])
    open_memory().close()
    check_whole(open_memory())


def signature(function):
    found = inspect.signature(function)
    plain = [
        each.replace(
            annotation=each.empty,
            default="..."
            if callable(each.default) and each.default is not each.empty
            else each.default,
        )
        for each in found.parameters.values()
    ]
    return str(found.replace(parameters=plain, return_annotation=found.empty))


def describe_class(name, kind):
    yield f"{name}: {', '.join(base.__name__ for base in kind.__bases__)}"
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    yield from (f"{name}.{field.name}" for field in fields)
    for member, value in vars(kind).items():
        if isinstance(value, property) and not member.startswith("_"):
            yield f"{name}.{member}"
        elif inspect.isfunction(value) and (member == "__init__" or not member.startswith("_")):
            is_made_for_us = dataclasses.is_dataclass(kind) or getattr(kind, "_is_protocol", False)
            if member != "__init__" or not is_made_for_us:
                yield f"{name}.{member}{signature(value)}"


def describe_command(name, each):
    for inner_name, inner in getattr(each, "commands", {}).items():
        yield from describe_command(f"{name} {inner_name}", inner)
    words = [
        "/".join(p.opts + p.secondary_opts) if isinstance(p, click.Option) else p.name.upper()
        for p in each.params
    ]
    yield " ".join([name, *words])


def test_the_public_interface_is_the_one_on_record():
    """After adding to it, run this test with SEMMEM_UPDATE_INTERFACE=1. Nothing may be removed."""
    lines = [*describe_command("semmem", command)]
    for package in (semmem, semmem_backends):
        for name in package.__all__:
            lines += describe_class(f"{package.__name__}.{name}", getattr(package, name))
    with semmem.AgentMemory(":memory:") as memory:
        lines += (f"aio.{name}" for name in vars(memory.aio) if not name.startswith("_"))
        for tool in memory.tools().schemas("anthropic"):
            lines.append(f"tool {tool['name']} {' '.join(tool['input_schema']['properties'])}")
    record = FIXTURES / "interface.txt"
    if os.environ.get("SEMMEM_UPDATE_INTERFACE"):
        record.write_text("\n".join(sorted(lines)) + "\n")
    assert sorted(lines) == record.read_text().splitlines()
