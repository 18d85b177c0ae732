"""What a `Researcher` reads: folders, files, URLs and search functions."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from semmem import checks
from semmem.errors import InputError, needs_extra
from semmem.ingest.readers.folders import files_in

Search: TypeAlias = Callable[[str], object]
Source: TypeAlias = str | os.PathLike[str] | Search


@dataclass(frozen=True)
class Sources:
    # Each file or URL, and what a report calls it.
    documents: dict[Path | str, str]
    searches: list[Search]

    @classmethod
    def of(cls, sources: Source | Sequence[Source]) -> Sources:
        listed = sources if isinstance(sources, list | tuple) else [sources]
        searches = [source for source in listed if callable(source)]
        places = (source for source in listed if not callable(source))
        return cls(dict(named for place in places for named in _documents(place)), searches)


class WebSearch:
    """Keyless web search through `ddgs`. Of its `results`, a run also reads the first `pages`."""

    def __init__(self, *, results: int = 8, pages: int = 3) -> None:
        with needs_extra("web", "Web search"):
            import ddgs
        self._client = ddgs.DDGS()
        self._results = results
        self.pages = pages

    def __call__(self, query: str) -> list[dict[str, str]]:
        from ddgs.exceptions import DDGSException

        statuses = self._watch_statuses()
        try:
            found = self._client.text(query, max_results=self._results)
        except DDGSException as error:
            if "No results" not in str(error):
                raise
            if statuses != {200}:
                raise DDGSException(
                    f"The search engines answered {sorted(statuses)}; this may be a rate limit."
                ) from error
            return []
        return [{"url": r["href"], "title": r["title"], "snippet": r["body"]} for r in found]

    def _watch_statuses(self) -> set[int]:
        """Collect the engines' HTTP statuses: ddgs reports a refusal as "No results"."""
        statuses: set[int] = set()

        def watch(client: Any) -> None:
            def request(*args: Any, **kwargs: Any) -> Any:
                response = type(client).request(client, *args, **kwargs)
                statuses.add(response.status_code)
                return response

            client.request = request

        for engine in self._client._get_engines("text", "auto"):  # noqa: SLF001 - no public way
            watch(engine.http_client)
        return statuses


def name_of(search: Search) -> str:
    return str(getattr(search, "__name__", type(search).__name__))


def _documents(place: object) -> Iterator[tuple[Path | str, str]]:
    if isinstance(place, str) and re.match(r"https?://", place, re.IGNORECASE):
        yield place, place
    elif isinstance(place, str | os.PathLike):
        given = checks.path(Path(place))
        folder = given if given.is_dir() else given.parent
        for file in files_in(given):
            yield checks.real_path(file), Path(os.path.relpath(file, folder)).as_posix()
    else:
        raise InputError(f"A source is a path, a URL or a function, not a {type(place).__name__}.")
