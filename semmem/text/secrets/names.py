"""Which names announce a secret, and where they are mentioned in a text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from semmem.text.patterns import lazy
from semmem.text.secrets.lowered import Lowered
from semmem.text.secrets.values import Look, words_of


class Meaning(NamedTuple):
    kind: str
    look: Look


class Mention(NamedTuple):
    start: int
    end: int
    meaning: Meaning


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "passwort", "kennwort", "wachtwoord"),
    *("contraseña", "senha", "пароль", "密码", "パスワード", "requirepass", "masterauth"),
    *("storepass", "keypass", "sshpass", "bindpw", "rootpw", "psk", "mnemonic"),
)
_PHRASES = ("mot de passe", "pin code", "pin number", "identified by")
_SHORT_FOR_PASSWORD = _set("pass pw pwd pswd passe")
_ACCOUNTS = _set(
    """db database user admin root smtp mail email ftp sftp ssh mysql pg postgres redis mongo sql
    ldap wifi login auth store key become sudo vpn default master bind api app my de"""
)
_SECRET_KEYS = _set(
    """api access secret private priv license licence account app application auth client consumer
    encryption signing master shared subscription service admin hmac aes jwt session webhook
    storage deploy functions preshared write ssh unseal recovery bot refresh"""
)
_JOINED = lazy(rf"\w*(?:{'|'.join(sorted(_SECRET_KEYS))})(?:key|token)")
_JOINED_PASSWORD = lazy(rf"(?:{'|'.join(sorted(_ACCOUNTS - {'de'}))})(?:pass|pwd?)")
# Before "key" or "token", these make it an identifier, a cursor or a piece of text.
_NOT_SECRET = _set(
    """page next prev previous continuation cursor pagination paging sync csrf xsrf resume cancel
    cancellation idempotency request start end last first current eos bos pad unk sep cls mask
    public pub publishable site cache primary foreign sort partition row hash object s 3 unique
    lookup index map dedup routing group issue project translation message item record file node
    entity resource parent host gpg query"""
)
# After a secret's word, these leave the meaning as it is. Any other word makes it vaguer.
_SAME = _set("value val string str text plain plaintext b base data hex confirm confirmation again")
# After a secret's word, these name something about the secret.
_ABOUT = _set(
    """id ids name names file path dir url uri endpoint type ref arn version length len size count
    pattern regex re format prefix header field label algorithm alg policy expiry expires at date
    time info fds fingerprint sha digest checksum address chars error hint prompt hasher encoder
    encryption method mode provider backend location region project user username email host"""
)
_OTHERS = {
    **dict.fromkeys(("credential", "credentials", "creds"), Meaning("password", Look.LONG)),
    **dict.fromkeys(("auth", "authorization", "bearer"), Meaning("token", Look.LONG)),
    **dict.fromkeys(("salt", "pepper"), Meaning("token", Look.RANDOM)),
}
_STEMS = (
    *("pass", "pw", "pswd", "secret", "token", "key", "cred", "auth", "bearer", "_pat"),
    *("salt", "pepper", "dockerconfigjson", "identified by", "pin code", "pin number"),
    *(word for word in _PASSWORDS if not re.search("pass|pw|auth", word)),
)
# Common words that start with a stem, passed over for speed.
_OTHER_WORDS = ("passed", "passi", "passa", "passen", "tokens", "tokeni", "keyw", "credit")
_LONGEST = 80
_REST = lazy(rf"(?:identified by|pin (?:code|number)\b|[\w-]{{0,{_LONGEST}}}+)")
_REST_BACKWARDS = lazy(r"[\w-]*+")
_IN_SQL = lazy("IDENTIFIED BY|identified by '")
_SPACED_QUALIFIER = lazy(rf"\b(?:{'|'.join(sorted(_SECRET_KEYS))}|mot de) $")


def mentions(text: str, searched: Lowered) -> Iterator[Mention]:
    lowered, end = searched.text, 0
    for at in searched.places(*_STEMS):
        if at < end or lowered.startswith(_OTHER_WORDS, at):
            continue
        start = at - _length(_REST_BACKWARDS, lowered[max(at - _LONGEST, 0) : at][::-1], 0)
        end = at + _length(_REST, lowered, at)
        word = lowered[start:end]
        if word in ("key", "token", "secret", "passe") and (
            qualifier := _SPACED_QUALIFIER.search(lowered, max(start - 14, 0), start)
        ):
            start = qualifier.start()
        meaning = meaning_of(text[start:end])
        # A compiler's flag, as in -DAPI_KEY, but perhaps a diff's line, as in -DEPLOY_KEY.
        if text.startswith("-D", start) and (defined := meaning_of(text[start + 2 : end])):
            meaning = meaning if meaning and meaning.look <= defined.look else defined
        if not meaning and word == "key" and text[start - 1 : start] == ".":
            owner = _length(_REST_BACKWARDS, lowered[max(start - 20, 0) : start - 1][::-1], 0)
            meaning = meaning_of(text[start - 1 - owner : end])
        if word == "identified by" and not _IN_SQL.match(text, start):
            continue
        if meaning and not lowered.endswith("[redacted ", 0, start):
            yield Mention(start, end, meaning)


def _length(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() - at if match else 0


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning | None:
    """What kind of secret a variable, key, flag or column of this name holds, if any."""
    if name.lower() in _PHRASES:
        return Meaning("password", Look.ANY)
    words = words_of(name[-_LONGEST:])
    while words and (words[-1] in _SAME or words[-1].isdigit()):
        words.pop()
    if not words or words[-1] in _ABOUT:
        return None
    if meaning := _ending(words, name.isupper()):
        return meaning
    for count in range(len(words) - 1, max(len(words) - 3, 0), -1):
        meaning = _ending(words[:count], name.isupper())
        if meaning and meaning.look <= Look.MIXED:
            # In PASSWORD_PROD the last word says which one; in `passwordStrength` it need not.
            return meaning._replace(look=Look.MIXED if name.isupper() else Look.LONG)
    return None


def _ending(words: list[str], is_constant: bool) -> Meaning | None:
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if last.endswith(_PASSWORDS):
        return Meaning("password", Look.ANY)
    if last in ("passwords", "dockerconfigjson"):
        return Meaning("password", Look.MIXED)
    if last in _SHORT_FOR_PASSWORD:
        is_sure = before in _ACCOUNTS or (is_constant and before) or last == "pwd"
        return Meaning("password", Look.ANY if is_sure else Look.MIXED)
    if _JOINED_PASSWORD.fullmatch(last):
        return Meaning("password", Look.ANY)
    if last.endswith("secret"):
        return Meaning("token", Look.ANY if is_constant or before in _SECRET_KEYS else Look.KEY)
    if before in _NOT_SECRET:
        return None
    if last == "token":
        return Meaning("token", Look.KEY if is_constant or before in _SECRET_KEYS else Look.LONG)
    if _JOINED.fullmatch(last) or (last in ("key", "keys") and before in _SECRET_KEYS):
        return Meaning("token" if last.endswith("token") else "API key", Look.KEY)
    if last == "key" and (before or is_constant):
        return Meaning("API key", Look.RANDOM)
    if last == "pat" and is_constant:  # a personal access token, or a pattern
        return Meaning("token", Look.RANDOM)
    return _OTHERS.get(last)
