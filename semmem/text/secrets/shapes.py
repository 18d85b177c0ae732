"""Secrets that their own shape gives away: key blocks, providers' keys, URLs and card numbers."""

import re
from collections.abc import Iterator
from itertools import chain, zip_longest

from semmem.text.patterns import lazy
from semmem.text.secrets.lowered import Lowered, occurrences
from semmem.text.secrets.values import JUDGED, Look, Secret, is_secret, is_words

_KEY_PREFIXES = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "gsk_", "xai-", "pplx-", "tvly-", "hf_"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "npm_", "pypi-"),
    *("xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "AIza", "ya29.", "GOCSPX-", "SG."),
    *("dop_v1_", "shpat_", "shpss_", "sq0atp-", "sq0csp-", "hvs.", "dckr_pat_", "lin_api_", "sbp_"),
    *("glsa_", "ATATT", "PMAK-", "AGE-SECRET-KEY-", "hooks.slack.com/services/"),
)
_DOTTED_PREFIXES = [prefix for prefix in _KEY_PREFIXES if "." in prefix]
_WORD_BYTES = re.sub(rb"[\w-]", b"w", bytes(range(256)))
_LONG_WORD = re.compile(b"w" * 16 + b"w*")
_KEY = lazy(r"(?<![\w-])[\w.-]{4,30}?(?:\.com/services/)?[\w-]{9,}+(?:[./][\w-]{9,}+){0,2}", re.A)
_PASSWORD_HASH = r"(?:2[aby]|[156y]|apr1|argon2i?d?)\$[\w./$=,+]{20,}"
_IN_URL = r"""[^\s/:@"']{0,100}:(?P<secret>[^\s/"]{1,200}|(?!\d+/)[^\s@"]{1,100})@[\w\[$%{]"""
_AT_A_WORD = r"(?<![\w-])"
# The text at which to try each pattern, the kind of secret, and how the secret must look.
_SHAPES = [
    (stems, lazy(pattern), kind, look)
    for stems, pattern, kind, look in (
        (("akia", "asia"), r"\b(?P<secret>A[KS]IA[0-9A-Z]{16})\b", "API key", Look.ANY),
        (
            ("eyj",),
            rf"{_AT_A_WORD}(?P<secret>eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*+)",
            "token",
            Look.ANY,
        ),
        (("bearer ",), r"\b\w+ +(?P<secret>[\w.~+/|:-]{11,}[\w=]=*)", "token", Look.MIXED),
        (
            ("authorization",),
            r"\w{13}[^\w\n]{1,8}[A-Za-z-]{3,12} (?P<secret>[\w.~+/:-]{8,}=*)(?![\w=])",
            "token",
            Look.MIXED,
        ),
        (
            ("?sig", "&sig", "-signature=", "?key=", "&key="),
            r".(?i:sig|signature|key)=(?P<secret>[\w%+/=-]{12,8000})",
            "token",
            Look.LONG,
        ),
        (("/api/webhooks/",), r"\D{14}\d+/(?P<secret>[\w-]{20,})", "token", Look.LONG),
        (("://",), f"://{_IN_URL}", "password", Look.ANY),
        (("://",), r"://(?P<secret>[\w-]{20,200})@\w", "token", Look.RANDOM),
        (("$",), rf"(?P<secret>\${_PASSWORD_HASH})", "password", Look.MIXED),
        (("pin is ", "pin:"), r"\b\w+(?: is |: ?)(?P<secret>\d{4,12})\b", "password", Look.ANY),
    )
]
_COOKIES = lazy(r"""(?i:cookie)\\?["']?: ?\\?["']?(?P<pairs>[^\n"']{1,4000})""")
_SESSION = lazy(r"(?i:sess|sid)[\w.-]{0,20}=(?P<secret>[^\s;\\]+)")
_MARKER = lazy(r"-{4,5} ?(?P<side>BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,6}-{4,5}")
_BASE64 = lazy(r"[A-Za-z0-9+/=]{16,}+")
_PUTTY = lazy(r"Private-Lines: \d+")
# Room for a line's prefix, and before the first line of a key for its headers.
_KEY_GAP = 400
# A "?" stands for any character beyond ASCII, which may be a digit too.
_NUMBER_BYTES = re.sub(rb"[\d ?-]", b"0", bytes(range(256)))
_LONG_NUMBER = re.compile(b"0" * 14 + b"0*")
_CARD = lazy(
    r"[2-6](?<![\w/].)(?<!\d[.,-].)\d{3}"
    r"(?:([ -]?)\d{4}\1\d{4}\1\d{4}|(?<=3\d{3})([ -]?)\d{6}\2\d{4,5})(?![\w/]|[.,-]\d)"
)
_CARD_ISSUER = lazy(r"4|5[1-5]|2[2-7]|3[04-8]|6[0245]")


def by_shape(text: str, lowered: Lowered) -> Iterator[Secret]:
    yield from _key_blocks(text)
    yield from _providers_keys(text)
    for stems, pattern, kind, look in _SHAPES:
        end = 0
        for at in lowered.places(*stems):
            if at >= end and (match := pattern.match(text, at)):
                end = match.end()
                if is_secret(match["secret"], look):
                    yield Secret(*match.span("secret"), kind)
    for cookies in _COOKIES.finditer(text) if lowered.places("cookie") else ():
        for match in _SESSION.finditer(text, *cookies.span("pairs")):
            if is_secret(match["secret"], Look.LONG):
                yield Secret(*match.span("secret"), "token")
    yield from _cards(text)


def _providers_keys(text: str) -> Iterator[Secret]:
    # One pass for long words is several times faster than one for each prefix.
    shape = text.encode("ascii", "replace").translate(_WORD_BYTES)
    long_words = (word.start() for word in _LONG_WORD.finditer(shape))
    for at in chain(long_words, occurrences(text, _DOTTED_PREFIXES)):
        key = text.startswith(_KEY_PREFIXES, at) and _KEY.match(text, at)
        if key and len(key[0]) >= 20 and is_secret(key[0], Look.MIXED):
            without_versions = re.sub(r"(?<!\d)\d{1,4}(?![^\W_])", "", key[0][4:JUDGED])
            if not is_words(without_versions.replace("_", "-")):
                yield Secret(*key.span(), "API key")


def _key_blocks(text: str) -> Iterator[Secret]:
    """Runs of base64 beside a key's first or last line, whatever prefix each line has."""
    done = 0
    markers = [*_MARKER.finditer(text)] if "PRIVATE KEY" in text else []
    for marker, following in zip_longest(markers, markers[1:]):
        if marker.start() < done:
            continue
        if marker["side"] == "END":  # the output starts inside the key
            start = marker.start() - _body_length(
                text[max(done, marker.start() - 8_000) : marker.start()][::-1]
            )
            done = marker.end()
            if start < marker.start():
                yield Secret(start, done, "private key")
            continue
        limit = following.start() if following else len(text)
        done = marker.end() + _body_length(text[marker.end() : limit])
        if done > marker.end():
            if following and following["side"] == "END" and _is_near(text[done:limit], 4):
                done = following.end()
            yield Secret(marker.start(), done, "private key")
    for putty in _PUTTY.finditer(text):
        if length := _body_length(
            text[putty.end() : putty.end() + 8_000].partition("Private-L")[0]
        ):
            yield Secret(putty.start(), putty.end() + length, "private key")


def _body_length(text: str) -> int:
    end = 0
    for run in _BASE64.finditer(text):
        if not _is_near(text[end : run.start()], 2 if end else 5):
            break
        if not is_words(run[0][:200]):
            end = run.end()
    return end


def _is_near(gap: str, lines: int) -> bool:
    return len(gap) <= _KEY_GAP and gap.count("\n") <= lines


def _cards(text: str) -> Iterator[Secret]:
    shape = text.encode("ascii", "replace").translate(_NUMBER_BYTES)
    for number in _LONG_NUMBER.finditer(shape):
        # The pattern looks two characters past a card's end.
        for card in _CARD.finditer(text, number.start(), number.end() + 2):
            if _is_card(card[0]):
                yield Secret(*card.span(), "card number")


def _is_card(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    luhn = sum(sum(divmod(int(digit) << at % 2, 10)) for at, digit in enumerate(reversed(digits)))
    return luhn % 10 == 0 and bool(_CARD_ISSUER.match(digits))
