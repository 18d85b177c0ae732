"""A program written against a release keeps working.

tests/fixtures/interface.txt only grows. Each of its lines must still be honoured, which a call or
a command does if it has merely gained optional arguments.
"""

import ast
import dataclasses
import hashlib
import inspect
import os
import subprocess

import click
import pytest

import semmem
import semmem_backends
from semmem.cli import semmem as command
from tests.support import ROOT, commands_of

RECORD = "tests/fixtures/interface.txt"
# Each release's commit, with the length and the hash of the record as it was then.
RELEASES = {"5ab8f6b": (12001, "adcec0d62d1317242c6be8bae616259ec0bdddb4abe1615b88638ecd7224cf72")}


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
    for inner_name, inner in commands_of(each) if isinstance(each, click.Group) else ():
        yield from describe_command(f"{name} {inner_name}", inner)
    words = [
        "/".join(p.opts + p.secondary_opts) if isinstance(p, click.Option) else p.name.upper()
        for p in each.params
    ]
    yield " ".join([name, *words])


@pytest.fixture(scope="module")
def offered():
    lines = [*describe_command("semmem", command)]
    for package in (semmem, semmem_backends):
        for name in package.__all__:
            lines += describe_class(f"{package.__name__}.{name}", getattr(package, name))
    with semmem.AgentMemory(":memory:") as memory:
        lines += (f"aio.{name}" for name in vars(memory.aio) if not name.startswith("_"))
        for tool in memory.tools().schemas("anthropic"):
            lines.append(f"tool {tool['name']} {' '.join(tool['input_schema']['properties'])}")
    return lines


def parameters(line):
    """Those that go by position, and those that go by name, each with its default."""
    found = ast.parse(f"def f({line.partition('(')[2]}: ...").body[0].args
    by_position = [each.arg for each in (*found.posonlyargs, *found.args)]
    defaults = [None] * (len(by_position) - len(found.defaults)) + found.defaults
    names = [*by_position, *(each.arg for each in found.kwonlyargs)]
    shown = [each and ast.unparse(each) for each in (*defaults, *found.kw_defaults)]
    return by_position, dict(zip(names, shown, strict=True))


def honours(new, old):
    if "(" in old and new.partition("(")[0] == old.partition("(")[0]:
        (old_order, old_defaults), (new_order, new_defaults) = parameters(old), parameters(new)
        added = new_defaults.keys() - old_defaults.keys()
        return (
            new_order[: len(old_order)] == old_order
            and old_defaults.items() <= new_defaults.items()
            and all(new_defaults[name] for name in added)
        )
    if old.startswith("tool "):
        return f"{new} ".startswith(f"{old} ")
    fixed = [[word for word in line.split() if not word.startswith("-")] for line in (new, old)]
    return fixed[0] == fixed[1] and set(old.split()) <= set(new.split())


def test_every_line_on_record_is_honoured(offered):
    recorded = (ROOT / RECORD).read_text().splitlines()
    assert [old for old in recorded if not any(honours(new, old) for new in offered)] == []


def test_all_that_is_offered_is_on_record(offered):
    """After adding to the interface, run this with SEMMEM_UPDATE_INTERFACE=1, which appends."""
    unrecorded = sorted(set(offered) - set((ROOT / RECORD).read_text().splitlines()))
    if os.environ.get("SEMMEM_UPDATE_INTERFACE"):
        with (ROOT / RECORD).open("a") as record:
            record.writelines(f"{line}\n" for line in unrecorded)
    assert unrecorded == []


@pytest.mark.parametrize("commit", RELEASES)
def test_the_record_still_begins_as_each_release_left_it(commit):
    length, checksum = RELEASES[commit]
    record = (ROOT / RECORD).read_bytes()
    assert hashlib.sha256(record[:length]).hexdigest() == checksum
    # The hash could be rewritten with the record, but history cannot. A source archive has none.
    released = subprocess.run(["git", "show", f"{commit}:{RECORD}"], cwd=ROOT, capture_output=True)
    assert record.startswith(released.stdout)
    assert released.stdout or not os.environ.get("CI"), "CI needs the whole history"


@pytest.mark.parametrize(
    ("new", "is_honoured"),
    [
        ("m.f(self, a, b=1, *, c=2, d=3)", True),
        ("m.f(self, a, b=1, *, c=2, d)", False),
        ("m.f(self, a, *, b=1, c=2)", False),
        ("m.f(self, a, b=1, *, c=5)", False),
        ("m.f(self, a, b=1)", False),
        ("m.g(self, a, b=1, *, c=2)", False),
    ],
)
def test_only_an_optional_addition_honours_a_call(new, is_honoured):
    assert honours(new, "m.f(self, a, b=1, *, c=2)") == is_honoured
