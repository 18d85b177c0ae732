"""`semmem run`, around real commands."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from semmem import limits

COUNTS = "i=0; while [ $i -lt 400 ]; do echo out $i; echo err $i >/dev/stderr; i=$((i+1)); done"
COUNTED = "".join(f"out {n}\nerr {n}\n" for n in range(400))
# It outlasts the first signal, so that it would show a second.
HEARS = """
import pathlib, signal, sys, time
heard = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: heard.append(number))
pathlib.Path(sys.argv[1]).touch()
while not heard:
    time.sleep(0.01)
time.sleep(0.6)
print("heard", *heard)
"""


@pytest.fixture
def run(semmem, store):
    def with_store(*command, flags=(), store=store):
        return semmem("run", "--store", store, *flags, "--", *command, store=None)

    return with_store


def started(store, *command, **options):
    words = [sys.executable, "-m", "semmem", "run", "--store", store, *command]
    return subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True, **options)


def wait_for(mark):
    deadline = time.monotonic() + 60
    while not mark.exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def test_both_streams_are_stored_in_order_and_the_status_is_told(run, memory):
    result = run("sh", "-c", f"{COUNTS}; exit 3", flags=("--budget", 100))
    assert result.status == 3
    assert "exit status 3" in result.out and "stored as R1" in result.out
    assert memory.count_tokens(result.out.strip()) <= 100
    assert memory.read("R1", raw=True).text == COUNTED


@pytest.mark.parametrize(
    ("command", "status", "printed"),
    [
        (["true"], 0, ""),
        (["false"], 1, "[semmem: exit status 1]\n"),
        (["echo", "$HOME; * --json"], 0, "$HOME; * --json\n"),
        (["printf", r"10%%\r\033[32mdone\033[0m\n"], 0, "done\n"),
        (["sh", "-c", "echo so far; kill -9 $$"], 137, "so far\n[semmem: killed by signal 9]\n"),
        (["no-such-program"], 127, ""),
        ([__file__], 126, ""),
    ],
)
def test_it_ends_as_the_command_did(run, command, status, printed):
    result = run(*command)
    assert (result.status, result.out) == (status, printed)


def test_json_holds_the_digest_and_the_status(run):
    assert json.loads(run("echo", "hi", flags=["--json"]).out) == {"digest": "hi\n", "status": 0}


def test_output_that_cannot_be_stored_is_printed_whole(run, tmp_path, monkeypatch):
    (file := tmp_path / "file").write_text("Not a store.")
    results = [run("sh", "-c", f"{COUNTS}; exit 3", store=file)]
    monkeypatch.setattr(limits, "SOURCE_BYTES", 100)
    results.append(run("sh", "-c", f"{COUNTS}; exit 3"))
    for result in results:
        assert (result.status, result.out) == (3, COUNTED)
        assert "not stored" in result.err


def test_input_reaches_the_command_and_binary_output_comes_back(store):
    data = bytes(range(256)) * 20
    process = started(store, "cat", stdin=subprocess.PIPE)
    assert (process.communicate(data)[0], process.returncode) == (data, 0)


def test_a_process_left_behind_does_not_hold_up_the_digest(run):
    left = int(run("sh", "-c", "sleep 600 & echo $!").out)
    os.kill(left, signal.SIGKILL)  # raises if the run had waited for it to end


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(store, tmp_path, send):
    process = started(store, sys.executable, "-c", HEARS, tmp_path / "ready")
    wait_for(tmp_path / "ready")
    send(process.pid, signal.SIGINT)
    assert (process.communicate()[0], process.returncode) == (b"heard 2\n", 0)


def test_what_a_stopped_command_had_printed_is_kept(store, tmp_path, open_memory):
    script = f'{COUNTS}; touch "$0"; exec sleep 600'
    process = started(store, "sh", "-c", script, tmp_path / "ready")
    wait_for(tmp_path / "ready")
    process.terminate()
    assert b"killed by signal 15" in process.communicate()[0]
    assert process.returncode == 143
    assert open_memory().read("R1", raw=True).text == COUNTED
