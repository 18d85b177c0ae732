"""`install` and `uninstall` edit the files that people have, and leave the rest as it was."""

import json
import os
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semmem.cli import install
from semmem.integrations.hosts import commands, json_text
from semmem.integrations.hosts.table import HOSTS

pytestmark = pytest.mark.usefixtures("with_mcp")

FILES = {
    "claude-code": (
        [".claude.json", ".claude/settings.json"],
        [".claude/settings.local.json", ".mcp.json"],
    ),
    "claude-desktop": ([".config/Claude/claude_desktop_config.json"], None),
    "codex": ([".codex/config.toml", ".codex/hooks.json"],) * 2,
    "copilot-cli": (
        [".copilot/hooks/semmem.json", ".copilot/mcp-config.json"],
        [".github/hooks/semmem.json", ".github/mcp.json"],
    ),
    "cursor": ([".cursor/hooks.json", ".cursor/mcp.json"],) * 2,
    "gemini-cli": ([".gemini/settings.json"],) * 2,
    "vscode": ([".config/Code/User/mcp.json"], [".vscode/mcp.json"]),
}
GEMINI = """\
// My settings
{
\t"theme": "http://dark", /* "hooks": {}, */
\t"mcpServers": {
\t\t"git": { "command": "uvx", "args": ["mcp-server-git",], } // for work, mostly
\t},
\t"hooks": {
\t\t"AfterTool": [
\t\t\t{"matcher": "write_file", "hooks": [{"type": "command", "command": "lint it's"}]},
\t\t\t// {"matcher": "old"}
\t\t],
\t},
\t"größe": 1.50
}
"""
CODEX = '''\
# Mine
notes = """
[mcp_servers.semmem]
"""

[mcp_servers.git]  # for work
args = [
  "mcp-server-git",
]

# About the screen
[tui]
theme = 'dark'
'''


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.parametrize("host", HOSTS)
def test_a_host_is_installed_once_and_uninstalled_without_a_trace(semmem, home, host, in_project):
    flags = ["--project"] if in_project else []
    folder = home.with_name("repository") if in_project else home
    before = contents(folder)
    if (names := FILES[host][in_project]) is None:
        assert "no settings for a project" in semmem("install", host, *flags).err
        return
    planned = semmem("install", host, "--dry-run", *flags).out
    assert contents(folder) == before and not home.with_name("state").exists()

    printed = semmem("install", host, *flags).out
    installed = contents(folder)
    assert sorted(name for name, content in installed.items() if content) == names
    assert all(str(folder / name) in printed for name in names)
    assert planned.splitlines()[:-1] == printed.splitlines()[:-1]

    assert "already installed" in semmem("install", host, *flags).out
    assert "  - " in semmem("uninstall", host, "--dry-run", *flags).out
    assert contents(folder) == installed
    semmem("uninstall", host, *flags)
    assert contents(folder) == before
    assert "is not installed" in semmem("uninstall", host, *flags).out


SAVED = {
    "plain": str.encode,
    "for Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("gemini-cli", ".gemini/settings.json", GEMINI),
        ("gemini-cli", ".gemini/settings.json", '{"theme":"dark","hooks":{"AfterTool":[]}}\n'),
        ("cursor", ".cursor/mcp.json", '{\n  "mcpServers": {}\n}\n'),
        ("cursor", ".cursor/mcp.json", "{}\n"),
        ("cursor", ".cursor/hooks.json", '{\n  "version": 1\n}\n'),
        ("codex", ".codex/config.toml", CODEX),
        ("codex", ".codex/config.toml", 'mcp_servers.git.command = "git"\nmodel = "m"\n'),
    ],
    ids=lambda value: value[:12],
)
def test_all_else_in_a_file_stays_as_it_was(semmem, home, host, name, text, saved):
    before = SAVED[saved](text)
    path = write(home / name, before)
    assert not semmem("install", host).status
    installed = path.read_bytes()
    remaining = iter(installed)
    assert b"semmem" in installed and all(byte in remaining for byte in before)
    assert saved != "for Windows" or installed.count(b"\n") == installed.count(b"\r\n")
    semmem("uninstall", host)
    assert path.read_bytes() == before


@pytest.mark.parametrize("text", ["", "// No servers yet\n"])
def test_a_file_with_no_settings_yet_is_filled(semmem, home, text):
    path = write(home / ".config/Code/User/mcp.json", text)
    semmem("install", "vscode")
    assert json_text.load(path.read_text())["servers"]["semmem"]["type"] == "stdio"
    semmem("uninstall", "vscode")
    assert path.read_text() == text + "{}\n"


VALUES = st.recursive(
    st.none() | st.integers(0, 9) | st.text('a"\\/*,]} ', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n  ", " // c,\n", "/* ] */"])


@given(st.dictionaries(st.sampled_from("abc"), VALUES, min_size=1), st.data())
def test_any_member_can_be_added_or_dropped_wherever_the_comments_are(settings, data):
    def gap():
        return data.draw(GAPS)

    pairs = [f'{gap()}"{key}":{json.dumps(value)}{gap()}' for key, value in settings.items()]
    text = f"{{{','.join(pairs)}{data.draw(st.sampled_from(['', ',']))}{gap()}}}"
    added = json_text.put(text, ("new",), [1])
    assert json_text.load(added) == settings | {"new": [1]}
    assert json_text.drop(added, ("new",)) == text
    for key in settings:
        dropped = json_text.drop(text, (key,))
        assert json_text.load(dropped) == {k: v for k, v in settings.items() if k != key}
        assert dropped.count("// c") == text.count("// c")


def test_a_comma_on_the_line_after_a_comment_does_not_comment_out_the_rest():
    assert json_text.drop('{"a": 1 // one\n, "b": 2}', ("b",)) == '{"a": 1 // one\n }'


def test_a_link_stays_a_link_and_a_mode_stays(semmem, home):
    real = write(home / "dotfiles/gemini.json", GEMINI)
    real.chmod(0o640)
    (home / ".gemini").mkdir()
    (link := home / ".gemini/settings.json").symlink_to(real)
    semmem("install", "gemini-cli")
    assert link.is_symlink() and "semmem" in real.read_text()
    assert (real.stat().st_mode & 0o777, [*real.parent.iterdir()]) == (0o640, [real])


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", '{"hooks": {', "is not JSON"),
        ("claude-code", ".claude/settings.json", "{,}", "is not JSON"),
        ("claude-code", ".claude/settings.json", "{}".encode("utf-16"), "UTF-8"),
        ("claude-code", ".claude/settings.json", "[]", "needs an object at its top"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"SessionStart": {}}}', "needs a list"),
        ("claude-code", ".claude.json", '{"mcpServers": {"semmem": {"url": "u"}}}', "does not run"),
        ("claude-code", ".claude", "A file", "Cannot use"),
        ("codex", ".codex/config.toml", "model = ", "is not TOML"),
        ("codex", ".codex/config.toml", "mcp_servers = { a = {} }", "by hand"),
    ],
)
def test_a_file_that_is_not_understood_stops_every_change(semmem, home, host, name, content, cause):
    path = write(home / name, content)
    before = contents(home)
    result = semmem("install", host)
    assert (result.status, contents(home)) == (1, before)
    assert cause in result.err and str(path) in result.err


def test_a_full_disk_leaves_every_file_as_it_was(semmem, home, monkeypatch):
    write(home / ".claude.json", "{}")
    write(home / ".claude/settings.json", "{}")
    before, outcomes = contents(home), [OSError(28, "No space left on device"), None]

    def fsync(_):
        if error := outcomes.pop():
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space left" in semmem("install", "claude-code").err
    assert contents(home) == before


def test_a_pasted_hook_is_brought_up_to_date_and_its_neighbour_stays(semmem, home, store):
    mine = {"type": "command", "command": "notify && semmem hook"}
    pasted = {"type": "command", "command": "/old/bin/semmem hook --store /old", "timeout": 9}
    settings = {"hooks": {"PostToolUse": [{"matcher": "Bash", "hooks": [pasted, mine]}]}}
    path = write(home / ".claude/settings.json", json.dumps(settings))
    assert "/old/bin/semmem" in semmem("install", "claude-code", "--exempt", "git_*").out
    (group,) = json.loads(path.read_text())["hooks"]["PostToolUse"]
    words = ["hook", "--exempt", "git_*", "--store", str(store)]
    assert shlex.split(group["hooks"][0]["command"])[-5:] == words
    assert (group["hooks"][0]["timeout"], group["hooks"][1]) == (9, mine)
    semmem("uninstall", "claude-code")
    assert json.loads(path.read_text()) == {"hooks": {"PostToolUse": [group | {"hooks": [mine]}]}}


def test_what_was_added_since_survives_another_install_and_uninstall(semmem, home, tmp_path):
    semmem("install", "codex")
    path, later = home / ".codex/config.toml", "\n# About the screen\n[tui]\ntheme = 'dark'\n"
    path.write_text(f'{path.read_text()}\n[mcp_servers.semmem.env]\nKEY = "hush"\n{later}')
    printed = semmem("install", "codex", store=tmp_path / 'ä "b"').out
    server = tomllib.loads(path.read_text())["mcp_servers"]["semmem"]
    assert (server["args"][-1], server["env"]) == (str(tmp_path / 'ä "b"'), {"KEY": "hush"})
    assert "hush" not in printed + semmem("uninstall", "codex").out
    assert path.read_text() == later


@pytest.mark.parametrize(
    ("host", "variable", "names"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", [".claude.json", "settings.json"]),
        ("codex", "CODEX_HOME", ["config.toml", "hooks.json"]),
        ("copilot-cli", "COPILOT_HOME", ["hooks", "mcp-config.json"]),
        ("gemini-cli", "GEMINI_CLI_HOME", [".gemini"]),
        ("vscode", "XDG_CONFIG_HOME", ["Code"]),
    ],
)
def test_a_hosts_variable_moves_its_files(semmem, home, monkeypatch, host, variable, names):
    monkeypatch.setenv(variable, str(folder := home.with_name("elsewhere")))
    semmem("install", host)
    assert (sorted(each.name for each in folder.iterdir()), contents(home)) == (names, {})


def test_macos_keeps_an_apps_settings_in_its_library(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    path = HOSTS["claude-desktop"].servers.path(None)
    assert path == home / "Library/Application Support/Claude/claude_desktop_config.json"


def test_windows_gets_commands_that_its_shells_can_run(semmem, home, monkeypatch):
    program = r"C:\Users\Ann O'Neil\semmem.exe"
    monkeypatch.setattr(commands, "is_windows", lambda: True)
    monkeypatch.setattr(commands, "program", lambda: [program])

    def handler(host):
        changes = semmem("install", host, "--json").json["changes"]
        assert semmem("install", host, "--json").json["changes"] == []
        entry = next(each["after"] for each in changes if each["setting"].startswith("hooks"))
        return entry.get("hooks", [entry])[0]

    line = r"& 'C:\Users\Ann O''Neil\semmem.exe' hook --store "
    assert handler("codex")["command"].startswith(line)
    assert handler("copilot-cli")["powershell"].startswith(line)
    claude = handler("claude-code")
    assert (claude["command"], claude["args"][0]) == (program, "hook")
    packaged = Path(os.environ["XDG_DATA_HOME"], "Packages/Claude_x/LocalCache/Roaming/Claude")
    packaged.mkdir(parents=True)
    assert HOSTS["claude-desktop"].servers.path(None).parent == packaged


def test_what_could_not_work_or_would_leak_is_refused(semmem, home, monkeypatch):
    assert "password" in semmem("install", "codex", store="postgresql://me:hush@db/memory").err
    assert "in memory" in semmem("install", "codex", store=":memory:").err
    assert "budget" in semmem("install", "codex", "--budget", "3").err
    assert "is no file" in semmem("install", "codex", "--wrap", "nowhere.json").err
    assert "not a folder" in semmem("install", "codex", "--root", "nowhere").err
    monkeypatch.chdir(home)
    assert "no project" in semmem("install", "codex", "--project").err
    monkeypatch.setattr(install, "find_spec", lambda _: None)
    assert "'mcp' extra" in semmem("install", "codex").err
    assert contents(home) == {}


@pytest.mark.parametrize("host", HOSTS)
def test_settings_prints_what_install_writes(semmem, home, host):
    printed = semmem("settings", host, "--json").json
    assert contents(home) == {}
    changes = semmem("install", host, "--json").json["changes"]
    written = [Path(name).read_text() for name in dict.fromkeys(each["file"] for each in changes)]
    assert [*printed.values()] == [json.loads(text) if text[0] == "{" else text for text in written]
