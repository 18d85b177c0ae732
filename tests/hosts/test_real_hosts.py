"""The real programs, set up by `semmem install` in a scratch home, against a scripted model.

They are looked for in the environment's hosts/node_modules, or in $SEMMEM_TEST_HOSTS.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.hosts.model import Model

pytestmark = pytest.mark.extras

MODULES = Path(os.environ.get("SEMMEM_TEST_HOSTS") or Path(sys.prefix, "hosts/node_modules"))
# Prints 900 lines, of which a digest shows few. The second time, it fails.
CHECK = """\
#!/bin/sh
seq 900 | sed 's/.*/checked crate & of the harbour cargo/'
if [ -e ran ]; then echo 'error: crate 901 is missing'; exit 3; fi
touch ran
"""


def claude_code(home, url):
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    # It is to wait for the tools, however busy the machine is.
    variables |= {"MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "60000"}
    # This script finds the program even if npm ran no install scripts.
    program = ["node", MODULES / "@anthropic-ai/claude-code/cli-wrapper.cjs"]
    return [*program, "-p", "Go.", "--allowedTools", "Bash,mcp__semmem"], variables


def codex(home, url):
    for path in home.parent.glob("*/.codex/config.toml"):
        # Codex is to wait for the tools, and to start this checkout's server.
        text = path.read_text().replace("env_vars = [", 'env_vars = ["PYTHONPATH", ')
        path.write_text(f"{text}required = true\n")
    settings = {
        "model": "scripted",
        "model_provider": "scripted",
        "model_providers.scripted.name": "scripted",
        "model_providers.scripted.base_url": url,
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "features.plugins": False,
    }
    flags = [
        word for key, value in settings.items() for word in ("-c", f"{key}={json.dumps(value)}")
    ]
    trust = ["--trust", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"]
    return [MODULES / ".bin/codex", "exec", *flags, *trust, "Go."], {}


def copilot_cli(home, url):
    variables = {"OFFLINE": "true", "AUTO_UPDATE": "false", "ALLOW_ALL": "true"}
    variables |= {"PROVIDER_BASE_URL": url, "PROVIDER_TYPE": "anthropic"}
    variables |= {"PROVIDER_API_KEY": "dummy", "MODEL": "claude-sonnet-4.5"}
    return [MODULES / ".bin/copilot", "-p", "Go.", "--allow-all-paths"], {
        f"COPILOT_{k}": v for k, v in variables.items()
    }


def gemini_cli(home, url):
    path = home / ".gemini/settings.json"
    path.parent.mkdir(exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {}
    settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    settings["privacy"] = {"usageStatisticsEnabled": False}
    settings["general"] = {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
    path.write_text(json.dumps(settings))
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}
    variables |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return [MODULES / ".bin/gemini", "-p", "Go.", "--yolo", "-m", "gemini-2.5-flash"], variables


@dataclass
class Program:
    start: Callable
    shell: Callable
    tool_prefix: str

    def tool(self, name, **arguments):
        return self.tool_prefix + name, arguments


PROGRAMS = {
    "claude-code": Program(claude_code, lambda line: ("Bash", {"command": line}), "mcp__semmem__"),
    "codex": Program(codex, lambda line: ("exec_command", {"cmd": line}), "mcp__semmem."),
    "copilot-cli": Program(
        copilot_cli, lambda line: ("bash", {"command": line, "description": "Run"}), "semmem-"
    ),
    "gemini-cli": Program(
        gemini_cli, lambda line: ("run_shell_command", {"command": line}), "mcp_semmem_"
    ),
}


@pytest.fixture
def run(semmem, home, tmp_path):
    """Installs semmem in a host, and has the host make the calls from a repository's subfolder."""

    def run(host, *calls, flags=()):
        if not (MODULES / ".bin" / host.partition("-")[0]).exists():
            pytest.skip(f"{host} is not installed in {MODULES}")
        subprocess.run(["git", "init", "--quiet", tmp_path / "repository"], check=True)
        Path("check").write_text(CHECK)
        Path("check").chmod(0o755)
        assert not semmem("install", host, *flags).status
        kept = ("HOME", "PATH", "PYTHONPATH", "HF_HOME")
        clean = {name: os.environ[name] for name in kept if name in os.environ}
        model = Model(*calls)
        with model.serving() as url:
            words, variables = PROGRAMS[host].start(home, url)
            ran = subprocess.run(
                words,
                env=clean | variables | {"TMPDIR": str(tmp_path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=180,
            )
        assert len(model.results) == len(calls), ran.stdout + ran.stderr
        return model

    return run


@pytest.mark.parametrize(
    ("host", "flags"),
    [
        ("claude-code", []),
        ("codex", ["--project"]),
        ("copilot-cli", ["--project"]),
        ("gemini-cli", []),
    ],
)
def test_the_model_gets_a_digest_and_can_follow_it_up(run, semmem, store, tmp_path, host, flags):
    program = PROGRAMS[host]
    (tmp_path / "other").mkdir()
    with chdir(tmp_path / "other"):
        semmem("run", "--store", store, "--", "echo", "crate 417 of another ship", store=None)

    def named_command(results):
        command = re.search(r"from a shell: (.*)\]", results[0])[1]
        return program.shell(f"{command} --at 'line 650'")

    model = run(
        host,
        program.shell("./check"),
        program.tool("search", query="crate 417 of", exact=True),
        named_command,
        program.shell("./check"),
        flags=flags,
    )
    digest, found, page, failure = model.results
    assert "stored as R2" in digest and len(digest) < 2500
    assert "crate 417 " not in digest and "crate 417 of the harbour" in found
    assert "another ship" not in found
    assert "crate 650 " not in digest and "crate 650 " in page
    assert re.search(r"(?i)code:? 3", failure)
    if host == "claude-code":
        assert " run --store " in json.dumps(model.requests[0])
        assert "this output was cut" in json.dumps(model.requests[-1])
    else:
        assert "crate 901 is missing" in failure and len(failure) < 2500
    with chdir(tmp_path / "repository"):
        latest = semmem("recall", "crate 1 of", "--exact").out
    assert re.search(r"^\[R2\] .* \(earlier\)$", latest, re.MULTILINE), latest
