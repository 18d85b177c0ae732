"""Stack traces: each exception, and then the innermost frames of the user's own code."""

import re
from itertools import chain, pairwise

from semmem.context.digests.plan import Choice, Plan, Result, in_turns

_PYTHON_FRAME = re.compile(r'[\s|]+File ".*", line \d')
_OTHER_FRAME = re.compile(r"\s+at \S.*[:(]|\s+\S+\.go:\d|\s+from \S+:\d")
_EXCEPTION = re.compile(
    r'(?:Caused by: |Exception in thread ".*" |Uncaught |\s+\| )?'
    r"[\w.$]*(?:Error|Exception|Interrupt|Exit|Throwable)\b|panic: |thread '.*'.* panicked"
)
_LIBRARY = re.compile(
    r"site-packages|dist-packages|lib/python\d|<frozen |node_modules|node:|/go/src/|/rustc/|/gems/"
    r"|at (?:java|javax|jdk|sun|scala|kotlin|org\.(?:junit|springframework|apache))\."
)
_DATED = re.compile(r"\d\d:\d\d:\d\d")
_FRAMES_FIRST = 2


def plan(result: Result) -> Plan | None:
    texts = result.texts
    python = [at for at, text in enumerate(texts) if _PYTHON_FRAME.match(text)]
    frames = python or [at for at, text in enumerate(texts) if _OTHER_FRAME.match(text)]
    if not frames or sum(bool(_DATED.search(text[:60])) for text in texts) > len(frames):
        return None  # no frames, or a timestamped log, which `logs.plan` handles
    # In Python the exception is the first line after the frames that is not indented.
    after_frames = (
        next((at for at in range(frame, end) if not texts[at][0].isspace()), None)
        for frame, end in pairwise([*python, len(texts)])
    )
    named = (at for at, text in enumerate(texts) if _EXCEPTION.match(text))
    exceptions = sorted({*named, *(at for at in after_frames if at)}, reverse=bool(python))
    # Python prints the innermost frame last, with its source below; the others print it first.
    inward = frames[::-1] if python else frames
    distinct = [*{texts[at]: at for at in reversed(inward)}.values()]
    inward = sorted(distinct, reverse=bool(python))
    own_first = sorted(inward, key=lambda at: bool(_LIBRARY.search(texts[at])))

    def frame(at: int) -> Choice:
        has_source = python and texts[at + 1 : at + 2] and texts[at + 1].startswith("    ")
        shown = range(at, at + 1 + bool(has_source))
        return Choice([result.line(each) for each in shown], units=[at])

    shown = [*map(frame, own_first)]
    urgent = in_turns(result.lines(exceptions), shown[:_FRAMES_FIRST])
    rest = chain(
        result.lines(result.matching[:3]),
        shown[_FRAMES_FIRST:],
        result.lines(result.head_and_tail()),
    )
    return Plan(urgent, rest, len(frames), "frames", failed=True)
