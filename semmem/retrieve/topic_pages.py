"""A topic as cited text, a page at a time. Its offsets count facts."""

from bisect import bisect_left
from collections.abc import Callable

from semmem.errors import BudgetError, InputError
from semmem.records import Page
from semmem.retrieve.render import Passage, render
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, topics
from semmem.store.tables.topics import Topic
from semmem.text import markup


def topic_page(
    sql: Sql, topic: Topic, offset: int, budget: int | None, size: Callable[[Page], int], now: int
) -> Page:
    name = topics.PREFIX + topic.slug
    rows = topics.members(sql, topic, now).rows
    if offset > len(rows):
        raise InputError(f"offset {offset} is past the end of {name}, which is {len(rows)}.")
    found = captures.by_id(sql, {row.capture for row in rows})
    rest = [Passage(row, found[row.capture]) for row in rows[offset:]]

    def page(count: int) -> Page:
        text = render(rest[:count]) or markup.notice("none of these facts holds any longer")
        end = offset + count if count < len(rest) else None
        return Page(text, offset, end, name, "", topic.name, "source")

    if budget is None or size(page(len(rest))) <= budget:
        return page(len(rest))
    count = bisect_left(range(1, len(rest)), True, key=lambda n: size(page(n)) > budget)
    if not count:
        raise BudgetError(f"A budget of {budget} is too small for the next fact of {name}.")
    return page(count)
