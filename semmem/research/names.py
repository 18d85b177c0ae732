"""What a report calls files. It is passed on, so it never shows where on the disk they are."""

import os
import re

_PATH = re.compile(r"[/\\]|[A-Za-z]:[/\\]|file:/")


def without_folders(source: str) -> str:
    """A file's own name. Any other source keeps its whole name."""
    if not _PATH.match(source):
        return source
    return re.split(r"[/\\]", source.rstrip("/\\"))[-1] or source


def without_home(message: str) -> str:
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home() fails for an account with none
    return re.sub(rf"(?<![\w/]){re.escape(home)}(?=[/\\])", "~", message)
