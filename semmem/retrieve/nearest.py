"""Vector search: the ids nearest to a query, among those that its request allows."""

from semmem.models.embedders.protocol import Vectors
from semmem.retrieve.candidates import Request, without_copies
from semmem.runtime.scope import Scope
from semmem.store.ids import capture_of
from semmem.store.tables import occurrences, vectors
from semmem.store.tables.settings import Settings

# How many times more to fetch, at each try, when some will be dropped as hidden.
_PAST_HIDDEN = (2, 16)


def nearest_to(
    scope: Scope, stored: Settings, request: Request
) -> tuple[Vectors | None, list[int] | None]:
    """The query's vector and its nearest ids. The ids are `None` if the index is unavailable."""
    if not stored.dimensions or (request.captures == [] and not request.earlier):
        return None, []
    vector = scope.embedding.query(request.query, scope.meter)
    vectors.check_dimensions(stored, len(vector))
    answered: list[bool] = []

    def find(count: int) -> list[int]:
        ids = index_search(scope, stored, request, vector, count)
        answered.append(ids is not None)
        return ids or []

    def facts_of(ids: list[int]) -> dict[int, int]:
        with scope.read() as sql:
            return occurrences.facts_of(sql, ids)

    ids = without_copies(find, facts_of, request.depth)
    return vector, ids if all(answered) else None


def index_search(
    scope: Scope, stored: Settings, request: Request, vector: Vectors, count: int
) -> list[int] | None:
    if request.captures == []:
        return []
    spare = 0 if stored.quantization == "none" else vectors.SPARE_CANDIDATES
    ids = _proposed(scope, stored, request, vector, count + spare)
    if not ids or not spare:
        return ids
    with scope.read() as sql:
        return vectors.nearest_of(sql, ids, vector, count)


def _proposed(
    scope: Scope, stored: Settings, request: Request, vector: Vectors, count: int
) -> list[int] | None:
    index, partitions = scope.store.index(stored), request.partitions(scope.namespace.id)
    if request.captures is not None or not request.hidden:
        return index.search(vector, count, partitions, request.captures)
    # An engine is slow with a long list of captures, so that comes last.
    for times in _PAST_HIDDEN:
        found = index.search(vector, times * count, partitions, None)
        if found is None:
            return None
        allowed = [id_ for id_ in found if request.allows(capture_of(id_))]
        if len(allowed) >= count:
            return allowed[:count]
    with scope.read() as sql:
        listed = request.listed(sql, scope.namespace)
    return index.search(vector, count, partitions, listed)
