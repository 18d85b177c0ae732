"""Mail gives its text however odd its headers are, and names every part that it leaves."""

from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from tests.support import all_facts

BODY = "The ferry to Ærø leaves at nine from the café by the harbour."


def read(memory, mail):
    receipt = memory.ingest(bytes(mail), source="note.eml")
    return [fact.text for fact in all_facts(memory) if fact.type == "prose"], receipt.warnings


@pytest.mark.parametrize(
    "header",
    [
        'To: <Crew list:;>, "',
        "Cc: ann@",
        "From: .Ann <@>, :;x",
        "To: =?utf-8?q?Ann=0ALee?= <ann@example.org>",
        "Date: Mon, 1 Jan 99999999999999999999 00:00 +0000",
        "Content-Type: text/plain; charset=utf-8; name*",
        "Content-Type: text/plain; charset=unknown-8bit",
        "Content-Type: text/plain; charset=us-ascii",
        "Content-Type: multipart/mixed; boundary=missing",
        "Content-Disposition: inline; filename*",
    ],
)
def test_an_odd_header_does_not_cost_the_text(memory, header):
    assert read(memory, f"Subject: Ferry\n{header}\n\n{BODY}\n".encode()) == ([BODY], ())


@pytest.mark.parametrize(
    "date", ["Tue, 4 Mar 2025 10:30:00 +0100 (CET)", "4 Mar 25 04:30 EST", "4 Mar 2025 09:30 -0000"]
)
def test_the_date_is_read_in_its_zone(memory, date):
    read(memory, f"Date: {date}\n\n{BODY}\n".encode())
    assert all_facts(memory)[0].date == datetime(2025, 3, 4, 9, 30, tzinfo=UTC)


def test_every_part_is_read_or_named(memory):
    mail, forwarded = EmailMessage(), EmailMessage()
    forwarded["Subject"] = "Tickets"
    forwarded.set_content("Tickets cost ten crowns.")
    mail.set_content(BODY)
    mail.add_attachment(b"\x89PNG", "image", "png", disposition="inline")
    mail.add_attachment("Bring a coat.", disposition="inline")
    mail.add_attachment(forwarded, disposition="inline")
    mail.add_attachment(b"%PDF-", "application", "pdf", filename="tïmes.pdf")
    mail.add_attachment(b"\x00", "application", "zip")
    mail.add_attachment(bytes(range(256)), "text", "plain", disposition="inline")
    assert read(memory, mail) == (
        [BODY, "Bring a coat.", "Tickets cost ten crowns."],
        (
            "a part of type image/png was not read",
            "the attachment tïmes.pdf was not read",
            "an attachment of type application/zip was not read",
            "a damaged part of type text/plain was not read",
        ),
    )


@pytest.mark.parametrize("plain", ["", BODY])
def test_one_alternative_is_read_and_it_is_not_an_empty_one(memory, plain):
    mail = EmailMessage()
    mail.set_content(plain)
    mail.add_alternative(f"<p>{BODY}</p>", subtype="html")
    assert read(memory, mail) == ([BODY], ())


def test_a_huge_header_is_cut_with_a_warning(memory):
    mail = f"Cc: {'=?utf-8?q?Ann_Lee_of_Varde?= <ann@example.org>, ' * 700}\n\n{BODY}\n"
    texts, warnings = read(memory, mail.encode())
    assert (texts, warnings) == ([BODY], ("the end of a very long Cc header was not read",))


@pytest.mark.parametrize("packing", ["8bit", "base64"])
def test_mail_that_comes_as_text_is_not_decoded_twice(memory, packing):
    mail = EmailMessage()
    mail["From"] = "ann@example.org"
    mail.set_content(BODY, charset="iso-8859-1", cte=packing)
    memory.ingest(bytes(mail).decode("iso-8859-1"), source="note")
    assert memory.read("note").text.endswith(BODY)
