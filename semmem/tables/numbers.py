"""Reading all the numbers of a column under one convention."""

import math
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from semmem.text.patterns import lazy

DecimalMark: TypeAlias = Literal[".", ","]
LARGEST_INTEGER = 2**63 - 1

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|[A-Z]{3}(?= )"
_AMOUNT = lazy(
    rf"(?P<sign>[-−+(]?)(?:(?P<before>{_CURRENCY}) ?(?P<late_sign>[-−(]?))? ?"
    r"(?P<digits>[\d.,](?:[\d.,'’\s]*\d)?)(?P<power>[eE][-+]?\d{1,3})?(?P<close>\)?)"
    r"(?P<after> ?[%$€£¥₹₽]| (?:[^\W\d]|[°/]){1,5})?(?P<late_close>\)?)"
)
# A leading zero marks a code, and four groups between points are an address.
_DIGITS = {
    ".": lazy(
        r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.))(?:\.\d+)?"
    ),
    ",": lazy(r"(?!(?:\d+\.){3}\d+$)(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?"),
}
_GROUPING = {".": lazy(r"[^\d.]"), ",": lazy(r"[^\d,]")}
_PLAIN_INTEGER = lazy(r"0|-?[1-9]\d{0,17}")
_TELEPHONE = lazy(r"\+[\d ]{9,}|\(\d{3}\) ?\d.*")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％￥", "0123456789.,-+%¥")
_LONGEST = 60


class Numbers(NamedTuple):
    """The value of each text up to the `obstacle`, which is the first that is no such number."""

    values: dict[str, int | float]
    unit: str
    obstacle: str | None


def read_numbers(texts: Iterable[str], mark: DecimalMark) -> Numbers:
    values: dict[str, int | float] = {}
    unit, bare = "", None
    for text in texts:
        amount = (int(text), "") if _PLAIN_INTEGER.fullmatch(text) else _amount(text.strip(), mark)
        if amount is None and unit and text.endswith(unit):  # as in "100m" after "12 m"
            amount = _amount(f"{text.removesuffix(unit)} {unit}", mark)
        if amount is None or (unit and amount[1] not in ("", unit)):
            return Numbers(values, unit, text)
        values[text], unit = amount[0], unit or amount[1]
        bare = bare or (text if amount[0] and not amount[1] else None)
    # Accounts name their currency in some rows only, but 900 beside "5 k" is in no known unit.
    if bare and unit and not re.fullmatch(f"{_CURRENCY}|[A-Z]{{3}}", unit):
        return Numbers(values, unit, bare)
    return Numbers(values, unit, None)


def _amount(text: str, mark: DecimalMark) -> tuple[int | float, str] | None:
    if len(text) > _LONGEST:
        return None
    text = text.translate(_FULL_WIDTH)
    if text.endswith("-"):  # as ledgers write it
        text = f"-{text[:-1]}"
    found = _AMOUNT.fullmatch(text)
    if not found or not _DIGITS[mark].fullmatch(found["digits"]) or _TELEPHONE.fullmatch(text):
        return None
    sign = found["sign"] + (found["late_sign"] or "")
    if len(sign) > 1 or found["close"] + found["late_close"] != (")" if sign == "(" else ""):
        return None
    if found["power"] and len(found["digits"]) > 1 and found["digits"].isdigit():
        return None  # a hash, such as 1234e56
    plain = _GROUPING[mark].sub("", found["digits"]).replace(",", ".") + (found["power"] or "")
    number = int(plain) if plain.isdigit() else float(plain)
    if math.isinf(number) or (isinstance(number, int) and number > LARGEST_INTEGER):
        return None
    unit = (found["before"] or "") + (found["after"] or "").strip()
    return (number if sign in ("", "+") else -number), unit
