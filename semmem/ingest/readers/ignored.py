"""What git ignores in a folder."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from pathspec import GitIgnoreSpec

from semmem.errors import InputError

# A repository's own config can name programs. Listing files could start two kinds: a file system
# monitor, and the transport that fetches what a partial clone lacks. These settings outrank it.
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
# Git sets these for its hooks, and they would point it at another repository.
_NOT_INHERITED = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored")
_IGNORED, _NOT_IGNORED = 0, 1  # the exit statuses of check-ignore
_TIMEOUT_SECONDS = 120

IsIgnored = Callable[[Path], bool]


def repository_of(folder: Path) -> Path | None:
    return next(
        (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None
    )


def ignored_in(folder: Path) -> IsIgnored:
    """A test for the paths under `folder`, an absolute path without links.

    If `folder` is itself ignored, it was asked for all the same, and only its own rules count.
    """
    top = repository_of(folder) or folder
    if not (git := shutil.which("git")):
        is_ignored = _by_gitignore_files(top)
        is_inside = any(map(is_ignored, (folder, *folder.parents)))
        return _by_gitignore_files(folder) if is_inside else is_ignored
    verdict = _run(git, folder, "check-ignore", "--quiet", ".").returncode
    if verdict == _NOT_IGNORED or (verdict == _IGNORED and folder == top):
        return _listed(git, folder, *_LIST_IGNORED, "--exclude-standard")
    # There is no repository that git will open, so an empty one applies the .gitignore files.
    with TemporaryDirectory() as empty:
        _run(git, Path(empty), "init", "--bare", "--template=")
        place = f"--git-dir={empty}", f"--work-tree={folder if verdict == _IGNORED else top}"
        return _listed(git, folder, *place, *_LIST_IGNORED, "--exclude-per-directory=.gitignore")


def _listed(git: str, folder: Path, *arguments: str) -> IsIgnored:
    done = _run(git, folder, *arguments, "--directory")
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())
        raise InputError(f"git cannot tell what {folder} ignores: {cause}")
    return {folder / os.fsdecode(name) for name in done.stdout.split(b"\0") if name}.__contains__


def _run(git: str, folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    try:
        return subprocess.run(
            [git, *_OPTIONS, "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=inherited | _ENVIRONMENT,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"git cannot tell what {folder} ignores: {error}.") from error


def _by_gitignore_files(top: Path) -> IsIgnored:
    """For a machine without git. The deepest .gitignore that has a matching line decides."""
    rules_in = cache(_rules_in)

    def is_ignored(path: Path) -> bool:
        ending = "/" if path.is_dir() else ""
        for base in (each for each in path.parents if each.is_relative_to(top)):
            verdict = rules_in(base).check_file(path.relative_to(base).as_posix() + ending).include
            if verdict is not None:
                return verdict
        return False

    return is_ignored


def _rules_in(folder: Path) -> GitIgnoreSpec:
    file = folder / ".gitignore"
    try:
        lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
        # To git, a pattern that ends in a backslash matches nothing.
        return GitIgnoreSpec.from_lines(line for line in lines if not line.endswith("\\"))
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}.") from error
