"""Finding keys, tokens, passwords and card numbers in text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from semmem.text.terms import STOP_WORDS

Span = tuple[int, int]


def _as_matched(match: re.Match[str]) -> Span | None:
    return match.span("secret" if match.groupdict().get("secret") else 0)


@dataclass(frozen=True)
class Rule:
    kind: str
    pattern: str | re.Pattern[str]
    # Returns the secret's span within a match, or `None` for a false positive.
    judge: Callable[[re.Match[str]], Span | None] = _as_matched
    # Prefilter: the pattern is compiled and run only if the lowercased text contains one of these.
    hints: tuple[str, ...] = ("",)

    def spans(self, text: str, lowered: str) -> Iterator[Span]:
        if any(map(lowered.__contains__, self.hints)):
            yield from filter(None, map(self.judge, re.finditer(self.pattern, text)))


_KEY_PREFIXES = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "gsk_", "xai-", "pplx-", "tvly-", "hf_"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "pypi-", "dop_v1_"),
    *("xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "AIza", "ya29.", "SG."),
    "hooks.slack.com/services/",
)
_PASSWORD_NAMES = (
    *("password", "passwd", "passphrase", "passcode", "pwd", "passwort", "kennwort"),
    *("mot de passe", "contraseña", "pin code", "pin number"),
)
_DESCRIPTIONS = frozenset(
    """any bad bcrypt best blank bool bytes characters common complex correct critical crucial
    different easy empty enough essential expired false fine forgotten free good great hard hidden
    important incorrect insecure int invalid key known long lost mandatory necessary new nil no
    none not null ok okay old optional out over pass password private public random reset right safe
    same secret secure sent set short shown simple stolen str string strong text true type undefined
    unique unknown unsafe up valid weak wrong yes never always still only often falsch""".split()  # noqa: SIM905
)
_DESCRIPTIVE_ENDING = re.compile(r"(?:ed|ly|ble|ive|ful|less|ing|ous|ant|ent)$")
_NOT_A_VALUE = re.compile(
    r"[<{\[(]|\$[{(A-Z_]+\W*$|%[s(]|[*•x.█]+$|https?://|your[_ -]|[\w.]+[(\[]|\d+-[a-z]+$"
    r"|(?:os|self|process|config|settings|args|request|env)\.|\D*passw(?:or)?d\D*$",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[\"'”’]?[ \t]*(?:[.,;!)}&\r\n]|\\[nr]|$|and\b|but\b)")
_SOMEONES = re.compile(r"(?:\b(?:my|our|his|her|their|the|wi-?fi|mein|das|mon|mi)|'s)\b", re.I)
_PAGING = re.compile(r"(?:page|next|continuation|cursor|pagination|sync|csrf)[_ -]?$", re.I)
_CARD_ISSUER = re.compile(r"4|5[1-5]|2[2-7]|3[04-8]|6[0245]")


def _random(match: re.Match[str]) -> Span | None:
    """The secret's span, unless it is plain words, a pagination token or a placeholder."""
    value = match["secret"]
    is_words = re.fullmatch(r"(?:[A-Z]?[a-z]{1,15}(?:[-_./]|$))++|[A-Z_]+", value)
    is_paging = _PAGING.search(match.string[max(match.start() - 16, 0) : match.start()])
    return None if is_words or is_paging or _NOT_A_VALUE.match(value) else match.span("secret")


def _with_a_digit(match: re.Match[str]) -> Span | None:
    return _random(match) if re.search(r"\d", match["secret"]) else None


def _in_url(match: re.Match[str]) -> Span | None:
    is_example = match["secret"].casefold() == "password" or _NOT_A_VALUE.match(match["secret"])
    return None if is_example else match.span("secret")


def _password(match: re.Match[str]) -> Span | None:
    if match["quoted"]:
        is_example = _NOT_A_VALUE.match(match["quoted"]) or match["quoted"].endswith((": ", ":"))
        return None if is_example else match.span("quoted")
    value = match["bare"].rstrip(".,;:)}?")
    start, end = match.start("bare"), match.start("bare") + len(value)
    if len(value) < 4 or _NOT_A_VALUE.match(value):
        return None
    # In code, an unquoted name that is assigned to an attribute is a variable.
    if value.isidentifier() and match.string.endswith(("self.", "this."), 0, match.start()):
        return None
    if not match["verb"] and not match["sign"]:
        return (start, end) if re.match(r"(?=.*[a-z]{3})(?=.*\d)[^-]{6}", value) else None
    if re.search(r"\d|\w[@#$%^&*+!]+\w|[@#$%^&*+]|[a-z][A-Z]|\w[-_]\w+[-_]\w", value):
        return start, end
    return _plain_password(match, start)


def _plain_password(match: re.Match[str], start: int) -> Span | None:
    """Accept plain words as a password only if they end a clause and are not a description."""
    text = match.string
    if match["verb"] and not _SOMEONES.search(text[max(match.start() - 30, 0) : match.start()]):
        return None
    phrase = re.match(r"[\w-]+(?: (?!and\b|but\b)[\w-]+){0,5}", text[start : start + 200])
    if not phrase or not _CLAUSE_END.match(text, start + phrase.end()):
        return None
    words = phrase[0].casefold().split()
    describes = any(word in STOP_WORDS or _DESCRIPTIVE_ENDING.search(word) for word in words)
    # Skip the first word of a long phrase, as in "correct horse battery staple".
    if describes or _DESCRIPTIONS.intersection(words[len(words) > 3 :]):
        return None
    return start, start + phrase.end()


def _card(match: re.Match[str]) -> Span | None:
    digits = re.sub(r"\D", "", match[0])
    luhn = sum(sum(divmod(int(digit) << at % 2, 10)) for at, digit in enumerate(reversed(digits)))
    return match.span() if luhn % 10 == 0 and _CARD_ISSUER.match(digits) else None


_SIGN = r"""(?:\\?["'])?\**[ \t]*(?:=>|[:=])\**[ \t]*"""
_BREAK = r"(?:\s|\\[nr])*+"
RULES = (
    Rule(
        "private key",
        (
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
            rf"(?:{_BREAK}(?:[A-Za-z0-9+/=]{{16,}}+|[\w-]{{4,20}}: [\w,.-]++))++"
            rf"(?:(?:{_BREAK}[A-Za-z0-9+/=]++){{0,2}}{_BREAK}-----END [A-Z ]{{0,40}}-----)?"
        ),
        hints=("private key",),
    ),
    Rule(
        "API key",
        (
            rf"(?:(?<![\w-])|(?<=\\n))(?P<secret>(?:{'|'.join(map(re.escape, _KEY_PREFIXES))})"
            r"[A-Za-z0-9_-]{9,}+(?:[./][A-Za-z0-9_-]{9,}+){0,2})(?<=[\w./-]{20})"
        ),
        _random,
        tuple(prefix.lower() for prefix in _KEY_PREFIXES),
    ),
    Rule("API key", r"\bA[KS]IA[0-9A-Z]{16}\b", hints=("akia", "asia")),
    Rule("token", r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+", hints=("eyj",)),
    Rule(
        "token",
        r"(?i:\bbearer|authorization\W{1,4}basic) +(?P<secret>[\w.~+/-]{15,}[\w=]=*)",
        _random,
        ("bearer", "authorization"),
    ),
    *(
        Rule(
            kind,
            (
                rf"""(?i:{name})(?:{_SIGN}| is:? )(?:\\?["'`])?"""
                r"(?P<secret>[\w.+/~%=-]{11,}[\w=])"
            ),
            _with_a_digit,
            hints,
        )
        for kind, name, hints in (
            ("API key", r"(?:api|access|secret|private|license|account)[_ -]?key", ("key",)),
            (
                "token",
                r"token|secret|[?&](?:x-amz-)?sig(?:nature)?",
                ("token", "secret", "?sig", "&sig", "-sig"),
            ),
        )
    ),
    Rule(
        "password",
        r"://[^\s/:@]{0,100}:(?P<secret>[^\s/]{1,200})@[\w.-]",
        _in_url,
        ("@",),
    ),
    Rule(
        "password",
        (
            rf"(?i)(?:{'|'.join(_PASSWORD_NAMES)}|\bpin(?= is \d|: ?\d))(?![a-z])"
            r"(?: (?:for|to|of|on|at)(?: [\w'’@.-]{1,40}){1,4}?(?= is | was |:))?"
            rf"(?:(?P<sign>{_SIGN})|(?P<verb>\s(?:is|was|ist|lautet|est|es|to)(?: now)?:?\s)| )"
            r"""(?=(?:\\?["'“‘`](?P<quoted>[^"'“”‘’`\n]{3,200}?)\\?["'”’`]"""
            r"""|(?P<bare>[^\s"\\]{1,200})))"""
        ),
        _password,
        (*_PASSWORD_NAMES, "pin is ", "pin:"),
    ),
    Rule(
        "card number",
        (
            r"[2-6](?<![\w/].)(?<!\d[.,-].)\d{3}"
            r"(?:([ -]?)\d{4}\1\d{4}\1\d{4}|(?<=3\d{3})([ -]?)\d{6}\2\d{4,5})(?![\w/]|[.,-]\d)"
        ),
        _card,
    ),
)
