import shutil
import signal
import subprocess
import sys
import threading

import pytest

from tests.support import BAKERY, LIGHTHOUSE

pytestmark = pytest.mark.extras


def test_watching_follows_changes_and_outlasts_a_missing_folder(store, tmp_path, open_memory):
    (folder := tmp_path / "notes").mkdir()
    (folder / "bread.txt").write_text(BAKERY)
    command = [sys.executable, "-m", "semmem", "sync", folder, "--watch", "--store", store]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as watcher:
        (watchdog := threading.Timer(120, watcher.kill)).start()
        try:
            assert watcher.stdout.readline() == "Files: 1 added.\n"
            (tmp_path / "varde.txt").write_text(LIGHTHOUSE)
            (tmp_path / "varde.txt").rename(folder / "varde.txt")
            assert watcher.stdout.readline() == "Files: 1 added, 1 unchanged.\n"

            away = folder.rename(tmp_path / "away")
            assert "Trying again" in watcher.stdout.readline()
            assert open_memory().stats().closed == 0

            (away / "bread.txt").unlink()
            shutil.copytree(away, tmp_path / "back").rename(folder)
            report = next(line for line in watcher.stdout if "Trying again" not in line)
            assert report == "Files: 0 added, 1 deleted, 1 unchanged.\n"
        finally:
            watcher.send_signal(signal.SIGINT)
            watcher.wait()
            watchdog.cancel()
    assert watcher.returncode == 0
