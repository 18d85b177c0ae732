"""Subtitles and transcripts (WebVTT, SubRip, SubViewer, SubStation Alpha), as running text."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from semmem.ingest.blocks import Block, Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.plain import joined, plain_blocks

_TIME = r"(?:\d{1,3}:)?\d\d?:\d\d(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"^ *({_TIME}) *(?:-->|,) *({_TIME})(?:[ \t].*)?$", re.MULTILINE)
_DIALOGUE = re.compile(
    rf"^Dialogue:[^,\n]*,({_TIME}),({_TIME}),[^,\n]*,([^,\n]*),(?:[^,\n]*,){{4}}(.*)", re.MULTILINE
)
_VOICE = re.compile(r"<v(?:\.[\w.-]+)? ([^<>]{1,100})>")
_NAMED = re.compile(r"((?:[^\W\d_a-z][\w.'’-]* ?){1,4}\d{0,2}): ")
_TAG = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)\b[^<>]{0,200}>|<[\d:.]+>|\{\\[^{}]{0,500}\}")
_NEW_VOICE = re.compile(r"(?:>>|[-–] ?(?=[^\W\d])) ?")
_SENTENCE_END = re.compile(r"[.!?。！？।؟♪\]][\"'”’»)]*$")
# In characters: where a paragraph ends at the next full stop, and where it ends without one.
_PARAGRAPH = 400
_LONGEST_PARAGRAPH = 800
_PAUSE = 3  # seconds


class _Line(NamedTuple):
    start: float
    end: float
    speaker: str | None
    text: str


def read(text: str, name: str) -> Document:
    paragraphs: list[list[_Line]] = []
    size = 0
    for line in _said_once(normalize(text)):
        if not paragraphs or _opens_a_paragraph(line, paragraphs[-1][-1], size):
            paragraphs.append([])
            size = 0
        paragraphs[-1].append(line)
        size += len(line.text)
    return Document([*map(_block, paragraphs)] or plain_blocks(text), text)


def _opens_a_paragraph(line: _Line, before: _Line, size: int) -> bool:
    if line.speaker != before.speaker or _NEW_VOICE.match(line.text) or size > _LONGEST_PARAGRAPH:
        return True
    is_due = size > _PARAGRAPH or line.start - before.end > _PAUSE
    return is_due and bool(_SENTENCE_END.search(before.text[-8:]))


def _block(lines: list[_Line]) -> Block:
    text = joined([line.text for line in lines], None).text
    minutes, seconds = divmod(int(lines[0].start), 60)
    time = f"at {minutes // 60}:{minutes % 60:02}:{seconds:02}"
    opening = _NEW_VOICE.match(text)
    return Block(text[opening.end() if opening else 0 :], section=time, speaker=lines[0].speaker)


def _said_once(text: str) -> Iterator[_Line]:
    """Rolling captions show a line again above the next one, or again with one more word."""
    shown: list[str] = []
    speaker, shown_until = None, 0.0
    for start, end, cue in _cues(text):
        lines = [each for each in cue.split("\n") if _plain(each)]
        texts = [*map(_plain, lines)]
        before = shown if start - shown_until < 1 else []
        again = max(n for n in range(len(texts) + 1) if not n or before[-n:] == texts[:n])
        new = texts[again:]
        for kept in range(min(len(before), len(texts))):
            is_longer = texts[kept].startswith(f"{before[-1]} ")
            if not again and is_longer and before[len(before) - 1 - kept : -1] == texts[:kept]:
                new = [texts[kept].removeprefix(f"{before[-1]} "), *texts[kept + 1 :]]
        for line, said in zip(lines[len(lines) - len(new) :], new, strict=True):
            if voice := _VOICE.search(line):
                speaker = _plain(voice[1])
            elif named := _NAMED.match(said):
                speaker = named[1].strip()
            elif _NEW_VOICE.match(said):
                speaker = None
            yield _Line(start, end, speaker, said.removeprefix(f"{speaker}: " if speaker else ""))
        shown, shown_until = texts or shown, end
        if texts and _SENTENCE_END.search(texts[-1][-8:]):
            speaker = None  # a cue with no name may be anyone's


def _cues(text: str) -> Iterator[tuple[float, float, str]]:
    for start, end, speaker, said in _DIALOGUE.findall(text):
        voice = f"<v {speaker}>" if speaker else ""
        yield _seconds(start), _seconds(end), voice + re.sub(r"\\[Nnh]", " ", said)
    _, *pieces = _TIMING.split(text)
    for start, end, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        # After an empty line come notes and the next cue's name. Some files leave that line out.
        cue, gap, _ = rest.partition("\n\n")
        if not gap and rest is not pieces[-1]:
            cue = re.sub(r"\n\d+ *\n\Z", "", cue)
        yield _seconds(start), _seconds(end), cue


def _plain(line: str) -> str:
    return squeeze(normalize(html.unescape(_TAG.sub("", line))))


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))
