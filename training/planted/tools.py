"""The tools that are run, and the faults that each is given to find."""

from typing import NamedTuple

from training.planted import languages as the
from training.planted.languages import File, Language


class Tool(NamedTuple):
    language: Language
    tests: File | None
    faults: str
    # Shell commands, which are used in turn.
    commands: tuple[str, ...]
    held_out: bool = False


_PYTHON = "wrong raises key library name wrong syntax import type"
_JAVASCRIPT = "wrong raises null call wrong name syntax"
_EACH_SCRIPT = "for each in run_*.py; do python -u $each || exit; done"
_EACH_CLASS = "for each in check_*.java; do java -ea ${each%.java} || exit; done"

TOOLS = {
    "pytest": Tool(
        the.PYTHON,
        the.PYTEST,
        _PYTHON,
        ("pytest -v", "pytest", "pytest -q --tb=short", "pytest -v --tb=native"),
    ),
    "unittest": Tool(the.PYTHON, the.UNITTEST, _PYTHON, ("python -m unittest -v",)),
    "python": Tool(the.PYTHON, the.SCRIPT, "raises key library name import", (_EACH_SCRIPT,)),
    "mypy": Tool(the.PYTHON, None, "name type import syntax", ("mypy .", "mypy --pretty .")),
    "ruff": Tool(
        the.PYTHON,
        None,
        "name import syntax",
        ("ruff check --select F .", "ruff check --select F --output-format concise ."),
    ),
    "make": Tool(the.C, the.C_TESTS, " ".join(the.C.faults), ("make", "make -k")),
    "cargo": Tool(
        the.RUST,
        None,
        " ".join(the.RUST.faults),
        ("cargo test --offline", "RUST_BACKTRACE=1 cargo test --offline --no-fail-fast"),
    ),
    "java": Tool(
        the.JAVA, the.JAVA_TESTS, " ".join(the.JAVA.faults), (f"javac *.java && {_EACH_CLASS}",)
    ),
    "go": Tool(the.GO, the.GO_TESTS, " ".join(the.GO.faults), ("go test -v -vet=off ./...",)),
    "node": Tool(
        the.COMMONJS,
        the.NODE,
        f"{_JAVASCRIPT} import",
        ("node --test --test-reporter=tap", "node --test --test-reporter=spec"),
    ),
    "jest": Tool(the.COMMONJS, the.JEST, f"{_JAVASCRIPT} import", ("jest --verbose", "npm test")),
    "mocha": Tool(the.COMMONJS, the.MOCHA, f"{_JAVASCRIPT} import", ("mocha",)),
    "vitest": Tool(
        the.MODULES, the.VITEST, _JAVASCRIPT, ("vitest run --reporter=verbose", "vitest run")
    ),
    "tsc": Tool(the.TYPESCRIPT, None, "name call type syntax", ("tsc", "tsc --pretty")),
    "eslint": Tool(the.COMMONJS, None, "name unused syntax", ("eslint src",)),
    "bun": Tool(the.MODULES, the.BUN, _JAVASCRIPT, ("bun test",), held_out=True),
    "deno": Tool(the.MODULES, the.DENO, _JAVASCRIPT, ("deno test --no-check",), held_out=True),
    "ava": Tool(the.MODULES, the.AVA, _JAVASCRIPT, ("ava",), held_out=True),
    "pyright": Tool(the.PYTHON, None, "name type import syntax", ("pyright",), held_out=True),
    "oxlint": Tool(
        the.MODULES, None, "unused syntax", ("oxlint -D no-unused-vars -W no-console src",), True
    ),
}

# Output with no trouble in it, though much of it speaks of errors. These run in this repository.
UNTROUBLED = {
    "grep": [
        f"grep -r{flags} '{word}' {folder} --include='*.py' --include='*.md' | head -{count}"
        for word in ("Error", "error", "fail", "assert", "except ", "not found", "import", "cannot")
        for flags, folder, count in (("n", "semmem", 90), ("", "tests", 60), ("n -C2", "docs", 120))
    ],
    "git": [
        *(f"git log --oneline --skip={skip} -70" for skip in range(0, 280, 70)),
        *(f"git diff HEAD~{n + 1} HEAD~{n} -- semmem tests | head -250" for n in range(5, 125, 6)),
        *(f"git diff --stat=100 HEAD~{n + 8} HEAD~{n}" for n in range(5, 65, 20)),
    ],
    "listings": [
        "ls -l semmem/*/",
        "find semmem tests -name '*.py'",
        "du -a semmem --exclude=__pycache__ | sort -rn",
        "wc -l semmem/*/*.py | sort -n",
        "pip list --exclude-editable",
        "pytest --collect-only -q tests/context",
        "pytest --collect-only -q tests/ingest | head -150",
    ],
    "files": [
        *(f"cat -n semmem/{name}.py" for name in ("errors", "checks", "models/chat", "cli/output")),
        *(f"cat semmem/{name}.py" for name in ("servers/guard", "research/fetcher", "limits")),
        *(f"cat {name}" for name in ("Makefile", "pyproject.toml", "docker/compose.yaml")),
        *(f"python -m semmem {name} --help" for name in ("", "doctor", "ingest", "search")),
    ],
}
