"""Reading the value that starts at a place: a quoted string, or bare text that is not code."""

import re

from semmem.text.patterns import lazy
from semmem.text.secrets.names import Meaning, Mention
from semmem.text.secrets.values import (
    DESCRIPTIONS,
    JUDGED,
    Look,
    Secret,
    is_secret,
    is_words,
    speaks_of_secrets,
)
from semmem.text.terms import STOP_WORDS

# The quotes are escaped in a string within a string. A prefix is as in b"…", N'…' or @"…".
QUOTED = lazy(
    r"""(?:[bBrRuULNEf@$]|u8|r\#)?(?:(?P<quote>"{3}|'{3}|\\{0,3}["'`]|&quot;)
    (?P<value>(?:(?!(?P=quote))(?:\\.|\x1f\n|[^\n])|''(?=\w)){0,8000}+)(?P=quote)(?!\w)
    |[“‘«](?P<typeset>[^”’»\n]{1,200}+)[”’»])""",
    re.VERBOSE,
)
# An & or ; ends a value only where another pair follows, as in a URL or a connection string.
_BARE_CHARACTER = r"""(?!["'`]+(?![\w!@#$%^*+=-])|\\+"|</|<br|[&;,][\w .-]{1,30}=|\]\]>)[^\s"]"""
_BARE = lazy(rf"(?:{_BARE_CHARACTER}){{1,{JUDGED}}}+")
_BARE_REST = lazy(rf"(?:{_BARE_CHARACTER})*+")
_NAME = r"\#?[A-Za-z_]++(?:\d{1,3}[A-Za-z_]*+)?+"
_EXPRESSION = lazy(
    rf"(?P<sigil>[-+&*!@$:(\[{{]*+)(?P<path>{_NAME}(?:(?:[?!]?\.|->|::){_NAME})*+)"
    r"(?P<rest>[(\[<{].*|[?!]|\+\+|[,;|=].*)?"
)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_CLAUSE_END = lazy(r"""\\?["'”’`]?[ \t]*(?:[.,;!)}&#|<\r\n\x1f]|$|and\b|but\b|-|[\w.]+=)""")
_PHRASE = lazy(r"[\w-]{1,40}(?: (?!and\b|but\b|-|\w+=)[\w-]{1,40}){0,5}")
_DESCRIPTIVE_ENDING = lazy(r"(?:ed|ly|ble|ive|ful|less|ing|ous|ant|ent)$")


def stricter(meaning: Meaning, look: Look) -> Meaning:
    return meaning._replace(look=max(meaning.look, look))


def quoted(text: str, at: int, meaning: Meaning) -> Secret | None:
    if not (match := QUOTED.match(text, at)):
        return None
    start, end = match.span("typeset" if match["typeset"] else "value")
    # In `"password=" + typed + "&"`, the quote closes a string, and what follows is code.
    if re.match(r"\s|[,;)}\]]+(?:\s|$)|[+.,]\$?[\w.]+[+.,]$", text[start:end]):
        return None
    return judged(text, start, end, meaning)


def judged(text: str, start: int, end: int, meaning: Meaning) -> Secret | None:
    return Secret(start, end, meaning.kind) if is_secret(text[start:end], meaning.look) else None


def literal(text: str, at: int, meaning: Meaning, name: Mention | None = None) -> Secret | None:
    """The secret that starts at `at`. Given its `name`, bare text may also be a variable."""
    if QUOTED.match(text, at):
        return quoted(text, at, meaning)
    if not (match := _BARE.match(text, at)) or re.match(r"\\*['`]", match[0]):
        return None
    value = _without_punctuation(match[0])
    is_plain = is_words(value) and not (name and text[name.end : at] == "=")
    if is_plain and meaning.look > Look.KEY:
        return None
    if is_plain and value.isalpha():
        found = phrase(text, at, meaning.kind)
        if found and found.end > at + len(value):
            is_assigned = name and "=" in text[name.end : at]
            return None if is_assigned else judged(text, at, found.end, meaning)
    if not is_secret(value, meaning.look) or (name and _is_code(text, name, at, value)):
        return None
    if is_plain and not phrase(text, at, meaning.kind):
        return None
    end = at + len(value)
    if len(match[0]) == JUDGED and (rest := _BARE_REST.match(text, end)):
        end = rest.end()
    return Secret(at, end, meaning.kind)


def _without_punctuation(value: str) -> str:
    while value and (
        value[-1] in ".,;:\\"
        or (value[-1] in _CLOSERS and value.count(value[-1]) > value.count(_CLOSERS[value[-1]]))
    ):
        value = value[:-1]
    return value


def _is_code(text: str, name: Mention, at: int, value: str) -> bool:
    """Whether a bare value is an expression or a variable, going by it and by its statement."""
    if not (parts := _EXPRESSION.fullmatch(value)):
        return bool(re.match(r"[(\[{/]\W|[(\[{]\w*$|\d+[,)]|0x[\da-fA-F]{1,8}$", value))
    sign, after = text[name.end : at], text[at + len(value) : at + JUDGED].partition("\n")[0]
    before = text[max(name.start - JUDGED, 0) : name.start].rpartition("\n")[2]
    path, rest = parts["path"], parts["rest"] or ""
    if rest[:1] in ("(", "[", "<", "{"):
        return _is_call(path, rest + after)
    if sign == "=" and text[name.start : name.end].isupper() and not after.startswith((",", ")")):
        return False
    has_digits = bool(re.search(r"\d", path))
    if not is_words(re.sub(r"[\W\d_]+", "-", path)):
        return False
    if re.search(r"\.|->|::", path):
        return not has_digits or (path[0].islower() and not path[-2:].isdigit())
    is_assignment = "=" in sign and " " in sign
    if is_assignment and re.search(
        r"(?:^\s+[\w.$]+|self|this)(?:\.|->)$|\b(?:var|let|const|if) ", before
    ):
        return True
    if has_digits:
        is_numbered = path[-1].isdigit() and speaks_of_secrets(path[:-1])
        return is_numbered or (is_assignment and after.startswith(";"))
    if rest == "!":
        return False
    is_setting = sign == "=" and re.search(r"(?:^|[;?&\s])[\w.-]*$", before)
    if is_setting and not rest and not after.startswith((",", ")")):
        return before.isspace()
    return bool(
        parts["sigil"]
        or rest
        or "_" in path
        or re.match(r"[,;)]|\s*[}=|?{]", after)
        or (is_assignment and (before[:1].isspace() or before.endswith((".", ">", "$", ", "))))
    )


def _is_call(path: str, arguments: str) -> bool:
    """Whether brackets after a name are those of code, and not characters of a password."""
    if re.match(r"[(\[][^\s()\[\]'\"]*[)\]][\w@#$%^]", arguments):
        return False
    if re.match(r"[(\[]\d\d", arguments) and path.istitle():
        return False
    return bool(re.search(r"[)\]>}]|[(\[{,]\s*$|['\" ]\S", arguments))


def phrase(text: str, start: int, kind: str) -> Secret | None:
    """Plain words are a password only if they end a clause and are not a description."""
    match = _PHRASE.match(text, start)
    if not match or not _CLAUSE_END.match(text, match.end()):
        return None
    words = match[0].casefold().split()
    # A long phrase may hold a word that would describe, as in "correct horse battery staple".
    is_long = len(words) > 3
    if (
        STOP_WORDS.intersection(words)
        or any(map(_DESCRIPTIVE_ENDING.search, words[:1] if is_long else words))
        or DESCRIPTIONS.intersection(words[1:] if is_long else words)
    ):
        return None
    return Secret(start, match.end(), kind)
