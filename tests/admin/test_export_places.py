"""A copy goes to what its path leads to."""

import os
from concurrent.futures import ThreadPoolExecutor


def test_a_link_stays_a_link(memory, tmp_path):
    memory.remember("The reef has a bell.")
    (tmp_path / "drive").mkdir()
    (file := tmp_path / "latest.jsonl").symlink_to("monday.jsonl")
    (folder := tmp_path / "copy").symlink_to("drive")
    memory.export(file)
    memory.backup(folder)
    assert "The reef has a bell." in (tmp_path / "monday.jsonl").read_text()
    assert (tmp_path / "drive/records.sqlite").exists()


def test_an_export_goes_down_a_pipe(memory):
    memory.remember("The reef has a bell.")
    reading, writing = os.pipe()
    with os.fdopen(reading) as pipe, ThreadPoolExecutor() as threads:
        received = threads.submit(pipe.read)
        with os.fdopen(writing, "w"):
            rows = memory.export(f"/dev/fd/{writing}")
        assert len(received.result().splitlines()) > rows > 0
