import io
import os
import socket
import subprocess
import sys
import threading
import time
import zipfile
import zlib
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import docx
import numpy as np

from semmem.models.embedders.minilm import MiniLM
from semmem.store.db.sqlite import Sqlite

ROOT = Path(__file__).parent.parent

LIGHTHOUSE = (
    "The Varde lighthouse stands on a basalt reef. It was first lit in 1871. "
    "Its lamp burned whale oil until 1903.\n\n"
    "Three keepers lived there in shifts of six weeks. Supplies came by rowing boat on Fridays. "
    "A storm in 1953 tore away the landing stage."
)
BAKERY = (
    "Sourdough rises because wild yeast ferments the flour. Rye dough needs more water than wheat. "
    "A loaf is done when its core reaches 96 degrees."
)


def survey(topic, count=60):
    """A long text of distinct sentences."""
    return "\n\n".join(
        f"Survey {topic} counted {100 + n} nesting pairs on cliff number {n} during week {n % 52}."
        for n in range(count)
    )


class CountingEmbedder:
    """The real default embedder. It records what it is asked, and can be made to wait or fail."""

    name = MiniLM.name
    _vectors = {}  # noqa: RUF012 - shared between tests, to save time

    def __init__(self):
        self.embedded = []
        self.open = threading.Event()
        self.open.set()
        self.failure = None

    def embed(self, texts):
        assert self.open.wait(60)
        if self.failure:
            raise self.failure
        self.embedded += texts
        return self._real(texts)

    def embed_query(self, text):
        return self._real([text])[0]

    def _real(self, texts):
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, MiniLM().embed(new), strict=True))
        return np.array([self._vectors[text] for text in texts])


class ShiftedEmbedder(CountingEmbedder):
    """Another model of the same size, whose vectors mean nothing beside the default one's."""

    name = "shifted"

    def _real(self, texts):
        return np.roll(super()._real(texts), 7, axis=1)


class ConstantEmbedder:
    """Free, and useless for ranking: for tests of what is stored, at sizes too large to embed."""

    name = "constant"

    def embed(self, texts):
        return np.ones((len(texts), 8), np.float32)

    def embed_query(self, text):
        return np.ones(8, np.float32)


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **amount):
        self.now += timedelta(**amount)


def texts(hits):
    return [hit.text for hit in hits]


def all_facts(memory, **options):
    """Every fact of a small store, in the order of its sources' text."""
    hits = memory.search("anything", k=1000, **options)
    return sorted(hits, key=lambda hit: (int(hit.label[1:]), hit.quote.start))


def records(store):
    """Every row in a store's database, by table, with what is compressed as text."""
    if isinstance(store, Path):
        database = Sqlite(store / "records.sqlite", store)
        listing = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'"
    else:
        from semmem.store.db.postgres import Postgres

        database = Postgres(store)
        listing = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()"
    with closing(database), database.read() as sql:
        tables = {name: sql.all(f"SELECT * FROM {name}") for name in sql.column(listing)}
    return {
        name: sorted((tuple(map(_readable, row)) for row in rows), key=repr)
        for name, rows in tables.items()
    }


def _readable(value):
    with suppress(TypeError, zlib.error):
        return zlib.decompress(value).decode()
    return value


def holds(store, needle):
    """Whether any file of a store, or any row on PostgreSQL, has this, compressed or not."""
    wanted = needle if isinstance(needle, bytes) else needle.lower().encode()
    if not isinstance(store, Path):
        return wanted in repr(records(store)).lower().encode()
    # In a child, since closing a database's file here would drop this process's locks on it.
    return run_python("-c", _SCAN, store, wanted.hex(), check=True, cwd=ROOT).stdout == "True\n"


_SCAN = """
import pathlib, sys
from benchmarks import disk
wanted = bytes.fromhex(sys.argv[2]).lower()
print(any(wanted in each.lower() for each in disk.contents(pathlib.Path(sys.argv[1]))))"""


def is_untouched(store):
    return not (store.exists() if isinstance(store, Path) else records(store))


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)


def commands_of(group):
    return [(name, group.get_command(None, name)) for name in group.list_commands(None)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port, **environment):
    """A server process, from when it listens on `port`."""
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                assert server.poll() is None, "the server ended"
                assert time.monotonic() < deadline, "the server never listened"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield server
        finally:
            server.terminate()


def pdf_of(*pages):
    """A small real PDF with one line of text to a line of each page.

    A line that starts with "# " is set large and bold, and what stands in {braces} is raised.
    """

    def drawn(line):
        if line.startswith("# "):
            return f"T* /F2 14 Tf ({line[2:]}) Tj /F1 11 Tf T*"
        raised = line.replace("{", ") Tj /F1 7 Tf 4 Ts (").replace("}", ") Tj /F1 11 Tf 0 Ts (")
        return f"({raised}) Tj".replace("\t", ") Tj [-6000] TJ (")

    fonts = " ".join(
        f"/F{n} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>"
        for n, name in ((1, "Helvetica"), (2, "Helvetica-Bold"))
    )
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", f"<< {fonts} >>"]
    for page in pages:
        stream = f"BT /F1 11 Tf 14 TL 50 750 Td {' T* '.join(map(drawn, page.splitlines()))} ET"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects)} 0 R "
            "/Resources << /Font 3 0 R >> >>"
        )
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"
    body, offsets = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(len(body))
        body += f"{number} 0 obj\n{content}\nendobj\n"
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    size = len(objects) + 1
    trailer = f"trailer << /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode("latin-1")


def word_file(build):
    document, file = docx.Document(), io.BytesIO()
    build(document)
    document.save(file)
    return file.getvalue()


def zip_of(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()
