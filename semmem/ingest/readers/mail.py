"""Mail, as one message or an mbox of several, through Python's own parser."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, entry_blocks, squeeze
from semmem.ingest.readers.decode import decode, normalize, plain_lines
from semmem.ingest.readers.html import read_fragment
from semmem.ingest.readers.plain import plain_blocks
from semmem.text.times import stated_date

_NEXT_MESSAGE = re.compile(rb"^From \S+ .*\d{4}\r?\n", re.MULTILINE)
_HEADERS = ("From", "To", "Cc", "Date", "Subject")
# Every header is read as plain text, since Python's parsers of addresses and parameters raise on
# much that real mail holds.
_AS_TEXT = HeaderRegistry(use_default_map=False)
_LONGEST_HEADER = 32_000  # decoding one takes quadratic time
_POLICY = policy.default.clone(
    header_factory=lambda key, value: _AS_TEXT(key, value[:_LONGEST_HEADER])
)


def read(content: bytes | str, name: str) -> Document:
    data = content.encode() if isinstance(content, str) else content
    parts = filter(bytes.strip, _NEXT_MESSAGE.split(data.removeprefix(b"\xef\xbb\xbf")))
    reader = _Reader(name, was_text=isinstance(content, str))
    try:
        messages = [message_from_bytes(part, policy=_POLICY) for part in parts]
        blocks = [block for message in messages for block in reader.message(message)]
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is a damaged mail message: {error}.") from error
    only = messages[0] if len(messages) == 1 else Message()
    return Document(
        blocks,
        # Use the decoded text as the raw text: base64 could hide a secret from redaction.
        Document(blocks, "").clean_text(),
        title=_header(only, "Subject") or None,
        date=_date(_header(only, "Date")),
        warnings=tuple(reader.warnings),
    )


class _Reader:
    def __init__(self, name: str, *, was_text: bool) -> None:
        self._name = name
        self._was_text = was_text
        self.warnings: list[str] = []

    def message(self, message: Message) -> Iterator[Block]:
        for key, value in message.raw_items():
            if key.title() in _HEADERS and len(value) > _LONGEST_HEADER:
                self._drop(f"the end of a very long {key} header")
        fields = {key: _header(message, key) for key in _HEADERS}
        yield from entry_blocks(fields["Subject"], fields, self._part(message))

    def _part(self, part: Message) -> Iterator[Block]:
        kind, file = part.get_content_type(), part.get_filename()
        inner: Any = part.get_payload() if part.is_multipart() else []
        if part.get_content_disposition() == "attachment" or (file and "text/" not in kind):
            self._drop(f"the attachment {file}" if file else f"an attachment of type {kind}")
        elif kind == "message/rfc822":
            yield from (block for forwarded in inner for block in self.message(forwarded))
        elif kind == "multipart/alternative" and inner:
            yield from self._alternatives(inner)
        elif kind.startswith("multipart/") and inner:
            yield from (block for each in inner for block in self._part(each))
        elif kind.startswith(("text/", "multipart/")):  # a multipart may lack its boundaries
            yield from self._text(part)
        else:
            self._drop(f"a part of type {kind}")

    def _alternatives(self, forms: list[Message]) -> list[Block]:
        """The first form that has text. All are read, to name the attachments inside any."""
        read_forms = [[*self._part(form)] for form in forms]
        return next(filter(None, read_forms), [])

    def _text(self, part: Message) -> list[Block]:
        content = part.get_payload(decode=True)
        if not isinstance(content, bytes) or not content:
            return []
        # In mail that came as text, only a packed part is still in the charset that it names.
        packing = _header(part, "Content-Transfer-Encoding").lower()
        is_decoded = self._was_text and packing not in ("base64", "quoted-printable")
        charset = "utf-8" if is_decoded else part.get_content_charset()
        try:
            text = plain_lines(_decoded(content, charset, self._name))
            is_html = part.get_content_subtype() == "html"
            return read_fragment(text) if is_html else plain_blocks(text)
        except InputError:
            self._drop(f"a damaged part of type {part.get_content_type()}")
            return []

    def _drop(self, what: str) -> None:
        self.warnings.append(f"{squeeze(normalize(what))} was not read")


def _header(message: Message, key: str) -> str:
    return squeeze(normalize(str(message.get(key, ""))))


def _date(text: str) -> int | None:
    try:
        return stated_date(parsedate_to_datetime(text).isoformat())
    except (ValueError, OverflowError):  # not in mail's own format
        return stated_date(text)


def _decoded(content: bytes, charset: str | None, name: str) -> str:
    try:
        return content.decode(charset or "ascii")
    except (LookupError, ValueError):  # mail often names a charset that is unknown, or not its own
        return decode(content, name)
