"""Whether a value is a secret, and not a placeholder, a description or a variable."""

import re
from enum import IntEnum
from typing import NamedTuple

from semmem.text.patterns import lazy
from semmem.text.terms import STOP_WORDS


class Secret(NamedTuple):
    start: int
    end: int
    kind: str

    @property
    def placeholder(self) -> str:
        return f"[redacted {self.kind}]"


class Look(IntEnum):
    """How a value must look to be a secret. The vaguer its name or place, the more is asked."""

    ANY = 0
    # Plain words must be long: `purple-monkey-dishwasher`.
    KEY = 1
    # Not plain words or a number: `hunter2`.
    MIXED = 2
    # Twelve characters or more, with letters and digits.
    LONG = 3
    # As a generator makes them.
    RANDOM = 4


DESCRIPTIONS = frozenset(
    """any bad bcrypt best blank bool boolean bytes characters common complex correct critical
    crucial different disabled easy empty enabled enough essential expired false fine forgotten free
    good great hard hidden important include incorrect inherit insecure int invalid key known long
    lost mandatory masked missing n/a necessary new nil no none not null number object off ok okay
    old omit optional out over pass password private prompt public random redacted required reset
    right safe same secret secure sent set short shown simple stolen str string strong text token
    true type undefined unique unknown unsafe unset up valid value weak wrong yes never always
    still only often falsch""".split()  # noqa: SIM905
)
_STAND_IN = lazy(
    r"""
    # A mask, or a value that was cut short
      [\W_]+ | (?i:x+) | .*(?:\*{3}|•{3}|█|\.{3}$|…|(?i:x{6})).*
    | .*\[(?i:redacted|secure|removed|filtered).*
    # A template or a variable
    | .*(?:\$\{|\{\{|\#\{|<%|%\(\w+\)s|\$\([A-Za-z_]{2}).* | \{[\w.!:\[\]'"()]*\}?
    | \$\d | \$(?:[A-Z_][A-Z_\d]*|[A-Za-z_:.]+\d?) | %\w+% | (?:%[sdrv]\W*)+ | @\w+@ | :[a-z_]+
    # A blank to fill in
    | \$?<[^<>]*(?:>\$?)? | \[[A-Za-z _-]*\]? | \([A-Za-z _-]*\)? | __\w+__
    | (?i:your|insert|enter|replace)[_ -].*
    # An address or a path
    | [a-z][a-z\d+]{1,12}://.* | arn:.* | 0x[\da-fA-F]{40}
    | (?:[~.]{0,2}/|[A-Z]:\\+)(?:[a-z_.-]+\d*|[A-Z][a-z]+)(?:[/\\].*)?
    | [\w./-]+\.(?:pem|key|crt|p12|json|txt|ya?ml|env|js|py|html?)
    # A version, a date, a measure or a pattern
    | [~^<>=v]*\d+\.\d+\.[\dx]+(?:-[\w.]+)? | \d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?
    | \d+-[a-z]+ | [\d.]+[mµn]?s | \[.*\w-\w.*\][+*{].*
    """,
    re.VERBOSE | re.DOTALL,
)
_WORD = lazy(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
_PLAIN = lazy(r"(?:[^\W\d]|[ ./:'’,-])+[?!]?")
_ABOUT_SECRETS = lazy(r"pass(?:w(?:or)?d|wort|phrase|e)?|pwd?|secrets?|token|key|contraseña")
_ENVIRONMENT_NAME = lazy(r"[A-Z]+\d?(?:_[A-Z]+\d{0,3})+")
_UUID = lazy(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_LONGEST_WORD = 16
# A value is judged by its start, so that a long one costs no more than a short one.
JUDGED = 200


def words_of(name: str) -> list[str]:
    """The lowercased words and numbers of a name, in snake case, camel case or any other."""
    return [word.lower() for word in _WORD.findall(name)]


def is_words(value: str) -> bool:
    """Whether `value` reads as words. Random letters change case too often to do so."""
    if not _PLAIN.fullmatch(value):
        return False
    lengths = [*map(len, words_of(value))]
    is_choppy = len(lengths) > 3 and sum(lengths) < 2.8 * len(lengths) and " " not in value
    return not is_choppy and max(lengths, default=0) <= _LONGEST_WORD


def speaks_of_secrets(value: str) -> bool:
    """Whether `value` is a label or a variable, such as "Confirm password" or `newPass`."""
    return is_words(value) and any(map(_ABOUT_SECRETS.fullmatch, words_of(value)))


def is_stand_in(value: str) -> bool:
    """Whether `value` only shows where a secret goes or is kept: a template, a mask or a path."""
    return bool(_STAND_IN.fullmatch(value[:JUDGED]))


def is_secret(value: str, look: Look) -> bool:
    value = value[:JUDGED].strip()
    if len(value) < 4 or value.lower() in DESCRIPTIONS or is_stand_in(value):
        return False
    if _ENVIRONMENT_NAME.fullmatch(value):
        return False
    if look == Look.ANY:
        return not _is_label(value)
    if look == Look.KEY and re.fullmatch(r"[a-z-]{16,}|\d{12,}", value):
        return not _is_label(value)
    if len(value) < 6 or " " in value or is_words(value) or not re.search("[A-Za-z]", value):
        return False
    if look <= Look.MIXED:
        return True
    if look == Look.LONG:
        return len(value) >= 12 and bool(re.search(r"\d", value))
    runs = re.findall(r"[A-Za-z\d]{12,}", value)
    is_generated = any(len(words_of(run)) > len(run) / 4 and not run.isalpha() for run in runs)
    return len(value) >= 16 and (is_generated or bool(_UUID.fullmatch(value)))


def _is_label(value: str) -> bool:
    if value.endswith(":"):
        return True
    words = value.lower().split()
    if len(words) == 1:
        # "my-secret-pw" is someone's password; "db_password" and "auth.token" are names.
        return speaks_of_secrets(value) and not re.fullmatch(r"[a-z]+(?:-[a-z]+){2,}", value)
    is_sentence = value[0].isupper() or words[0] in STOP_WORDS or words[-1] in DESCRIPTIONS
    return speaks_of_secrets(value) or (is_sentence and not STOP_WORDS.isdisjoint(words))
