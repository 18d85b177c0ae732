"""The places where a value stands in relation to its name, whatever the language."""

import re
from collections.abc import Iterator

from semmem.text.patterns import lazy
from semmem.text.secrets.literals import QUOTED, judged, literal, quoted, stricter
from semmem.text.secrets.names import Meaning, Mention
from semmem.text.secrets.values import Look, Secret

_QUOTE = r"""\\{0,3}["'`]"""
_TYPE = r"[&*]?(?:'static )?[A-Za-z][\w.:]{0,30}(?:[<\[(][\w ,|.&]{0,40}[>\])])?[?!]?(?: \| \w+)?"
_ASSIGNMENT = lazy(
    rf"""
    # What closes the name: a quote, a bracket, emphasis, leading dots, accessors or an owner
    (?:{_QUOTE}|&quot;)?
    (?:\[\w{{0,20}}\]|[\])}}]|\*\*|__|\$|[ ]?\.{{2,40}}|[ ]\{{[\w ;]{{1,30}}\}}
      |(?i:[ ]for[ ]\S{{1,60}}(?=[ ]=)))?
    # Its type
    (?:(?<!["'])(?::[ ]?|[ ]{{1,9}}(?:As[ ])?){_TYPE}(?=[ ]{{1,40}}:?=[ ]|[ ]?=[ ]?["']))?
    [ \t]{{0,60}}+
    # A sign that compares it, assigns to it or gives it a default
    (?P<sign>[!=]==?(?=\s*["'])|=>|[:?|+]{{0,2}}=|<-|(?:\?\?|\|\||\?:|or|->)(?=[ ]?["'])
      |:-(?=\S)|:(?!:)|：)
    (?:\*\*(?=[ ]))?[ \t]{{0,60}}+
    # A tag on the value
    (?:(?:!!\w+|&[a-z_]+|\s+string\(\d+\))[ ](?=\S))?
    """,
    re.VERBOSE,
)
# As in `user, password = "a", "b"`.
_TARGETS = lazy(r"(?:\b\w{1,30}, )+$")
_STRINGS = lazy(r"""(?:["'][^"'\n]{0,200}["'](?:, )?){2,6}(?![:\w])""")
_NEXT_LINE = lazy(
    r"(?:<<[-~]?\W?[A-Z]+\W?\n[ \t]{0,60}+"
    r"|(?:[|>][+-]?|[(\[\\])?[ \r\x1f]{0,4}\n[ \t]{1,60}+(?:- )?)"
    r"(?![\w\"'-]+:\s)"
)
_ALONE = lazy(r"\S{1,8000}+[ \r\x1f]*(?:\n|$)")
# What may wrap a string: a constructor, a cast, a list, or a lookup that it is the default for.
_WRAPPER = lazy(
    r"(?:(?:new |&|\[\])?[\w.:!<>-]{0,40}[(\[{] ?(?:\w+[=:] ?)?){1,3}"
    r"|[^\n;,]{1,80}? (?:\|\||\?\?|\?:|or) "
)
_SECOND_ARGUMENT = lazy(rf"{_QUOTE},\s{{0,40}}(?:default\w*\s?[=:]\s?)?")
# What hands a string to the name before it: a comparison, a form's field, an option or a tuple.
_CARRIER = lazy(
    r"""\W{0,4}\.(?i:equals|send_?keys|type|fill|val|set\w*)\(|\{| --(?:body|secret-string)[ =]"""
    r"""|, (?:<<)?(?="[^"\n]{1,200}"(?:>>)?\})"""
)
_VALUE_BEFORE = lazy(r'\((?="[^"]+", for\w+: "$)')
_SETTER = lazy(r"(?i:define|set|put|add|env|default|header|property|fill)\w*\(\s*\W{1,4}[\w.]*$")
_ANOTHER = lazy(rf"{_QUOTE}(?: [-=]> |(?P<comma>,)\s{{0,40}})")
_ELEMENT = lazy(
    r"""["']?(?:\s[^<>]{0,200})?>\s{0,60}(?:<!\[CDATA\[)?"""
    r"""(?P<value>[^<\n]{1,8000}?)(?:\]\]>)?\s{0,60}</"""
)
_OPENING_TAG = lazy(r"""<(?:[\w.]+[:.])?$|<[\w:]+ [^<>]*(?:name|key|id)=\\?["'][\w.:/]*$""")
_AS_NAME = lazy(
    r"""(?i:name|key|id|variable|type|param\w*)\\?["']?\s?[\s:=>]\s*\\?["']?[\w./:]*$"""
)
_VALUE_FIELD = lazy(
    rf"""(?:(?<![\w-])(?:--|Parameter|Secret)?(?i:value|default(?:Value)?)(?:{_QUOTE})?
    (?:[ ]{{0,20}}[:=]|(?=[ ]["']))[ ]{{0,20}}|--value[ ]|<(?:value|string)>)""",
    re.VERBOSE,
)
_OTHER_RECORD = lazy(
    r"""(?i:(?<!/)\b(?:name|key)\W?\s?[:=>])|\}|/>|\n\s*(?:- |\n)|\w(?:From|Ref)\b"""
)
_VALUE_FIRST = lazy(rf"""\bvalue(?:{_QUOTE})?\s?[:=]\s?(?=\S+,?\s*\W{{0,2}}(?:name|key)\W+$)""")
_SPACE = lazy(r"[ \t]{1,60}+(?:(?:\||\\\r?\n)[ \t]{1,60}+|\d (?=\S{6}))?|[ \r]?\n *- ")
_LINE_END = lazy(r"[ \t;|]*(?:[\r\n\x1f#]|$)")
_SENTENCE = lazy(
    r"(?: (?:for|to|of|on|at)(?: [\w'’@.-]{1,40}){1,4}?(?= is | was |:))?"
    r"(?:(?P<verb>\s(?:is|was|ist|lautet|est|es|to)(?: now| set to)?:?\s)"
    r"|(?: \([\w ]{1,30}\)| \d)?: )"
)
_SOMEONES = lazy(r"(?:\b(?:my|our|his|her|their|the|wi-?fi|mein|das|mon|mi)|'s)\b", re.I)


def beside(text: str, name: Mention) -> Iterator[Secret]:
    """The secret that this mention of a name introduces, and any that follow it in a series."""
    before = text[max(name.start - 80, 0) : name.start]
    for place in (_assignment, _argument, _element, _pair, _sentence, _after_a_space):
        if found := place(text, name, before):
            break
    while found:
        yield found
        # A plan shows `"old" -> "new"`, and a list has several.
        is_list = "[" in text[name.end + 2 : min(name.end + 8, found.start)]
        more = _ANOTHER.match(text, found.end)
        if not more or (more["comma"] and not is_list):
            return
        found = quoted(text, more.end(), name.meaning)


def _assignment(text: str, name: Mention, before: str) -> Secret | None:
    """`name = value` or `name: value`, with any type, wrapper or line break between."""
    if not (match := _ASSIGNMENT.match(text, name.end)):
        return None
    at, meaning = match.end(), name.meaning
    is_choice = match["sign"] == ":" and "? " in before and re.search(r"\? \W?[\w.]*$", before)
    # Test runners print "PASS: name", and a path may end in a secret's word.
    if is_choice or (match["sign"] == ":" and text[name.start : name.end] in ("PASS", "Pass")):
        return None
    if before.endswith("/") and text[name.end] == ":" and not before.endswith(":/", 0, -1):
        meaning = stricter(meaning, Look.RANDOM)
    if before.endswith(", ") and (targets := _TARGETS.search(before)):
        items = _STRINGS.match(text, at)
        strings = [*QUOTED.finditer(text, *items.span())] if items else []
        if len(strings) == targets[0].count(",") + 1:
            at = strings[-1].start()
    if below := _NEXT_LINE.match(text, at):
        if not _ALONE.match(text, below.end()):
            return None
        return literal(text, below.end(), stricter(meaning, Look.MIXED), name)
    wrapper = None if QUOTED.match(text, at) else _WRAPPER.match(text, at)
    if wrapper and (found := quoted(text, wrapper.end(), stricter(meaning, Look.MIXED))):
        return found
    return literal(text, at, meaning, name)


def _argument(text: str, name: Mention, before: str) -> Secret | None:
    """`set("name", "value")`, `setName("value")` or `set("value", for: "name")`."""
    if before.endswith(': "') and (call := _VALUE_BEFORE.search(before)):
        return quoted(text, name.start - len(before) + call.end(), name.meaning)
    if carrier := _CARRIER.match(text, name.end):
        return quoted(text, carrier.end(), stricter(name.meaning, Look.MIXED))
    if text.startswith("(", name.end):
        is_setter = re.match("set|with", text[name.start : name.end], re.I) or before.endswith(".")
        if is_setter:
            return quoted(text, name.end + 1, name.meaning)
        if name.meaning.look == Look.ANY or text[name.start].isupper():
            return quoted(text, name.end + 1, stricter(name.meaning, Look.MIXED))
        return None
    if not (match := _SECOND_ARGUMENT.match(text, name.end)):
        return None
    if text.startswith("--", name.start) or _SETTER.search(before):
        found = quoted(text, match.end(), name.meaning)
        return None if found and text.startswith("-", found.start) else found
    if re.search(rf"(?:[({{]\s*|\w\(\w+, |[\[,]\s*\[){_QUOTE}[\w.:#]*$", before):
        return quoted(text, match.end(), stricter(name.meaning, Look.MIXED))
    return None


def _element(text: str, name: Mention, before: str) -> Secret | None:
    """`<name>value</name>` or `<entry key="name">value</entry>`."""
    if "<" in before and (match := _ELEMENT.match(text, name.end)) and _OPENING_TAG.search(before):
        return judged(text, *match.span("value"), name.meaning)
    return None


def _pair(text: str, name: Mention, before: str) -> Secret | None:
    """A record with the name in one field and the value in another, or a name over its `value`."""
    after = text[name.end : name.end + 250]
    if not any(word in after or word in before for word in ("alue", "efault", "<string>")):
        return None
    if not _AS_NAME.search(before) and not re.match(rf"(?:{_QUOTE})?:\s*[{{\n]", after):
        return None
    field = _VALUE_FIELD.search(after)
    if field and not _OTHER_RECORD.search(after, 0, field.start()):
        return literal(text, name.end + field.end(), name.meaning)
    if earlier := _VALUE_FIRST.search(before):
        return literal(text, name.start - len(before) + earlier.end(), name.meaning)
    return None


def _sentence(text: str, name: Mention, before: str) -> Secret | None:
    """As in "the password for the guest network is …"."""
    match = _SENTENCE.match(text, name.end)
    if not match or match[0] == ": ":
        return None
    is_password = name.meaning == Meaning("password", Look.ANY)
    look = Look.MIXED if is_password else Look.LONG
    if is_password and (
        not match["verb"]
        or _SOMEONES.search(before[-30:])
        or re.match(r"\W?\d|\W", text[match.end() : match.end() + 2])
    ):
        look = Look.ANY
    return literal(text, match.end(), stricter(name.meaning, look))


def _after_a_space(text: str, name: Mention, before: str) -> Secret | None:
    """A command's flag, a directive or a row of two cells: `--name value`."""
    start = name.end + 1 if text.startswith(("'", '"'), name.end) else name.end
    if not (match := _SPACE.match(text, start)) or text.startswith("-", match.end()):
        return None
    written, meaning = text[name.start : name.end], name.meaning
    is_flag = written.startswith("-")
    # Alone, "pass" is a verb or a test's result.
    if written.lower() == "pass" or ("\n" in match[0] and not is_flag):
        return None
    if QUOTED.match(text, match.end()):
        is_statement = is_flag or (not written.istitle() and start == name.end)
        return quoted(text, match.end(), meaning if is_statement else stricter(meaning, Look.MIXED))
    if is_flag:
        return literal(text, match.end(), meaning)
    found = literal(text, match.end(), stricter(meaning, Look.MIXED), name)
    if not found or start > name.end:
        return None
    value = text[found.start : found.end]
    if not re.search(r"\d", value) or not re.match(r"[\w$!@#]", value):
        return None
    is_directive = _LINE_END.match(text, found.end)
    if meaning.look == Look.ANY and (is_directive or "-" not in value):
        return found
    return judged(
        text, found.start, found.end, stricter(meaning, Look.LONG if is_directive else Look.RANDOM)
    )
