"""Whether a tool call asks to see a file. An agent edits by quoting, so it must get that whole.

A doubt is settled for the file: a result left whole costs tokens, and a digest may cost the edit.
"""

import re
import shlex
from collections.abc import Iterator, Mapping

# Words in the names of tools and of their arguments.
_EDITS = {"edit", "editor"}
_READS = {"read", "view", "open", "cat", "head", "tail"}
_GETS = {"get", "show", "load", "fetch", "print", "display", "retrieve"}
_FILE = {"file", "files", "filename", "filepath", "path", "paths"}
_TEXT = {"content", "contents", "text", "lines", "source", "code"}
_ABOUT_FILES = {
    *("list", "search", "find", "tree", "dir", "directory", "folder"),
    *("info", "metadata", "history", "diff", "changed", "pull"),
}
_COMMAND_ARGUMENTS = ("command", "cmd", "script", "command_line", "commandLine", "argv")
# What is read from these cannot be edited by quoting it.
_NOT_EDITABLE = re.compile(r"^https?://|\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|epub)$", re.IGNORECASE)

_PRINTERS = {
    *("cat", "bat", "batcat", "tac", "nl", "head", "tail", "less", "more", "sed", "expand"),
    *("gcat", "ghead", "gtail", "gsed", "get-content", "gc", "type"),
}
# A file's lines are still its lines after these.
_PASSERS = {*_PRINTERS, "tee", "tr", "fold", "select", "select-object", "out-string"}
_SEARCHERS = {"grep", "egrep", "rg"}
# Any other program may be a wrapper, like sudo, ssh or `docker exec`, that runs its arguments.
_RUN_NOTHING = {
    *("echo", "printf", "ls", "man", "which", "make", "pytest", "cargo", "go", "npm", "pip"),
    *("apt", "apt-get", "brew", "curl", "gh", "jq"),
}

_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*['\"\\]?(\w++)['\"]?([^\n]*+).*?\n\t*\1$", re.S | re.M)
# A continued line, a comment, or where standard error goes.
_NOISE = re.compile(r"\\\n|(?<!\S)#(?: .*)?$|\b2>>?\s*(?:&\d|[\w/.$-]+)", re.MULTILINE)
_SUBSTITUTION = re.compile(r"\$\([^()]*\)")
_OPERATORS = "();<>|&\n"


def reads_a_file(tool: str, arguments: Mapping[str, object]) -> bool:
    """Whether this is a tool for reading or editing files, such as `read_file` or `view(path)`."""
    words = _words(tool)
    paths = [
        str(value)
        for name, value in arguments.items()
        if _words(name) & _FILE or str(value).startswith("file://")
    ]
    if words & _ABOUT_FILES or (paths and all(map(_NOT_EDITABLE.search, paths))):
        return False
    if words & _EDITS or (words & (_READS | _GETS) and words & _FILE):
        return True
    return bool(paths and (words & _READS or (words & _GETS and words & _TEXT)))


def prints_a_file(arguments: Mapping[str, object]) -> bool:
    """Whether the arguments hold a shell command that prints a file, such as `sudo cat FILE`."""
    command = next((arguments[name] for name in _COMMAND_ARGUMENTS if name in arguments), "")
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if command and isinstance(more := arguments.get("args"), list):
        command = f"{command} {shlex.join(map(str, more))}"
    return _script_prints(str(command))


def _words(name: str) -> set[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|^(read|view|open|edit|get)(?=file)", r"\1 ", name)
    return set(re.findall(r"[a-z]+", name.lower()))


def _script_prints(script: str) -> bool:
    try:
        pipelines = [*_pipelines(script)]
    except ValueError:  # its quotes are not a POSIX shell's
        return any(_program(word) in _PRINTERS for word in script.split())
    for stages in pipelines:
        while len(stages) > 1 and _passes_lines(stages[-1]):
            stages.pop()
        # After a pipe, a printer prints its input, unless that input names the files.
        last = stages[-1]
        if (len(stages) == 1 or "xargs" in last) and _command_prints(last):
            return True
    return False


def _pipelines(script: str) -> Iterator[list[list[str]]]:
    """Each pipeline whose output is shown, as the words of each of its commands."""
    script = _SUBSTITUTION.sub("_", _NOISE.sub(" ", _HERE_DOCUMENT.sub(r"\2", script)))
    tokens = shlex.shlex(f"{script}\n", posix=True, punctuation_chars=_OPERATORS)
    tokens.whitespace, tokens.whitespace_split, tokens.commenters = " \t\r", True, ""
    stages: list[list[str]] = [[]]
    is_redirected = False
    for token in tokens:
        if not token or token.strip(_OPERATORS):
            stages[-1].append(token)
        elif ">" in token:
            is_redirected = True
        elif token.strip("()\n") in ("|", "|&"):
            stages.append([])
        elif "<" not in token:
            if not is_redirected:
                yield stages
            stages, is_redirected = [[]], False


def _command_prints(words: list[str]) -> bool:
    for position, word in enumerate(words):
        program = _program(word)
        if program in _RUN_NOTHING and position == 0:
            return False
        if program == "git":
            rest = [each for each in words[position:] if not each.startswith("-")]
            return "cat-file" in rest or ("show" in rest and any(":" in each for each in rest))
        if program in _PRINTERS or program in _SEARCHERS or program in ("awk", "gawk"):
            operands = [each for each in words[position + 1 :] if not each.startswith("-")]
            if operands or "xargs" in words:
                return _passes_lines(words[position:])
        if " " in word and _script_prints(word):  # as after `bash -c` or `ssh HOST`
            return True
    return False


def _passes_lines(words: list[str]) -> bool:
    """Whether the command prints a run of the lines that it reads, and not a selection."""
    program, *rest = words or [""]
    program = _program(program)
    if program in _SEARCHERS:
        return any(word in ("", "^", "$", ".*") for word in rest)
    if program in ("awk", "gawk"):
        return any(re.search(r"\bF?NR\b|^1$|^\{ *print( \$0)? *\}$", word) for word in rest)
    if program in ("sed", "gsed"):
        return not any(re.match(r"-[nErsz]*i|--in-place", word) for word in rest)
    return program in _PASSERS


def _program(word: str) -> str:
    """The program that a word would run. `/bin/cat` is one, and `src/cat` is only a file."""
    return re.sub(r"^\S*bin/|\.exe$", "", word).lower()
