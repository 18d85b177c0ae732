"""What a report calls files. It is passed on, so it never shows where on the disk they are."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from semmem.present import Source
from semmem.records import Context, Hit

_PATH = re.compile(r"[/\\]|[A-Za-z]:[/\\]|file:/")


def without_folders(source: str) -> str:
    """A file's own name. Any other source keeps its whole name."""
    if not _PATH.match(source):
        return source
    return re.split(r"[/\\]", source.rstrip("/\\"))[-1] or source


def without_home(message: str) -> str:
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home() fails for an account with none
    return re.sub(rf"(?<![\w/]){re.escape(home)}(?=[/\\])", "~", message)


class FileNames:
    def __init__(self, relative: Mapping[str, str]) -> None:
        """`relative` maps each file's source to its path within the folder that was read."""
        self._relative = relative

    def of(self, source: str) -> str:
        return self._relative.get(source) or without_folders(source)

    def in_context(self, context: Context) -> Context:
        """The context with these names in its hits and label lines. It is not counted again."""
        labels = {old: new for hit in context.hits for old, new in self._label_lines(hit).items()}
        return replace(
            context,
            text="\n".join(labels.get(line, line) for line in context.text.split("\n")),
            hits=[replace(hit, source=self.of(hit.source)) for hit in context.hits],
        )

    def _label_lines(self, hit: Hit) -> dict[str, str]:
        """Each line that may head the hit's source, and the same line with its name here."""
        name = self.of(hit.source)
        if name == hit.source:
            return {}
        days = (hit.date.date().isoformat() if hit.date else None, None)
        depths = range(len(re.split(r"[/\\]", hit.source)) + 1)
        return {
            str(Source.of(hit.label, hit.source, title, day, folders)): str(
                Source.of(hit.label, f"/{name}", title, day, name.count("/"))
            )
            for title, day, folders in product((hit.title, None), days, depths)
        }
