"""Breaking a question into parts without a model, by the sources, things and clauses it names."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath

from semmem.records import SourceInfo
from semmem.research.names import without_folders
from semmem.text import questions
from semmem.text.questions import keywords
from semmem.text.things import things_in
from semmem.text.whole_questions import SUMMARIZE

# The label of each stored fact that has a phrase, up to some limit.
Mentions = Callable[[str], list[str]]

MOST_PARTS = 12
# A source is about a thing if it has this share of the facts that name it.
_MOSTLY = 0.7
# A source with fewer facts is a snippet or a stub, so other sources may know more of its subject.
_SUBSTANTIAL = 30


@dataclass
class Part:
    """What one section of a report is to answer."""

    heading: str
    # The first is its question. The evidence for all of them shares the section's budget.
    queries: list[str]
    # The label of the only source to draw on.
    source: str | None = None
    # Evidence counts only if some of it has these keywords.
    about: list[str] = field(default_factory=list)
    is_followed_up: bool = False


def outline(question: str, sources: Sequence[SourceInfo], mentions: Mentions) -> list[Part]:
    groups: list[list[str]] = []
    for clause in dict.fromkeys(questions.clauses(question)):
        joins = groups and questions.refers_back(clause) and not things_in(clause)
        if joins and _by_subject(groups[-1][0], [], sources, mentions):
            groups[-1].append(clause)
        else:
            groups.append([clause])
    parts: list[Part] = []
    for first, *further in groups or [[question]]:
        if by_subject := _by_subject(first, further, sources, mentions):
            parts += by_subject
        elif parts and questions.refers_back(first):
            parts.append(Part(_as_heading(first), [f"{first} {_subject_of(groups[0][0])}"]))
        else:
            name = next((w.strip("?,.") for w in first.split()[1:] if w[0].isupper()), "")
            parts.append(Part(_as_heading(first), [first], about=sorted(keywords(name))))
    return parts if len(parts) > 1 else [Part(question, [question])]


def name_of(source: SourceInfo) -> str:
    return source.title or without_folders(source.name)


def _by_subject(
    clause: str, further: list[str], sources: Sequence[SourceInfo], mentions: Mentions
) -> list[Part]:
    """A part for each source or thing that `clause` asks about, if there are several."""
    things = things_in(clause)
    if len(things) == 2 and not questions.compares(clause) and mentions(" and ".join(things)):
        return []  # one name, such as Romeo and Juliet
    homes = _homes(clause, things, sources, mentions)
    if sum(map(bool, homes.values())) < 2:
        if questions.is_about_all_sources(clause) and 1 < len(sources) <= MOST_PARTS:
            aspects = [*filter(keywords, map(questions.aspect, (clause, *further)))]
            return [_of_source(source, aspects) for source in sources]
        homes = dict.fromkeys(things)
    asked = (questions.without(clause, homes), *further)
    aspects = [*filter(keywords, map(questions.aspect, asked))]
    return [
        _of_source(home, aspects) if home else _of_thing(thing, aspects)
        for thing, home in sorted(homes.items(), key=lambda each: clause.find(each[0]))
    ]


def _homes(
    clause: str, things: list[str], sources: Sequence[SourceInfo], mentions: Mentions
) -> dict[str, SourceInfo | None]:
    """Each thing that `clause` names, and the source that it stands for, if there is one."""
    substantial = {each.label: each for each in sources if each.facts >= _SUBSTANTIAL}
    homes: dict[str, SourceInfo | None] = dict(_named_sources(clause, [*substantial.values()]))
    named = {term for words in homes for term in keywords(words)}
    for thing in map(questions.bare_name, things):
        if keywords(thing).isdisjoint(named) and _is_a_name(thing):
            labels = mentions(thing)
            likeliest = (each for each in substantial if labels.count(each) > _MOSTLY * len(labels))
            homes[thing] = substantial.get(next(likeliest, ""))
    shared = Counter(homes.values())
    return {thing: home if shared[home] == 1 else None for thing, home in homes.items()}


def _of_thing(thing: str, aspects: list[str]) -> Part:
    queries = [f"{thing}: {aspect}" for aspect in aspects] or [thing]
    name = questions.bare_name(thing) if _is_a_name(thing) else ""
    return Part(thing, queries, about=sorted(keywords(name)))


def _is_a_name(thing: str) -> bool:
    return not thing.islower() or "_" in thing


def _of_source(source: SourceInfo, aspects: list[str]) -> Part:
    listed = [item for aspect in aspects for item in questions.items(aspect)]
    queries = listed if len(listed) > len(aspects) else aspects
    return Part(name_of(source), queries or [SUMMARIZE], source.label)


def _named_sources(clause: str, sources: Sequence[SourceInfo]) -> list[tuple[str, SourceInfo]]:
    """For each item of a list, its words that name a source's title or file, and that source."""
    titles = {
        s: f"{s.title or ''} {PurePath(s.name).stem} {PurePath(s.name).name}" for s in sources
    }
    held = {source: keywords(title) for source, title in titles.items()}
    counts = Counter(term for own in held.values() for term in own)
    found = []
    for item in questions.items(clause):
        runs = []
        for source, title in titles.items():
            unique = {term for term in held[source] & keywords(item) if counts[term] == 1}
            for words in _runs_from(item, title) if unique else ():
                own = unique & keywords(words)
                runs.append((len(own) + bool(own and not words.islower()), words, source))
        found += sorted((run for run in runs if run[0]), key=lambda run: -run[0])[:1]
    # A lone word in lower case, such as "datasets", names a source only between two that do.
    sure = [at for at, run in enumerate(found) if run[0] > 1]
    return [run[1:] for run in found[sure[0] : sure[-1] + 1]] if sure else []


def _runs_from(item: str, title: str) -> Iterator[str]:
    """Each run of an item's words that could be taken from `title`, or from its acronyms."""
    known, plain = keywords(title), title.casefold().split()

    def belongs(word: str) -> bool:
        own = keywords(word)
        return own <= known or word.isupper() if own else word.casefold() in plain

    for is_in_title, run in groupby(item.replace('"', "").split(), belongs):
        words = [*run]
        if is_in_title and (content := [at for at, word in enumerate(words) if keywords(word)]):
            yield " ".join(words[content[0] : content[-1] + 1]).rstrip(".")


def _subject_of(clause: str) -> str:
    """What a later clause's "it" may stand for: the first name and its noun, or all keywords."""
    words = clause.rstrip("?").split()
    first = next((at for at, word in enumerate(words) if at and word[0].isupper()), None)
    return " ".join(filter(keywords, words if first is None else words[first : first + 2]))


def _as_heading(clause: str) -> str:
    asks = clause.split()[0].casefold().startswith(("wh", "how")) and clause[-1].isalnum()
    return clause[0].upper() + clause[1:] + ("?" if asks else "")
