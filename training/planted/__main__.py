"""Runs each tool on small projects, with and without faults, and records what it prints.

The tools must be on the PATH. `--modules` is a node_modules folder with vitest and ava.
"""

import argparse
import json
import lzma
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from string import Template

from semmem.ingest.readers.decode import printed_lines
from semmem.text.templates import template
from training.planted import RECORDED, Recording, recordings
from training.planted.languages import WRONG, Fault
from training.planted.tools import TOOLS, UNTROUBLED, Tool

_MODULES = "orders billing stock routes users carts reviews parcels taxes coupons".split()  # noqa: SIM905
# Sound functions have alarming names too, as in real projects.
_VERBS = "adds parses rejects rounds merges retries handles reports skips fails_on".split()  # noqa: SIM905
_NOUNS = "total error header timeout amount missing_id batch failure label invalid_day".split()  # noqa: SIM905
_WORDS = "pallet voucher ledger crate tariff basket quota permit depot stamp".split()  # noqa: SIM905
_INSTALLED = re.compile(
    r"(?<![\w.])/[\w./-]*?/(node_modules|lib/python3|bin/|src/(?:testing|runtime)/|toolchains)"
)
_HOME = "/home/dev/shop"
_FAILED_RUNS = 12
_RUNS_A_PROJECT = 3

# The values for one function's templates.
Function = dict[str, str]


def functions_of_a_project(tool: Tool, rng: random.Random) -> list[Function]:
    names = rng.sample([f"{verb}_{noun}" for verb in _VERBS for noun in _NOUNS], 70)
    modules, noise = rng.sample(_MODULES, rng.randint(2, 4)), rng.choice([0, 0.05, 0.15, 0.3])
    functions = []
    for name in names[: rng.randint(40, 70)]:
        number = rng.randrange(100, 999)
        body = tool.language.noisy if rng.random() < noise else tool.language.sound
        values = {"number": number, "right": number + 1, "wrong": number + 7001, "body": body}
        values |= {"module": rng.choice(modules), "name": name, "word": rng.choice(_WORDS)}
        functions.append({key: str(value) for key, value in values.items()})
    return functions


def write(tool: Tool, functions: list[Function], folder: Path) -> dict[str, list[tuple[str, int]]]:
    """Returns the file and line of each function's body, and of the assertion in its test."""
    texts = {path: Template(text).substitute() for path, text in tool.language.others.items()}
    places: dict[str, list[tuple[str, int]]] = {}
    for file in filter(None, (tool.language.source, tool.tests)):
        for module in dict.fromkeys(each["module"] for each in functions):
            path, text = (Template(part).substitute(module=module) for part in file[:2])
            for each in (each for each in functions if each["module"] == module):
                for line in file.each.splitlines(keepends=True):
                    text += Template(line.replace("$body", each["body"])).substitute(each)
                    if "$body" in line or "(1)" in line:
                        place = Path(path).name, text.count("\n")
                        places.setdefault(each["name"], []).append(place)
            texts[path] = text + file.closing
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return places


def run(command: str, folder: Path) -> tuple[str, int]:
    """The output, without this machine's paths, and the exit status."""
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NO_UPDATE_NOTIFIER": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    output = printed_lines(done.stdout).replace(str(folder), _HOME)
    output = re.sub(r"(?:\.\./)+[\w./-]*?/(node_modules|lib/python3)", r"\1", output)
    return _INSTALLED.sub(r"/opt/\1", output), done.returncode


def signs_of(
    function: Function, fault: Fault, places: list[tuple[str, int]], news: str
) -> Iterator[str]:
    """Patterns for what failed, why and where, as far as the new lines say so."""
    places = [(re.escape(file), line) for file, line in places]
    together = "|".join(rf"\b{file}\D{{1,9}}{line}\b" for file, line in places)
    # Some tools name the file once, above all of its faults.
    apart = [rf"\b{places[0][0]}", rf"(?<![\d:]){places[0][1]}:\d"]
    name = rf"(?<!def )(?<!fn )(?<!function )(?<!\.){function['name']}\b(?!\(1|',)"
    where = [together] if re.search(together, news) else apart
    signs = [name, Template(fault.reason).substitute(function), *where]
    if fault.reason == WRONG:
        signs.append(rf"(?<![:\d.]){function['right']}\b")
    return (sign for sign in signs if re.search(sign, news))


def record(name: str, tool: Tool, modules: Path) -> Iterator[Recording]:
    rng, faults = random.Random(name), tool.faults.split()

    def output(
        functions: list[Function], command: str
    ) -> tuple[str, int, dict[str, list[tuple[str, int]]]]:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "node_modules").symlink_to(modules)
            places = write(tool, functions, Path(folder))
            return *run(command, Path(folder)), places

    for project in range(_FAILED_RUNS // _RUNS_A_PROJECT):
        command = tool.commands[project % len(tool.commands)]
        sound = functions_of_a_project(tool, rng)
        passed, status, _ = output(sound, command)
        if status:
            sys.exit(f"{command} fails on a sound project:\n{passed}")
        yield Recording(tool=name, held_out=tool.held_out, log=passed, signs=[], cause=[])
        usual = {template(line) for line in passed.split("\n")}
        for turn in range(project * _RUNS_A_PROJECT, (project + 1) * _RUNS_A_PROJECT):
            functions = [dict(each) for each in sound]
            count = rng.choice([1, 1, 2, 3, 5] if tool.tests else [1, 3, 6, 9])
            planted = [
                (each, tool.language.faults[faults[(turn + n * n) % len(faults)]])
                for n, each in enumerate(rng.sample(functions, count))
            ]
            for function, fault in planted:
                function["body"] = fault.body
            log, status, places = output(functions, command)
            new = [line for line in log.split("\n") if template(line) not in usual]
            # A file's name above its faults may also stand above warnings in the sound run.
            news = "\n".join(
                [
                    *new,
                    *(
                        line
                        for line in log.split("\n")
                        if line.startswith(_HOME) and " " not in line
                    ),
                ]
            )
            signs = [s for f, fault in planted for s in signs_of(f, fault, places[f["name"]], news)]
            cause = [line for line in news.split("\n") if any(re.search(s, line) for s in signs)]
            if status and signs:
                yield Recording(
                    tool=name,
                    held_out=tool.held_out,
                    log=log,
                    signs=[*dict.fromkeys(signs)],
                    cause=cause,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=Path, required=True)
    parser.add_argument("tools", nargs="*", help="record only these again")
    options = parser.parse_args()
    kept = [*recordings(held_out=False), *recordings(held_out=True)] if RECORDED.exists() else []
    for name in options.tools or [*TOOLS, *UNTROUBLED]:
        kept = [each for each in kept if each["tool"] != name]
        if name in TOOLS:
            kept += record(name, TOOLS[name], options.modules.resolve())
        for command in UNTROUBLED.get(name, ()):
            log, status = run(command, Path(__file__).parents[2])
            if status:
                sys.exit(f"{command} fails:\n{log}")
            kept.append(Recording(tool=name, held_out=False, log=log, signs=[], cause=[]))
        lines = (json.dumps(each) + "\n" for each in sorted(kept, key=lambda each: each["tool"]))
        RECORDED.write_bytes(lzma.compress("".join(lines).encode()))
        print(name, sum(each["tool"] == name for each in kept), flush=True)


if __name__ == "__main__":
    main()
