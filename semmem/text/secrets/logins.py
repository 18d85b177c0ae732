"""Passwords that no name announces: a command's short flag, or an argument of a login."""

import re
from collections.abc import Iterator
from itertools import pairwise

from semmem.text.patterns import lazy
from semmem.text.secrets.literals import QUOTED, judged, literal, quoted, stricter
from semmem.text.secrets.lowered import Lowered
from semmem.text.secrets.names import Meaning
from semmem.text.secrets.values import Look, Secret

_PASSWORD = Meaning("password", Look.ANY)
_ON_THE_LINE = r"[^\n|;&]{0,200}?"
_BEFORE_COLON = r"""["']?[\w.@\\-]{1,80}:(?!\d+\s)"""
# `-p 8080:80` is a port, and `-u 1000:1000` a user and a group.
_NUMBERS = lazy(r"[\d:]{1,5}|(?:[\d.]+:)?\d+:\d+(?:/tcp|/udp)?")
# For each word that says a command logs in: what stands between it and the password.
_COMMANDS = {
    word: lazy(pattern)
    for words, pattern in {
        ("mysql", "mariadb", "7z"): rf"\w* (?:{_ON_THE_LINE} )?-p(?=\S)",
        ("sshpass", " login", "mongo"): rf"(?:sh|dump|restore)? (?:{_ON_THE_LINE} )?-p ?",
        ("sqlcmd", "mosquitto_", "zip ", "ipmitool"): rf"{_ON_THE_LINE}-P ",
        ("smbclient", "rpcclient"): rf"{_ON_THE_LINE}-U ?\W?[\w.\\/-]{{1,80}}%",
        (" /user:",): r"\S{1,80} (?![/*])",
        ("snmp-server community ",): "",
        ("convertto-securestring ",): r"(?:-\w+ ){0,3}(?=[\"'])",
        ("redis-cli",): rf"{_ON_THE_LINE} -a ",
        ("ldap",): rf"[a-z]+ (?:{_ON_THE_LINE} )?-w ",
        ("htpasswd",): r" -\w*b\w* (?:\S{1,200} ){1,2}(?=\S+[ \r]*(?:\n|$))",
        (" -u ", " --user ", " --auth ", " --proxy-user "): _BEFORE_COLON,
        ("curl ",): rf"{_ON_THE_LINE}(?<=\s)(?:-u ?|--(?:proxy-)?user[= ]){_BEFORE_COLON}",
    }.items()
    for word in words
}
# Addresses that hold a login and are not URLs: Go's, Oracle's, and a line of .pgpass.
_BEFORE_HOST = lazy(r"\w:(?P<secret>\S+)$")
_ADDRESSES = {
    **dict.fromkeys(("sqlplus ", ":thin:"), lazy(r"(?:-\w )?\w{1,80}/(?P<secret>\S{1,200})@")),
    ":5432:": lazy(r"[\w*-]{1,80}:[\w*.@-]{1,80}:(?P<secret>\S{1,200})"),
}
_PIPED = lazy(r"""echo (?:-n )?["']?(?:\w+:)?(?=\S+ ?\|[^|\n]*$)""")
_CALL = lazy(r"[\w.]{0,30}(?: ?[=:] ?)?[(\[](?P<arguments>[^()]{8,300})[)\]]")
# Calls that take a user and then a password, and calls that take a key.
_LOGINS = ("auth", "login", "credential", "connect", "pdo(", "mysqli(", "begin(")
_KEYED = ("auth(", "authenticate(", ".sign(", ".verify(", "hmac", "secretkeyspec(")
_USER = lazy(r"[A-Za-z][\w-]*|\S+@\S+")
_UNLIKE_A_NAME = lazy(r"^(?![\w-]+(?:\.[\w-]+)+$).*[\d!#$%^&*]")


def in_logins(text: str, lowered: Lowered) -> Iterator[Secret | None]:
    # A backslash carries a command on to the next line.
    commands = text.replace("\\\n", "  ").replace("\\\r\n", "   ")
    for word, pattern in _COMMANDS.items():
        for at in lowered.places(word):
            if match := pattern.match(commands, at + len(word)):
                found = literal(text, match.end(), _PASSWORD)
                if found and not _NUMBERS.fullmatch(text, found.start, found.end):
                    yield found
    for at in lowered.places("--password-stdin", "chpasswd", "sudo -s"):
        if match := _PIPED.search(text, max(at - 200, 0), at):
            yield literal(text, match.end(), _PASSWORD)
    for at in lowered.places("@tcp(", "@unix("):
        if match := _BEFORE_HOST.search(text, max(at - 200, 0), at):
            yield judged(text, *match.span("secret"), _PASSWORD)
    for word, pattern in _ADDRESSES.items():
        for at in lowered.places(word):
            if match := pattern.match(text, at + len(word)):
                yield judged(text, *match.span("secret"), _PASSWORD)
    for at in lowered.places(*_LOGINS, *_KEYED):
        if call := _CALL.match(text, at):
            strings = [*QUOTED.finditer(text, *call.span("arguments"))]
            if lowered.text.startswith(_LOGINS, at):
                yield _after_the_user(text, strings, is_login=lowered.text.startswith("login(", at))
            if lowered.text.startswith(_KEYED, at):
                yield from _keys_among(text, strings)


def _after_the_user(text: str, strings: list[re.Match[str]], *, is_login: bool) -> Secret | None:
    for user, string in pairwise(strings):
        is_next = text[user.end() : string.start()].strip() == ","
        if is_next and _USER.fullmatch(user["value"] or ""):
            if is_login:
                return quoted(text, string.start(), _PASSWORD)
            if _UNLIKE_A_NAME.search(string["value"] or ""):
                return quoted(text, string.start(), stricter(_PASSWORD, Look.MIXED))
    return None


def _keys_among(text: str, strings: list[re.Match[str]]) -> Iterator[Secret | None]:
    """The arguments that are no option's value, and are too long to name an algorithm."""
    for string in strings:
        is_positional = text[string.start() - 2 : string.start()].endswith(("(", ", "))
        if is_positional and re.fullmatch(r"[^\s@/]{12,}", string["value"] or ""):
            yield quoted(text, string.start(), Meaning("token", Look.KEY))
