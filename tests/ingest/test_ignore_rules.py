"""A folder is read without what git ignores, and cannot make git run anything."""

import shutil
import subprocess
from contextlib import suppress

import pytest

from semmem import InputError
from semmem.ingest.readers.folders import files_in

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def filled(*names):
    return dict.fromkeys(names, "Some text.")


def listed(folder):
    return sorted(file.relative_to(folder).as_posix() for file in files_in(folder))


@pytest.fixture
def repository(tmp_path):
    git(tmp_path, "init", "repository")
    return tmp_path / "repository"


def test_a_tracked_file_is_read_in_an_ignored_folder(repository):
    write(repository, {".gitignore": "dist/"} | filled("dist/notes.md", "dist/made.js"))
    git(repository, "add", "--force", "dist/notes.md")
    assert listed(repository) == ["dist/notes.md"]


def test_the_repositorys_private_rules_count_in_its_subfolders_too(repository):
    write(repository, {".git/info/exclude": "diary.*"} | filled("docs/diary.md", "docs/plan.md"))
    assert listed(repository) == ["docs/plan.md"]
    assert listed(repository / "docs") == ["plan.md"]


@pytest.mark.parametrize("is_repository", [True, False])
@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("data/**\n!data/keep.md", ["data/keep.md", "top.md"]),
        ("*.log\n!data", ["data/keep.md", "top.md"]),
        ("data/\n!data/keep.md", ["top.md"]),
        ("*\n!*/\n!*.md", ["data/keep.md", "top.md"]),
        ("data\\\n*.md", ["data/run.log"]),
    ],
)
def test_rules_mean_what_they_do_to_git(tmp_path, is_repository, rules, kept):
    if is_repository:
        git(tmp_path, "init")
    write(tmp_path, {".gitignore": rules} | filled("top.md", "data/keep.md", "data/run.log"))
    assert listed(tmp_path) == kept


def test_a_nested_repository_has_its_own_rules(repository):
    git(repository, "init", "inner")
    write(repository, {".gitignore": "*.log", "inner/.git/info/exclude": "*.md"})
    write(repository, filled("a.log", "a.md", "inner/b.log", "inner/b.md"))
    assert listed(repository) == ["a.md", "inner/b.log"]


@pytest.mark.parametrize("has_git", [True, False])
def test_an_ignored_folder_is_read_when_it_is_named(repository, monkeypatch, has_git):
    write(repository, {".gitignore": "out/\nobj\\\n*.tmp", "out/.gitignore": "*.bak"})
    write(repository, filled("out/a.md", "out/a.bak", "src/b.md", "src/b.tmp"))
    if not has_git:
        monkeypatch.setenv("PATH", "")
    assert listed(repository) == ["src/b.md"]
    assert listed(repository / "src") == ["b.md"]
    assert listed(repository / "out") == ["a.md"]


def test_a_repository_that_git_will_not_open_keeps_its_gitignore_files(repository):
    write(repository, {".git/config": "[broken", ".gitignore": "*.tmp"})
    write(repository, filled("src/b.md", "src/b.tmp"))
    assert listed(repository / "src") == ["b.md"]


def test_a_git_hooks_environment_does_not_mislead(repository, tmp_path, monkeypatch):
    git(tmp_path, "init", "other")
    write(repository, {".git/info/exclude": "a.md"} | filled("a.md", "b.md"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other/.git"))
    assert listed(repository) == ["b.md"]


def monitor(repository, command):
    git(repository, "config", "core.fsmonitor", command)


def lazy_fetch(repository, command):
    """Git fetches a .gitignore that a partial clone has neither checked out nor stored."""
    blob = git(repository, "rev-parse", ":.gitignore")
    git(repository, "update-index", "--skip-worktree", ".gitignore")
    (repository / ".gitignore").unlink()
    (repository / ".git/objects" / blob[:2] / blob[2:]).unlink()
    git(repository, "config", "remote.origin.url", str(repository))
    git(repository, "config", "remote.origin.promisor", "true")
    git(repository, "config", "remote.origin.uploadpack", command)
    git(repository, "config", "protocol.file.allow", "always")


@pytest.mark.parametrize("configure", [monitor, lazy_fetch])
def test_a_folder_cannot_make_git_run_a_program(repository, tmp_path, monkeypatch, configure):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    write(repository, {".gitignore": "*.tmp"} | filled("a.md"))
    git(repository, "add", ".gitignore")
    trace = tmp_path / "ran"
    configure(repository, f"touch '{trace}'; false")
    with suppress(InputError):  # some versions of git stop at an object that they may not fetch
        assert listed(repository) == ["a.md"]
    assert not trace.exists()
    unguarded = ["git", "-C", repository, "ls-files", "--others", "--exclude-standard"]
    subprocess.run(unguarded, check=False, capture_output=True)
    assert trace.exists()
