"""How many forms of a secret are redacted, how often real code is, and how the time grows.

Every secret in `secret_forms/` is made up.
"""

from __future__ import annotations

import json
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import disk, reporting
from semmem import AgentMemory, Policy
from semmem.text.policy import find

_CODE = (".py", ".js", ".cjs", ".mjs", ".ts")
_TEST_FOLDERS = {"test", "tests", "idle_test"}
# Each is repeated to make one text.
SHAPES = {
    "A log": "2024-05-31 10:00:07 INFO [pool-3] served /item/4711 in 4 ms\n",
    "One line of JSON": '{"id": 7, "key": "a1", "tokens": 12, "author": "Maya", "passed": true}, ',
    "One line of secrets": 'password="made-up-7" ',
    "One line of names": "password=token:secret(",
    "Headers of tables": "user,password\n",
}


class Form(NamedTuple):
    language: str
    filename: str
    text: str
    secret: str


def forms(half: str) -> list[Form]:
    path = Path(__file__).with_name("secret_forms") / f"{half}.json"
    return [Form(**each) for each in json.loads(path.read_text(encoding="utf-8"))]


def leaks(form: Form) -> bool:
    """Whether eight characters of the secret are kept or shown, as a file or as a tool result."""
    with tempfile.TemporaryDirectory() as folder:
        file, store = Path(folder, Path(form.filename).name), Path(folder, "store")
        file.write_text(form.text, encoding="utf-8")
        with AgentMemory(store, embedder=reporting.NoEmbedder()) as memory:
            memory.ingest(file.read_bytes(), source=file.name)
            shown = [memory.offload(form.text), memory.read(file.name).text]
        stored = [*disk.contents(store)]
    kept = b"\n".join([*stored, *(text.encode() for text in shown)])
    rest = form.text.replace(form.secret, "") + "[redacted password token private key]"
    pieces = (form.secret[at : at + 8] for at in range(max(len(form.secret) - 7, 1)))
    return any(piece.encode() in kept for piece in pieces if piece not in rest)


def code_files(folder: Path, *, tests: bool) -> list[Path]:
    files = []
    for path in sorted(folder.rglob("*")):
        parts = set(path.relative_to(folder).parts)
        is_wanted = "site-packages" not in parts and bool(parts & _TEST_FOLDERS) == tests
        if is_wanted and path.suffix in _CODE and path.is_file():
            files.append(path)
    return files


def alarms(files: list[Path]) -> tuple[int, list[str]]:
    """The number of lines, and each redaction with what stands before it."""
    lines, found = 0, []
    for path in files:
        text = path.read_text(encoding="utf-8", errors="replace")
        lines += text.count("\n")
        for start, end, _ in find(Policy(), text):
            found.append(
                f"{path.name}: {text[max(start - 50, 0) : start]!r} {text[start:end][:60]!r}"
            )
    return lines, found


def growth(sizes: tuple[int, int]) -> Iterator[list[str]]:
    for shape, piece in SHAPES.items():
        small, large = (_processor_seconds(piece * (size // len(piece))) for size in sizes)
        yield [shape, f"{small:.2f} / {large:.2f}", f"{large / small:.1f}"]


def _processor_seconds(text: str) -> float:
    start = time.process_time()
    Policy().redact(text)
    return time.process_time() - start


def main() -> None:
    parser = reporting.arguments(__doc__, data=False)
    parser.add_argument("--code", type=Path, nargs="*", default=[], help="more folders of code")
    options = parser.parse_args()
    halves = []
    for half in ("seen", "corrected", "unseen"):
        every = forms(half)[:: 10 if options.quick else 1]
        missed = [form.filename for form in every if leaks(form)]
        languages = {form.language for form in every}
        halves.append(
            [half, len(languages), len(every), len(every) - len(missed), " ".join(missed)]
        )
    reporting.print_table("Forms", ["", "Languages", "Forms", "Redacted", "Missed"], halves)
    library = Path(sysconfig.get_path("stdlib"))
    bodies = {
        "Python's library": code_files(library, tests=False),
        "Its tests": code_files(library, tests=True),
        **{str(folder): code_files(folder, tests=False) for folder in options.code},
    }
    flagged = {
        name: alarms(files[:10] if options.quick else files) for name, files in bodies.items()
    }
    counts = [[name, lines, len(found)] for name, (lines, found) in flagged.items()]
    reporting.print_table(
        "Real code; the JSON lists each place", ["", "Lines", "Redactions"], counts
    )
    sizes = (20_000, 200_000) if options.quick else (1_000_000, 10_000_000)
    times = [*growth(sizes)]
    reporting.print_table(
        f"{sizes[0]:,} and {sizes[1]:,} characters", ["", "Seconds", "Ratio"], times
    )
    reporting.write_json(options.out, "secrets", {"forms": halves, "code": flagged, "times": times})


if __name__ == "__main__":
    main()
