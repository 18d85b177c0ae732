"""The short cuts in the search for secrets find all that a plain scan would."""

import pytest

from semmem import Policy
from semmem.text.secrets.lowered import LONG_TEXT, Lowered


@pytest.mark.parametrize("stem", ["7z", ":5432:", " -u ", "pin is ", "密码", "$", "42"])
def test_a_stem_is_found_among_lines_that_differ_only_in_digits(stem):
    noise = "".join(f"İ step {number:b} z :: u\n" for number in range(LONG_TEXT // 10))
    text = f"{noise}8{stem.upper()}8\n{noise}"
    assert Lowered(text).places(stem, "absent") == [len(noise) + 1]


@pytest.mark.parametrize("card", ["30569309025904", "4111 1111 1111 1111", "4111111111111111"])
def test_a_card_number_is_judged_by_what_stands_on_both_sides(card):
    redact = Policy().redact
    assert redact(f"paid:{card}.") == "paid:[redacted card number]."
    for text in (f"id{card}", f"{card}f", f"{card}.5", f"0.{card}"):
        assert redact(text) == text
