"""How tools of any kind word trouble, totals and places. The scorer learns what each is worth."""

import re

# For text in lower case. It is wide, since only lines near a match are scored.
TROUBLE = re.compile(
    r"err(?:or|!|no)|fail|fatal|panic|exception|traceback|assert|abort|crash|denied|refused|cannot"
    r"|can't|could not|couldn't|unable|not found|no such|not ok|invalid|undefined|expected|missing"
    r"|timed out|timeout|killed|fault\b(?<!default)|conflict|violat|✗|✘|✖|✕|×|●|❌"
)
# The same as a word of its own, and not as part of a name such as `test_error`.
TROUBLE_WORD = re.compile(rf"(?<![\w/.-])(?:{TROUBLE.pattern})[a-z]*(?![\w/-]|\.\w)")
SUCCESS = re.compile(r"[✓✔√]|\bPASS(?:ED)?\b|^\W*(?:ok|pass)\b|\b(?:ok|OK)$|(?i:success)|\[\+\]")
# A line that opens by saying that something failed, names an exception, or shouts.
# It is tried only where `TROUBLE` is found.
VERDICT = re.compile(
    r"^\W{0,8}(?:\S+: ){0,2}(?i:(?:fatal )?error|fatal|panic)(?:\[\w+\]| \w+)?: "
    r"|^\s*not ok \d|^Traceback \(|^[^\"'#]*?(?:\"\S+\" \S*)?[a-z](?:Error|Exception): \S"
    r"|(?<![\"'\w])FAIL(?:ED)?(?![\"'\w])"
)
# A line of a diff, of a numbered file, or of what grep found, unless a compiler wrote it.
QUOTED = re.compile(
    r"[+-](?!-)|\s*\d+\t|[^\s:]+\.\w+(?:[:-]\d+[:-](?!\d| ?(?:error|warning))|:(?![\d:]))"
)
PLACE = re.compile(r"\w\.[A-Za-z]{1,6}(?::|\(|\"?,? line |:\[)\d|^\s*\d+:\d+\s")
# A search is several times as quick if every alternative opens with a letter or a sign.
LIBRARY = re.compile(
    r"node_modules|-packages/|node:|internal/(?<!\winternal/)|/lib/python|/gems/|/rustc/|/usr/"
    r"|<frozen|/src/(?:runtime|testing)/"
    r"|at (?<!\wat )(?:java|jdk|sun|org\.junit|org\.apache|System)\."
)

_BAD = r"fail(?:ed|ing|ures?|s)?|errors?|errored|problems?(?! \(0 )|offenses?|issues?|violations?"
_OTHER = r"pass(?:ed|ing|es)?|tests?|examples?|specs?|warnings?|succeeded"
# "3 failed" and "2 tests failed", or "Failures: 3" and "# fail 3".
_COUNT = (
    r"(?<![^\s(\[])({number}) (?:[a-z]+ )?(?:{what})(?![\w/-]|\.\w|: \D)"
    r"|(?:^\W*|[,;(] ?)(?:{what})(?:: *|=| +)({number})(?=$|[,;)]|\.$| \w+[:=])"
)
_STATUS = r"\bexit(?:ed)?(?: with)?(?: exit)?(?: code| status)?:? \(?{number}\b|\] error {number}$"
_BAD_ENDING = re.compile(f"{_COUNT}|{_STATUS}".format(what=_BAD, number=r"[1-9]\d*"))
_ANY_ENDING = re.compile(f"{_COUNT}|{_STATUS}".format(what=f"{_BAD}|{_OTHER}", number=r"\d+"))
# Far quicker to look for, and in few lines.
_ENDING_WORD = re.compile(f"{_BAD}|{_OTHER}|exit")


def is_total(line: str) -> bool:
    """Whether a line counts tests or errors, or gives an exit status."""
    lowered = line.lower()
    return bool(_ENDING_WORD.search(lowered) and _ANY_ENDING.search(lowered))


def is_bad_total(line: str) -> bool:
    return bool(_BAD_ENDING.search(line.lower()))
