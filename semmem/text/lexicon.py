"""The English words whose exchange changes what a sentence claims: units, negations, opposites."""

from semmem.text.times import MONTHS

# Each unit's spellings, the usual one first.
_UNITS = """
km kilometre kilometer; metre meter m; cm centimetre centimeter; mm millimetre millimeter; nm
nanometre nanometer; mile mi; foot feet ft; inch inches; yard yd; acre; hectare ha; kg kilogram
kilo; gram g; mg milligram; tonne ton; pound lb gbp £; ounce oz; litre liter l; ml millilitre
milliliter; gallon; century centuries; decade; year yr; month; week; day; hour h hr; minute min;
second sec s; ms millisecond; µs μs microsecond; percent % per-cent pct; point pt pp percentage;
dollar $ usd; euro € eur; yen ¥; cent; thousand k; million mn; billion bn; trillion; bit; byte; kb
kib kilobyte; mb mib megabyte; gb gib gigabyte; tb tib terabyte; hz hertz; khz; mhz; ghz; watt w;
kw kilowatt; mw megawatt; gw gigawatt; kwh; mwh; volt v; kv; celsius c; fahrenheit f; mph; km/h
kph; knot"""
UNITS = {
    spelling + plural: group.split()[0]
    for group in _UNITS.split(";")
    for spelling in group.split()
    for plural in (("", "s") if len(spelling) > 1 else ("",))
}

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DATE_WORDS = {
    spelling: name for name in (*MONTHS, *_DAYS) for spelling in (name, name[:3], name[:4])
}

NEGATIONS = frozenset(["not", "no", "never", "cannot", "neither", "nor", "none", "nothing"])
# Words that can stand for a negation in a paraphrase, as "lacks" does for "has no".
HINTS_OF_NEGATION = frozenset(
    """without lack lacks lacked lacking fail fails failed failing failure absent absence nobody
    rather instead except excluding exclude excludes excluded omit omits omitted refuse refused
    deny denied decline declined prevent prevents prevented avoid avoids avoided hardly barely
    scarcely rarely seldom little few only yet until unless stop stopped ceased free zero missing
    miss misses ignore ignores ignored beyond outside short under unlike regardless irrespective
    differ differs different barred ruled left leaves lose lost non nil""".split()  # noqa: SIM905
)
NEGATING_PREFIXES = ("un", "in", "im", "ir", "il", "non", "dis")

# Each scale's words for more, and for less.
_SCALES = {
    "amount": (
        """more most mainly mostly higher highest greater greatest larger largest bigger biggest
        above over
        increase increases increased increasing rise rises rose risen rising grew grow grows
        growth grown up gain gains gained climbed raised exceed exceeds exceeded exceeding maximum
        longer longest taller tallest wider heavier deeper stronger strongest faster fastest
        quicker better best outperform outperforms outperformed beat beats surpass surpasses
        surpassed improve improves improved improvement superior""",
        """less least fewer fewest lesser lower lowest smaller smallest below under decrease
        decreases decreased decreasing fall falls fell fallen falling drop drops dropped decline
        declines declined down shrank reduce reduces reduced reduction lowered minimum shorter
        shortest narrower lighter shallower weaker weakest slower slowest worse worst underperform
        underperforms underperformed trails trailed worsen worsens worsened inferior""",
    ),
    "time": (
        "after afterwards later following subsequently subsequent follows followed",
        "before beforehand earlier prior previously previous precedes preceded preceding",
    ),
    "age": ("older oldest elder eldest", "younger youngest newer newest"),
}
DIRECTIONS = {
    word: (scale, sign)
    for scale, sides in _SCALES.items()
    for sign, side in zip((1, -1), sides, strict=True)
    for word in side.split()
}
# Words that stand between the two things that are compared.
PIVOTS = frozenset(
    """than outperform outperforms outperformed underperform underperforms underperformed
    exceeds exceeded beats surpasses surpassed trails trailed""".split()  # noqa: SIM905
)

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
OTHER_NUMBERS = {word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)} | {
    **dict.fromkeys(("one", "single", "once"), "1"),
    **dict.fromkeys(("both", "pair", "twice", "double"), "2"),
    "zero": "0",
    "dozen": "12",
    "half": "50",
    "hundred": "100",
}
