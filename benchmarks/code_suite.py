"""Questions about code: a docstring's first sentence asks for the function it was taken from."""

import ast
import random
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchmarks.corpus import SENTENCE_BREAK, Corpus, Question, Source

MEASURED_MODULES = (
    *("calendar", "configparser", "ftplib", "gzip", "imaplib", "ipaddress", "mailbox", "netrc"),
    *("shutil", "smtplib", "statistics", "tarfile", "textwrap"),
)


def code(modules: Sequence[str], sample: int) -> list[Corpus]:
    """These modules of the running Python's own library, without their docstrings."""
    loaded = [_module(name) for name in modules]
    questions = [question for _, asked in loaded for question in asked]
    chosen = random.Random(0).sample(questions, min(sample, len(questions)))
    return [Corpus([source for source, _ in loaded], chosen)]


@cache
def _module(name: str) -> tuple[Source, list[Question]]:
    text = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_text(encoding="utf-8")
    lines = dict(enumerate(text.split("\n"), 1))
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
    documented = [
        node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, kinds) and ast.get_docstring(node)
    ]
    for docstring, *rest in (node.body for node in documented):
        for number in range(docstring.lineno, (docstring.end_lineno or 0) + 1):
            del lines[number]
        if not rest:
            lines[docstring.lineno] = " " * docstring.col_offset + "pass"
    questions = []
    for node in documented:
        if isinstance(node, ast.FunctionDef):
            opening = " ".join(str(ast.get_docstring(node)).partition("\n\n")[0].split())
            asked = SENTENCE_BREAK.split(opening)[0]
            body = [lines[n] for n in range(node.lineno, (node.end_lineno or 0) + 1) if n in lines]
            if len(asked.split()) >= 5 and 3 <= len(body) <= 20:
                questions.append(Question(asked, body, all, f"{name}.py"))
    return Source(f"{name}.py", "\n".join(lines[n] for n in sorted(lines)), None), questions
