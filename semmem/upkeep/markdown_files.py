"""MEMORY.md and the topic files: copies for people and file-reading agents, never read back."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from semmem import present
from semmem.errors import StoreError
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, settings, topics
from semmem.store.tables.topics import Topic
from semmem.text.times import iso_day
from semmem.upkeep import overview


def write_files(scope: Scope) -> None:
    """Regenerate the files, in a write transaction so that no erasure can happen midway."""
    folder = _folder(scope)
    with scope.write() as sql, _file_errors():
        if folder is None or not settings.counter(sql, scope.namespace.id, "consolidated_at"):
            return
        delete_files(scope)
        for place in (folder.parent, folder, folder / "topics"):
            place.mkdir(mode=0o700, exist_ok=True)
        _write(folder / "MEMORY.md", overview.lines(sql, scope.namespace, scope.now()))
        for topic in topics.of_namespace(sql, scope.namespace.id):
            _write(folder / "topics" / f"{topic.slug}.md", [*_topic_lines(sql, topic, scope.now())])


def delete_files(scope: Scope) -> None:
    if folder := _folder(scope):
        with _file_errors():
            (folder / "MEMORY.md").unlink(missing_ok=True)
            if (folder / "topics").exists():
                shutil.rmtree(folder / "topics")


def _folder(scope: Scope) -> Path | None:
    """The output folder, for folder stores only: erasure cannot reach files on other machines."""
    if not scope.store.is_folder or scope.store.is_read_only:
        return None
    name = "default" if scope.namespace.name == "default" else f"{scope.namespace.id:016x}"
    return scope.store.folder / "generated" / name


def _topic_lines(sql: Sql, topic: Topic, now: int) -> Iterator[str]:
    rows, all_open = topics.members(sql, topic, now)
    found = captures.by_id(sql, {row.capture for row in rows})
    yield f"# {present.as_markdown(topic.name)}\n"
    if topic.summary and all_open:
        yield f"{present.as_markdown(topic.summary)}\n"
    for row in rows:
        capture = found[row.capture]
        voice = "" if row.origin == "source" else present.voice(row.origin, capture.note)
        if (told_at := capture.told_at(row)) is not None:
            voice = f"{iso_day(told_at)}, {voice}"
        said = present.speaking(row.speaker) + present.unremarked(row.text)
        if not voice:
            said = present.unvoiced(said)
        yield f"- {voice}{present.as_markdown(said)} {present.citation(capture.label)}"
    yield "\n## Sources\n"
    cited = {capture.label_number: capture for capture in found.values()}
    for _, capture in sorted(cited.items()):
        yield f"- {present.citation(capture.label)} {present.as_markdown(capture.source)}"


def _write(path: Path, lines: list[str]) -> None:
    path.touch(0o600)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot write {error.filename}: {error.strerror}.") from error
