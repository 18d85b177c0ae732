import os
import shutil

import pytest

from semmem import InputError
from semmem.ingest import sync
from tests.support import BAKERY, LIGHTHOUSE, all_facts, holds, texts

pytestmark = pytest.mark.both_record_stores


@pytest.fixture
def folder(tmp_path):
    (place := tmp_path / "notes" / "inner").mkdir(parents=True)
    (place / "varde.txt").write_text(LIGHTHOUSE)
    (place.parent / "bread.txt").write_text(BAKERY)
    return place.parent


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough for their stamps to be trusted."""
    monkeypatch.setattr(sync, "_SETTLING_NANOSECONDS", 0)


def test_new_changed_renamed_and_deleted_files_are_followed(memory, folder, embedder):
    varde, bread = folder / "inner" / "varde.txt", folder / "bread.txt"
    assert set(memory.sync(folder).added) == {str(varde), str(bread)}

    varde.write_text(LIGHTHOUSE.replace("1871", "1872"))
    outcome = memory.sync(folder)
    assert (outcome.changed, outcome.unchanged) == ((str(varde),), 1)
    assert "1872" in memory.search("first lit")[0].text
    assert not any("1871" in text for text in texts(all_facts(memory)))

    embedder.embedded.clear()
    moved = varde.rename(folder / "varde.txt")
    outcome = memory.sync(folder)
    assert (outcome.added, outcome.deleted) == ((str(moved),), (str(varde),))
    assert memory.search("first lit")[0].source == str(moved)
    assert embedder.embedded == []

    bread.unlink()
    assert memory.sync(folder).deleted == (str(bread),)
    assert {fact.source for fact in all_facts(memory)} == {str(moved)}
    closed = memory.search("Rye dough", include_closed=True)[0]
    assert (closed.source, closed.closed_because) == (str(bread), "deleted")

    bread.write_text(BAKERY)
    assert memory.sync(folder).added == (str(bread),)
    assert not memory.search("Rye dough")[0].closed
    assert not memory.doctor().problems


def test_an_unchanged_file_is_not_read_again(memory, folder, settled, monkeypatch):
    memory.sync(folder)
    monkeypatch.setattr(sync, "prepare", None)
    assert memory.sync(folder).unchanged == 2


def test_a_change_that_keeps_the_size_and_the_time_is_seen(memory, folder, settled):
    memory.sync(folder)
    before = (bread := folder / "bread.txt").stat()
    bread.write_text(BAKERY.replace("96", "98"))
    os.utime(bread, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert memory.sync(folder).changed == (str(bread),)


@pytest.mark.parametrize("leaves_its_mount_point", [False, True])
def test_a_missing_folder_closes_nothing(memory, folder, leaves_its_mount_point):
    memory.sync(folder)
    shutil.rmtree(folder)
    if leaves_its_mount_point:
        folder.mkdir()
    with pytest.raises(InputError, match="check the path"):
        memory.sync(folder)
    assert (memory.stats().facts, memory.stats().closed) == (9, 0)


def test_a_file_that_became_unreadable_is_reported_and_stays_open(memory, folder):
    memory.sync(folder)
    (folder / "bread.txt").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(200))
    (failure,) = memory.sync(folder).failed
    assert "bread.txt" in failure
    assert memory.stats().closed == 0


def test_other_folders_and_namespaces_are_left_alone(open_memory, folder):
    mine, other = open_memory(), open_memory(namespace="other")
    sibling = shutil.copytree(folder, f"{folder}-2")
    for memory, place in ((mine, folder), (mine, sibling), (other, folder)):
        memory.sync(place)
    (folder / "bread.txt").unlink()
    assert mine.sync(folder).deleted == (str(folder / "bread.txt"),)
    assert mine.search("Rye dough")[0].source == f"{sibling}/bread.txt"
    assert other.stats().closed == 0


def test_a_file_that_ingest_read_is_closed_once_gone(memory, folder):
    memory.ingest(folder / "bread.txt")
    (folder / "bread.txt").unlink()
    assert memory.sync(folder).deleted == (str(folder / "bread.txt"),)


def test_an_erased_source_stays_out_if_its_file_is_fresh_or_only_touched(memory, folder):
    memory.sync(folder)
    memory.erase(source=folder / "bread.txt")
    memory.erase(fact=memory.search("whale oil", k=1)[0])
    (folder / "bread.txt").touch()
    assert memory.sync(folder).changed == ()
    assert memory.stats().facts == 5


def test_an_erased_source_stays_out_until_its_file_changes(memory, folder, settled):
    memory.sync(folder)
    memory.erase(source=folder / "bread.txt")
    memory.sync(folder)
    assert memory.stats().facts == 6
    (folder / "bread.txt").write_text("Spelt makes a soft crumb.")
    memory.sync(folder)
    assert memory.stats().facts == 7


@pytest.mark.parametrize(
    ("name", "text", "edit"),
    [
        ("a.md", "# Log\n\nZyxquor hid *brandy*. Gulls nest here.\n", "\nTerns came.\n"),
        ("a.csv", "name,boats\nZyxquor,1\nIngrid,2\nOla,4\n", "Terns,3\n"),
        ("a.log", "10:01 INFO Zyxquor1 in\n10:02 INFO Ola2 in\n", "10:03 INFO Terns3 in\n"),
    ],
)
def test_an_erased_fact_stays_out_when_its_file_is_edited(memory, store, folder, name, text, edit):
    (folder / name).write_text(text)
    memory.sync(folder)
    memory.erase(fact=memory.search("Zyxquor", exact=True)[0])
    (folder / name).write_text(text + edit)
    assert memory.sync(folder).warnings == (f"{folder / name}: 1 erased fact(s) stay out",)
    assert memory.search("Terns", exact=True)
    assert not holds(store, "zyxqu")
    assert memory.doctor(repair=False).problems == []
    memory.ingest(folder / name)
    assert memory.search("Zyxquor", exact=True)


def test_what_an_erased_file_said_stays_out_when_more_is_added(memory, store, folder):
    (folder / "a.txt").write_text("Zyxquor hid brandy.")
    memory.sync(folder)
    memory.erase(source=folder / "a.txt")
    (folder / "a.txt").write_text("Zyxquor hid brandy. Terns came.")
    memory.sync(folder)
    assert memory.search("Terns", exact=True)
    assert not holds(store, "zyxqu")


@pytest.mark.parametrize(
    ("name", "text", "renamed", "old", "new"),
    [
        ("a.yaml", "owner: Zyxquor\nport: 80\nhost: sula\n", "a.yaml", "80", "81"),
        ("a.csv", "name,boats\nZyxquor,1\nIngrid,2\nOla,4\n", "a.csv", "boats", "ships"),
        ("a.csv", "name,boats\nZyxquor,1\nIngrid,2\nOla,4\n", "b.csv", "Ola", "Una"),
        ("a.md", "## Crew\n\nOla rows. He hid Zyxquor.\n", "b.md", "rows", "sails"),
        ("a.md", "## Crew\n\nOla rows. He hid Zyxquor.\n", "a.md", "Crew", "Staff"),
    ],
)
def test_an_erased_fact_stays_out_when_it_moves(
    memory, store, folder, name, text, renamed, old, new
):
    (folder / name).write_text(text)
    memory.sync(folder)
    memory.erase(fact=memory.search("Zyxquor", exact=True)[0])
    (folder / name).unlink()
    (folder / renamed).write_text(text.replace(old, new))
    memory.sync(folder)
    assert not holds(store, "zyxqu")


def test_an_erased_file_stays_out_under_another_name(memory, store, folder):
    (folder / "a.txt").write_text("Zyxquor hid brandy.")
    memory.sync(folder)
    memory.erase(source=folder / "a.txt")
    (folder / "a.txt").rename(folder / "b.txt")
    memory.sync(folder)
    assert not holds(store, "zyxqu")


def test_the_erased_words_under_another_heading_are_a_new_fact(memory, folder):
    text = "## Bob\n\nThe test was positive.\n\n## Al\n\nLunch is at noon.\n"
    (folder / "a.md").write_text(text)
    memory.sync(folder)
    memory.erase(fact=memory.search("positive", exact=True)[0])
    (folder / "a.md").write_text(f"{text}\nThe test was positive.\n")
    memory.sync(folder)
    assert [hit.heading for hit in memory.search("positive", exact=True)] == ["Al"]
