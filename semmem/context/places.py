"""Reading by reference: the files and URLs that a model may have stored without seeing them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from semmem import checks, present
from semmem.errors import ConfigurationError, InputError
from semmem.ingest.pipeline import Details
from semmem.ingest.readers.folders import files_in
from semmem.ingest.session import Session
from semmem.ingest.write import Written
from semmem.present import Notice, Say
from semmem.store.location import RECORDS_FILE


@dataclass(frozen=True)
class Places:
    roots: tuple[Path, ...]
    fetcher: Callable[[str], bytes] | None

    @classmethod
    def of(
        cls, roots: Sequence[str | os.PathLike[str]], fetcher: Callable[[str], bytes] | None
    ) -> Places | None:
        """`None` if nothing may be read."""
        if not isinstance(roots, list | tuple) or not (fetcher is None or callable(fetcher)):
            raise ConfigurationError("roots must be a list of folders, and fetcher a Fetcher.")
        folders = tuple(map(checks.real_path, roots))
        for given, folder in zip(roots, folders, strict=True):
            if not str(given) or not os.path.isdir(folder):  # noqa: PTH112 - never raises
                raise ConfigurationError(f"The root {str(given)!r} is not a folder.")
        return cls(folders, fetcher) if folders or fetcher else None

    def in_words(self) -> str:
        folders = present.one_line(checks.storable(", ".join(map(str, self.roots))))
        kinds = ("a URL" if self.fetcher else "", f"a path under {folders}" if self.roots else "")
        return " or ".join(filter(None, kinds))

    def ingest(self, session: Session, location: str) -> tuple[Notice, str]:
        """Store what is at `location`. Returns the reply for the model, and what was not read."""
        location = checks.text(location, "location")
        is_url = re.match(r"[A-Za-z][\w+.-]+://", location)
        if is_url and self.fetcher:
            written = session.store(self.fetcher(location), Details(location, from_tool=True))
        elif is_url or not self.roots:
            raise InputError(f"That may not be read; give {self.in_words()}.")
        elif os.path.isdir(path := self._allowed(self.roots[0] / checks.path(location))):  # noqa: PTH112
            return self._ingest_folder(session, path)
        else:
            written = self._store_file(session, path)
        receipt = session.finish(written)
        stored = Say.STORED_FACTS(receipt.stored, len(receipt.sources))
        if len(written.captures) == 1:
            stored = Say.STORED_UNDER(receipt.stored, written.captures[0].label)
        return stored, "; ".join(receipt.warnings)

    def _ingest_folder(self, session: Session, folder: Path) -> tuple[Notice, str]:
        """Embedding is left to the background: a large folder would outlast the host's timeout."""
        files, facts, failures, warnings = files_in(folder), 0, [], list[str]()
        for file in files:
            try:
                written = self._store_file(session, self._allowed(file))
                facts += written.stored
                warnings += written.warnings
                session.wrote()
            except InputError as error:
                failures.append(str(error))
        if len(failures) == len(files):
            raise InputError(f"None of the {len(files)} file(s) could be read. {failures[0]}")
        # The count comes first, since the reasons may be cut short.
        counted = [f"{len(failures)} file(s)."] if failures else []
        unread = " ".join([*counted, *failures, *warnings])
        return Say.STORED_FACTS(facts, len(files) - len(failures)), unread

    def _store_file(self, session: Session, path: Path) -> Written:
        # Reading a pipe or a device could block for ever.
        if checks.names_a_file(str(path)) and not path.is_file():
            raise InputError(f"{path} is not an ordinary file.")
        return session.store(path, Details(from_tool=True))

    def _allowed(self, path: Path) -> Path:
        """`path` with its links resolved. A refusal does not tell whether the file exists."""
        real = checks.real_path(path)
        if not any(map(real.is_relative_to, self.roots)):
            raise InputError(f"{path} may not be read; give {self.in_words()}.")
        # A store's generated pages hold the facts of all its namespaces, and its token opens them.
        if any(
            part.name in ("generated", ".token")
            and checks.names_a_file(str(part.parent / RECORDS_FILE))
            for part in (real, *real.parents)
        ):
            raise InputError(f"{path} is part of a store; use search instead.")
        return real
