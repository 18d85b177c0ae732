"""Where a claim says something other than the quote that it restates. The rules are for English."""

from collections.abc import Iterator, Sequence

from semmem.text import lexicon
from semmem.text.wording import Word, Wording


def is_name(claim: Wording, at: int, known_names: set[str]) -> bool:
    """A sentence's first word is a name only if it has more capitals, or is one elsewhere."""
    word = claim.words[at]
    if not word.is_capitalised or not word.root or len(word.text) < 2 or word.text == "No":
        return False
    if at and claim.words[at - 1].text != ":":
        return True
    return word.text in known_names or not word.text[1:].islower()


def names_in(wording: Wording) -> set[str]:
    return {word.text for at, word in enumerate(wording.words) if is_name(wording, at, set())}


def is_said(word: Word, texts: Sequence[Wording]) -> bool:
    """Whether a text has the word, another form of it ("Rican"), or what it abbreviates."""
    acronym = word.text.removesuffix("s")
    stem = word.lower[: max(len(word.lower) - 2, 3)] if len(word.lower) > 3 else None
    return any(
        word.root in text.roots
        or (acronym.isupper() and acronym.lower() in text.initials)
        or any(w.is_capitalised and stem and w.lower.startswith(stem) for w in text.words)
        for text in texts
    )


def stands_for_another(claim: Wording, at: int, quote: Wording) -> bool:
    """Whether the name or number at `at` takes the place of another one in the quote."""
    word = claim.words[at]
    dropped = [
        place
        for place, other in enumerate(quote.words)
        if _kind(other) == _kind(word) and other.root and other.root not in claim.roots
    ]
    if _kind(word) in ("year", "date"):
        return bool(dropped)
    return any(
        (ours := _beside(claim, at, step)) and ours == _beside(quote, place, step)
        for place in dropped
        for step in (-1, 1)
    )


def wrong_units(claim: Wording, quotes: Sequence[Wording]) -> Iterator[str]:
    for number, ours in claim.units.items():
        theirs = {unit for quote in quotes for unit in quote.units.get(number, ())}
        if ours - theirs and theirs - ours:
            yield f"{number} {min(ours - theirs)}"


def reversed_negation(claim: Wording, quotes: Sequence[Wording]) -> str | None:
    """A word that one of them negates and the other states plainly."""
    for negated in _negated(claim):
        verdicts = [_is_affirmed(negated, quote, claim) for quote in quotes]
        if True in verdicts and False not in verdicts:
            return negated[0].text
        if not any(map(_sounds_negative, quotes)):
            return negated[0].text
    dropped = (each for each in _negated(quotes[0]) if _is_affirmed(each, claim, quotes[0]))
    return next((negated[0].text for negated in dropped), None)


def reversed_comparison(claim: Wording, quote: Wording) -> str | None:
    """A word such as "more" for the quote's "less", or the same word with its two sides swapped."""
    ours, theirs = _directions(claim), _directions(quote)
    are_swapped = _are_swapped(claim, quote)
    for at, (scale, sign) in ours.items():
        on_scale = {place: way for place, (other, way) in theirs.items() if other == scale}
        own = [way for other, way in ours.values() if other == scale]
        if are_swapped:
            if own == [sign] == [*on_scale.values()]:
                return claim.words[at].text
            continue
        likeness = {
            place: _likeness(claim, at, quote, place)
            for place, way in on_scale.items()
            if way == sign or own.count(-sign) < [*on_scale.values()].count(-sign)
        }
        nearest = max(likeness, key=lambda p: (likeness[p], on_scale[p] == sign), default=None)
        if nearest is not None and on_scale[nearest] != sign and likeness[nearest]:
            return claim.words[at].text
    return None


def _kind(word: Word) -> str:
    if word.text[0].isdigit():
        return "year" if len(word.text) == 4 and word.text.isdigit() else "number"
    return "date" if word.text in lexicon.DATE_WORDS else "name" if word.is_capitalised else "word"


def _beside(wording: Wording, at: int, step: int) -> str | None:
    """The nearest word on one side that is not part of the same name or number."""
    side = wording.words[at + 1 :] if step > 0 else wording.words[:at][::-1]
    others = (w for w in side if _kind(w) != _kind(wording.words[at]) and w.lower != "the")
    return next((word.root or word.lower for word in others), None)


def _is_negation(wording: Wording, at: int) -> bool:
    following = "".join(word.lower for word in wording.words[at + 1 : at + 2])
    is_idiom = following in ("only", "just", "merely", "least") or following[:1].isdigit()
    is_a_name = at > 0 and wording.words[at].text.istitle()
    is_either_way = at > 0 and wording.words[at - 1].lower == "or"
    is_negative = wording.words[at].lower in lexicon.NEGATIONS
    return is_negative and not (is_idiom or is_a_name or is_either_way)


def _negated(wording: Wording) -> Iterator[list[Word]]:
    """For each negation, the first words that it applies to."""
    for at in range(len(wording.words)):
        if _is_negation(wording, at) and (
            scope := [word for word in wording.clause(at, 1) if word.root][:4]
        ):
            yield scope


def _is_affirmed(negated: list[Word], wording: Wording, origin: Wording) -> bool | None:
    """Whether `wording` has these words with nothing that negates them; `None` if it lacks them."""
    roots = [word.root for word in negated]
    places = [at for at, word in enumerate(wording.words) if word.root in roots]
    if not places:
        return None
    known = {word.lower for word in origin.words}
    if any(word.lower not in known and _may_negate(word, negated) for word in wording.words):
        return False
    if len([*_negated(wording)]) >= len([*_negated(origin)]):
        return False
    # With fewer negations, it may only have left that part out: its main words must be there.
    shared = wording.roots.intersection(roots)
    if roots[0] not in shared and len(shared) < 2 and _sounds_negative(wording):
        return None
    return not any(roots[0] in (word.root for word in scope) for scope in _negated(wording))


def _sounds_negative(wording: Wording) -> bool:
    return any(w.lower in lexicon.NEGATIONS or _may_negate(w, []) for w in wording.words)


def _may_negate(word: Word, negated: list[Word]) -> bool:
    bare = (word.lower.removeprefix(each) for each in lexicon.NEGATING_PREFIXES)
    is_prefixed = any(
        rest != word.lower and rest[:4] == each.lower[:4] for rest in bare for each in negated
    )
    is_un = word.lower.startswith("un") and word.lower.endswith(("ed", "ble", "ly", "own", "ear"))
    return is_prefixed or is_un or word.lower in lexicon.HINTS_OF_NEGATION


def _directions(wording: Wording) -> dict[int, tuple[str, int]]:
    def compares(at: int, word: str) -> bool:
        """Not "under the treaty" or "set up", which have no amount after them."""
        following = wording.words[at + 1 : at + 4]
        return word not in ("under", "over", "up", "down") or any(
            each.root.isdigit() or each.text[0].isdigit() for each in following
        )

    words = ((at, word.lower) for at, word in enumerate(wording.words))
    return {
        at: lexicon.DIRECTIONS[word]
        for at, word in words
        if word in lexicon.DIRECTIONS and compares(at, word)
    }


def _likeness(claim: Wording, at: int, quote: Wording, place: int) -> int:
    """How many of the words around two places are the same, on the same side."""
    same = sum(len({*claim.near(at, step, 3)} & {*quote.near(place, step, 3)}) for step in (-1, 1))
    return same + 2 if claim.near(at, 1, 1) == quote.near(place, 1, 1) else same


def _are_swapped(claim: Wording, quote: Wording) -> bool:
    """Whether what stands before "than" in one stands after it in the other, and the reverse."""
    ours, theirs = _sides(claim), _sides(quote)
    if not ours or not theirs:
        return False
    crossed = min(len(ours[0] & theirs[1]), len(ours[1] & theirs[0]))
    return crossed > len(ours[1] & theirs[1])


def _sides(wording: Wording) -> tuple[set[str], set[str]] | None:
    pivots = [at for at, word in enumerate(wording.words) if word.lower in lexicon.PIVOTS]
    if len(pivots) != 1:
        return None
    before = {word.root for word in wording.words[: pivots[0]]}
    after = {word.root for word in wording.clause(pivots[0], 1)}
    return before - after - {""}, after - before - {""}
