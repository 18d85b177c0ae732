"""`doctor` starts what a host would start."""

import json
import sys

import pytest

from semmem.integrations.hosts import commands, trial
from semmem.integrations.hosts.table import HOSTS

pytestmark = pytest.mark.extras


def edit(path, change):
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))


def problem(semmem):
    result = semmem("doctor", "--json")
    (verdict,) = result.json["hosts"]
    assert result.status == bool(verdict["problem"])
    return verdict["problem"]


@pytest.fixture
def unstarted(monkeypatch):
    """For the checks that read the settings alone."""
    started = []
    for name in ("_try_hook", "_try_server"):
        monkeypatch.setattr(trial, name, lambda *given, **_: started.append(given))
    return started


def test_a_sound_installation_works_and_the_store_stays_empty(semmem, home, store):
    semmem("install", "claude-code", "--project", "--budget", "9000")
    result = semmem("doctor")
    assert f"Claude Code in {home.with_name('repository')}: semmem works." in result.out
    assert (result.status, store.exists()) == (0, False)


@pytest.mark.parametrize("host", [name for name, host in HOSTS.items() if host.hooks])
def test_the_hook_knows_the_sample_of_each_host(piped, host):
    event = trial._EVENTS[host] | {"hook_event_name": next(iter(HOSTS[host].hooks.events))}
    assert "stored as R1" in piped(event, "hook").out


@pytest.mark.parametrize(
    ("host", "cause"), [("cursor", "hook gave no digest"), ("vscode", "server cannot be run")]
)
def test_a_program_that_has_moved_is_reported(semmem, home, monkeypatch, host, cause):
    monkeypatch.setattr(commands, "program", lambda: [str(home / "gone/semmem")])
    semmem("install", host)
    assert cause in (found := problem(semmem)) and "gone/semmem" in found


def test_a_server_that_ends_is_reported_in_its_own_words(semmem, home, monkeypatch):
    monkeypatch.setattr(
        commands, "program", lambda: [sys.executable, "-c", "exit('No!')", "semmem"]
    )
    semmem("install", "vscode")
    assert problem(semmem) == "Its server did not answer as it should. No!"


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (".claude.json", lambda s: s["mcpServers"].clear(), "no server"),
        (
            ".claude.json",
            lambda s: s["mcpServers"]["semmem"]["args"].extend(["--store", "/b"]),
            "different stores",
        ),
        (
            ".claude/settings.json",
            lambda s: s["hooks"].pop("PostToolUseFailure"),
            "no PostToolUseFailure",
        ),
        (".claude/settings.json", lambda s: s.update(disableAllHooks=True), "all hooks off"),
    ],
)
def test_half_an_installation_is_reported(semmem, home, unstarted, name, change, cause):
    semmem("install", "claude-code")
    assert problem(semmem) is None
    edit(home / name, change)
    assert cause in problem(semmem)


def test_codex_must_trust_the_hook(semmem, home, unstarted):
    semmem("install", "codex")
    assert "/hooks" in problem(semmem)
    with (home / ".codex/config.toml").open("a") as file:
        file.write(f'[hooks.state."{home}/.codex/hooks.json:post_tool_use:0:0"]\n')
        file.write('trusted_hash = "sha256:1"\n')
    assert problem(semmem) is None


def test_nothing_is_run_that_came_with_a_repository(semmem, home, unstarted):
    semmem("install", "cursor", "--project")
    path = home.with_name("repository") / ".cursor/mcp.json"
    edit(path, lambda settings: settings["mcpServers"]["semmem"].update(env={"PYTHONPATH": "."}))
    assert "none was tried" in problem(semmem) and unstarted == []


def test_other_stores_and_other_hosts_are_left_out(semmem, home, memory, tmp_path, unstarted):
    semmem("install", "cursor", store=tmp_path / "store 2")
    (home / ".claude.json").write_text("{")
    assert semmem("doctor").out == "The store is sound.\n"
    assert "Cursor: semmem works." in semmem("doctor", store=None).out
