"""The file of servers that the gateway wraps."""

import json

import pytest

from semmem import ConfigurationError
from semmem.servers.gateway.config import Entry, read_servers

pytestmark = pytest.mark.extras


@pytest.fixture
def read(tmp_path):
    def entries(servers, **beside):
        (file := tmp_path / ".vscode" / "mcp.json").parent.mkdir(exist_ok=True)
        file.write_text(json.dumps({"servers": servers, **beside}))
        return read_servers(str(file))

    return entries


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_a_file_as_hosts_write_it(tmp_path, monkeypatch, encoding, key):
    monkeypatch.setenv("KEY", "sesame")
    servers = {
        "tür": {"command": "npx", "args": ["-y", 8080], "env": {"A": "${env:KEY}", "B": True}},
        "far": {"serverUrl": "https://a.example/${NO:-mcp}", "headers": {"X": "Bearer ${KEY}"}},
        "off": {"command": "${UNSET}", "disabled": True},
    }
    written = json.dumps({"theme": "dark", key: servers}, ensure_ascii=False, indent=1)
    (file := tmp_path / "mcp.json").write_text(written, encoding, newline="\r\n")
    assert read_servers(str(file)) == [
        Entry(name="tür", command="npx", args=["-y", "8080"], env={"A": "sesame", "B": "true"}),
        Entry(name="far", url="https://a.example/mcp", headers={"X": "Bearer sesame"}),
    ]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('{"mcpServers": {\n// git\n}}', "no comments.*line 2"),
        ("[]", 'no "mcpServers"'),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, written, cause):
    (file := tmp_path / "mcp.json").write_text(written)
    with pytest.raises(ConfigurationError, match=cause):
        read_servers(str(file))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("npx", "must be an object"),
        ({}, "needs a command or a url"),
        ({"command": "x", "args": "y"}, "a list as args"),
        ({"url": "ws://b"}, "starts with http"),
        ({"command": "${input:key}"}, "uses ${input:key}"),
        ({"url": "https://b.example", "headers": {"X": "${NO_SUCH_KEY}"}}, "uses ${NO_SUCH_KEY}"),
        ({"command": "x", "envFile": "absent.env"}, "absent.env cannot be read"),
        ({"command": "x", "cwd": "a\0b"}, "no path can"),
        ({"command": "x", "disabled": "yes"}, "true or false"),
        ({"command": "x", "excludeTools": "drop"}, "a list of names as excludeTools"),
        ({"command": "x", "tools": {"exclude": ["drop"]}}, "a list of names as tools"),
        ({"command": "x", "sandboxEnabled": True}, "cannot obey its key 'sandboxEnabled'"),
        ({"command": "x", "resources": False}, "cannot obey its key 'resources'"),
    ],
)
def test_an_entry_that_cannot_be_followed_fails_alone(read, caplog, given, cause):
    good = {"command": "y", "description": "Tides", "autoApprove": [], "sandboxEnabled": False}
    assert read({"bad": given, "good": good}) == [Entry(name="good", command="y")]
    assert ("'bad'" in caplog.text, cause in caplog.text) == (True, True)


@pytest.mark.parametrize(
    ("given", "beside", "offered"),
    [
        ({"excludeTools": ["drop"]}, {}, ["get_row", "get_key"]),
        ({"disabledTools": ["get_*"]}, {}, ["drop"]),
        ({"includeTools": ["get_*"], "excludeTools": ["get_key"]}, {}, ["get_row"]),
        ({"allowedTools": []}, {}, []),
        ({"tools": ["*"], "enabled_tools": ["drop"]}, {}, ["drop"]),
        ({}, {"tools": {"exclude": ["db__drop"]}}, ["get_row", "get_key"]),
        ({}, {"permissions": {"deny": ["mcp__db__get_key", "Bash"]}}, ["get_row", "drop"]),
        ({}, {"permissions": {"deny": ["mcp__db"]}}, []),
    ],
)
def test_lists_of_tools_are_obeyed(read, given, beside, offered):
    (entry,) = read({"db": {"command": "x", **given}}, **beside)
    assert [*filter(entry.allows, ("get_row", "get_key", "drop"))] == offered


@pytest.mark.parametrize(
    "beside",
    [{"mcp": {"allowed": ["a"]}}, {"mcp": {"excluded": ["b"]}}, {"disabledMcpServers": ["b"]}],
)
def test_lists_of_servers_are_obeyed(read, beside):
    servers = {"a": {"command": "x"}, "b": {"command": "y"}}
    assert [entry.name for entry in read(servers, **beside)] == ["a"]


@pytest.mark.parametrize("place", [".env", "${workspaceFolder}/.env"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_env_file_is_read_and_env_wins(read, tmp_path, place, encoding):
    written = 'READ_ONLY=1\n# the key\nexport KEY="a ${b} ü"\nPORT=80\n'
    (tmp_path / ".env").write_text(written, encoding, newline="\r\n")
    (entry,) = read({"db": {"command": "x", "envFile": place, "env": {"PORT": 81, "NO": None}}})
    assert entry.env == {"READ_ONLY": "1", "KEY": "a ${b} ü", "PORT": "81"}
