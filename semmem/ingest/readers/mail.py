"""Mail, as one message or an mbox of several, through Python's own parser."""

import re
from dataclasses import replace
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import EmailMessage

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, cell_block, squeeze
from semmem.ingest.readers.decode import decode, normalize, plain_lines
from semmem.ingest.readers.html import read_fragment
from semmem.ingest.readers.plain import plain_blocks
from semmem.text.cells import Cell
from semmem.text.times import stated_date

_NEXT_MESSAGE = re.compile(rb"^From \S+ .*\d{4}\r?\n", re.MULTILINE)
_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read(data: bytes, name: str) -> Document:
    parts = filter(bytes.strip, _NEXT_MESSAGE.split(data.removeprefix(b"\xef\xbb\xbf")))
    try:
        messages = [message_from_bytes(part, policy=policy.default) for part in parts]
        blocks = [block for message in messages for block in _blocks(message, name)]
        files = [part.get_filename() for each in messages for part in each.walk()]
        only = {key: _header(messages[0], key) for key in _HEADERS} if len(messages) == 1 else {}
    except InputError:
        raise
    except (MessageError, LookupError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is a damaged mail message: {error}.") from error
    return Document(
        blocks,
        # Use the decoded text as the raw text: base64 could hide a secret from redaction.
        Document(blocks, "").clean_text(),
        title=only.get("Subject") or None,
        date=stated_date(only.get("Date")),
        warnings=tuple(
            f"the attachment {squeeze(normalize(file))} was not read" for file in files if file
        ),
    )


def _header(message: EmailMessage, key: str) -> str:
    return squeeze(normalize(str(message.get(key, ""))))


def _blocks(message: EmailMessage, name: str) -> list[Block]:
    cells = [Cell(at, key, _header(message, key)) for at, key in enumerate(_HEADERS)]
    filled = [cell for cell in cells if cell.value]
    blocks = [Block(_header(message, "Subject"), "heading", level=1)]
    blocks += [cell_block(filled, "record")] if filled else []
    if body := message.get_body(("plain", "html")):
        content = body.get_payload(decode=True)
        if isinstance(content, bytes) and content and not body.get_content_charset():
            text = plain_lines(decode(content, name))
        else:
            text = plain_lines(body.get_content())
        found = read_fragment(text) if body.get_content_subtype() == "html" else plain_blocks(text)
        blocks += (replace(block, level=block.level + 1, line=None) for block in found)
    return blocks
