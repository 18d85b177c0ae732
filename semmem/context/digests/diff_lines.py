"""Which lines of an output belong to a diff, to which file, and which of them are changes."""

from collections.abc import Sequence

from semmem.text.patterns import lazy

_HUNK = lazy(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_ABOUT_A_FILE = lazy(
    r"(?:index|new|old|deleted|(?:dis)?similarity|rename|copy|Binary|GIT|---|\+\+\+) "
)
# Git writes a name twice, with or without prefixes, and puts an unusual one in quotes.
_SAME_NAMES = (lazy(r'"?(.+?)"? "?\1"?'), lazy(r'"?[^/]+/(.+?)"? "?[^/]+/\1"?'))
_MOVED = lazy(r'(?:rename|copy) to "?(.+?)"?')
_SECOND_NAME = lazy(r'.* "?b/(.+?)"?|.* "?(.+?)"?')
_NAME = lazy(r'(?:---|\+\+\+) "?(?:b/)?([^\t]+?)"?(?:\t.*)?')
# What `diff -r` says of a file that it does not compare by lines.
_NOT_COMPARED = lazy(r"Only in (.+?)/?: (.+)|Binary files .+ and (.+) differ")
_LONGEST_HEADER = 1_000


class DiffLines:
    """Reads the lines that are not blank. A gap in their `numbers` stands for blank ones."""

    def __init__(self, texts: Sequence[str], numbers: Sequence[int]) -> None:
        self._texts, self._numbers = texts, numbers
        # These hold positions: each line's file, the lines that are added or removed, and the
        # lines that open a change which is not told in lines, as in a binary file or by words.
        self.files: dict[int, str] = {}
        self.changed: set[int] = set()
        self.uncounted: set[int] = set()
        at = 0 if any(text.startswith(("diff --git ", "@@")) for text in texts) else len(texts)
        while at < len(texts):
            file, body = self._header(at)
            end = self._hunks(body)
            if file:
                self.files |= dict.fromkeys(range(at, end), file)
            at = max(end, at + 1)

    def _header(self, at: int) -> tuple[str | None, int]:
        """The file whose header starts here, if any, and where that header ends."""
        texts, text = self._texts, self._texts[at][:_LONGEST_HEADER]
        if text.startswith("diff --git "):
            end = at + 1
            while end < len(texts) and _ABOUT_A_FILE.match(texts[end]):
                if texts[end].startswith(("Binary ", "GIT ")):
                    self.uncounted.add(end)
                end += 1
            return _name_by_git(text.removeprefix("diff --git "), texts[at:end]), end
        if text.startswith("--- ") and self._opens(at + 1, "+++ ") and self._opens(at + 2, "@@"):
            names = (_NAME.fullmatch(each[:_LONGEST_HEADER]) for each in (texts[at + 1], text))
            return next(
                (name[1] for name in names if name and name[1] != "/dev/null"), None
            ), at + 2
        if named := _NOT_COMPARED.fullmatch(text):
            self.uncounted.add(at)
            return named[3] or f"{named[1]}/{named[2]}", at + 1
        return None, at

    def _hunks(self, at: int) -> int:
        """Read the hunks that start here. Returns where they end."""
        while self._opens(at, "@@"):
            if sizes := _HUNK.match(self._texts[at]):
                at = self._hunk(at, *map(int, sizes.groups("1")))
                continue
            self.uncounted.add(at)  # a merge's, with a column for each parent
            at += 1
            while self._opens(at, *" +-\\"):
                at += 1
        return at

    def _hunk(self, start: int, old: int, new: int) -> int:
        """Only its sizes say where it ends, since a removed `-- note` looks like a header."""
        at, changed = start + 1, []
        while at < len(self._texts):
            blank = self._numbers[at] - self._numbers[at - 1] - 1
            old, new, mark = old - blank, new - blank, self._texts[at][0]
            if mark != "\\" and (max(old, new) <= 0 or self._opens(at, "@@", "diff ")):
                break
            if mark not in " +-\\":
                self.uncounted.add(start)
                break
            if mark in "+-":
                changed.append(at)
            if mark in " -":
                old -= 1
            if mark in " +":
                new -= 1
            at += 1
        if not changed:
            self.uncounted.add(start)
        self.changed.update(changed)
        return at

    def _opens(self, at: int, *openings: str) -> bool:
        return at < len(self._texts) and self._texts[at].startswith(openings)


def _name_by_git(names: str, header: Sequence[str]) -> str:
    found = (
        *map(_MOVED.fullmatch, header),
        *(pattern.fullmatch(names) for pattern in (*_SAME_NAMES, _SECOND_NAME)),
    )
    return next((match[match.lastindex or 0] for match in found if match), names)
