"""Noticing that much of a store is in a language that its embedder does not read."""

import logging
import shlex
import string
import unicodedata
from collections.abc import Sequence

from semmem.models.embedders.protocol import DEFAULT_EMBEDDER, FAST_EMBEDDER
from semmem.store.location import IN_MEMORY
from semmem.store.occurrence import Occurrence
from semmem.store.store import Store
from semmem.store.tables import occurrences, settings, vectors
from semmem.text.patterns import lazy
from semmem.text.terms import STOP_WORDS, UNSPACED

_ENGLISH_ONLY = (DEFAULT_EMBEDDER, FAST_EMBEDDER)
_WARNED = "warned of language"
_SAMPLE = 200
# "Much" is this share of the sample's characters, in at least this many sentences.
_MUCH, _FEWEST_SENTENCES = 0.2, 5
_FEWEST_WORDS = 4
# Longer than a person's name in these scripts.
_UNSPACED_PHRASE = lazy(f"[{UNSPACED}]{{6,}}")
# Longer than nearly any country's or firm's.
_LONGEST_NAME = 15
# No digit or ASCII sign, which would make it an identifier. `\w` would miss Indic vowel signs.
_WORD = lazy(r"[^\W\d_][^\0-@\[-`{-\x7f]+")
_CLOSERS = "\"')]’”“»«"
_AROUND_WORDS = f"{string.punctuation}{_CLOSERS}‘„¿¡…"


def warn_once_of_language(store: Store, namespace: int, new: Sequence[Occurrence]) -> None:
    """`new` are facts just embedded. The store is sampled only if they give cause."""
    if _share_of(_foreign(new), new) < _MUCH:
        return
    with store.database.read() as sql:
        if settings.counter(sql, settings.WHOLE_STORE, _WARNED):
            return
    if advice := language_advice(store):
        with store.database.write(namespace) as sql:
            is_first = settings.add_to_counter(sql, settings.WHOLE_STORE, _WARNED) == 1
        if is_first:
            logging.getLogger("semmem").warning(advice)


def reads_only_english(embedder: str) -> bool:
    return embedder in _ENGLISH_ONLY


def language_advice(store: Store) -> str | None:
    with store.database.read() as sql:
        if not reads_only_english(settings.load(sql).embedder):
            return None
        sample = occurrences.by_id(sql, vectors.sample_ids(sql, _SAMPLE))
    foreign = _foreign(sample)
    if len(foreign) < _FEWEST_SENTENCES or _share_of(foreign, sample) < _MUCH:
        return None
    if store.name == IN_MEMORY:
        remedy = 'pass embedder="multilingual", or --embedder multilingual'
    else:
        remedy = f"run: semmem reindex --embedder multilingual --store {shlex.quote(store.name)}"
    return (
        "Much of this store is not in English, and its embedder is, so searches will miss more. "
        f"Install the 'multilingual' extra and {remedy}"
    )


def is_foreign_sentence(text: str) -> bool:
    """Whether it is plainly a sentence, and not an English one. Lists and labels are neither."""
    end = text.rstrip(_CLOSERS)[-1:]
    has_stop = end not in ",;:" and unicodedata.category(end) == "Po"
    unspaced = 0 if text.isascii() else sum(map(len, _UNSPACED_PHRASE.findall(text)))
    if 3 * unspaced > len(text):
        return has_stop or unspaced > _LONGEST_NAME  # Thai has no full stop
    if not has_stop:
        return False
    bare = [run.strip(_AROUND_WORDS) for run in text.split()]
    # Words with capitals are left out, since names look foreign in any language.
    words = [word for word in bare if word == word.lower() and _WORD.fullmatch(word)]
    english = sum(word in STOP_WORDS for word in words)
    if len(words) < _FEWEST_WORDS or 4 * english > len(words):
        return False
    unknown = sum(not _is_in_english_vocabulary(word) for word in words)
    return 3 * unknown >= len(words) and unknown > 2 * english


def _is_in_english_vocabulary(word: str) -> bool:
    """The default tokenizer has one token for each common English word, and cuts up others."""
    from semmem.models.embedders.minilm import tokens_of

    return word.isascii() and len(tokens_of(word)[1:-1]) == 1


def _foreign(rows: Sequence[Occurrence]) -> list[Occurrence]:
    return [row for row in rows if row.type == "prose" and is_foreign_sentence(row.text)]


def _share_of(some: Sequence[Occurrence], rows: Sequence[Occurrence]) -> float:
    return sum(len(row.text) for row in some) / max(sum(len(row.text) for row in rows), 1)
