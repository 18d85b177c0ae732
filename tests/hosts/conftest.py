import pytest

from semmem.cli import install


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, with the current folder deep in a repository beside it."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for folder in ("home", "repository/.git", "repository/src"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repository/src")
    return tmp_path / "home"


@pytest.fixture
def with_mcp(monkeypatch):
    """Writing settings does not need the extra, which `install` asks for."""
    monkeypatch.setattr(install, "find_spec", lambda name: name)
