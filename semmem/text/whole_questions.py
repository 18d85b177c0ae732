"""Telling a question about a source as a whole: it asks nothing specific, and may name the source.

It points at a source or asks for a summary, and all its other words are about documents or about
asking. A word counts as such by a list, or by its place: any verb may open "… this paper for me".
An embedding cannot tell the two kinds apart, since the noun decides it: "Who funded this study?"
lies very near to "What did this study find?".
"""

import re
from typing import NamedTuple

from semmem.text.patterns import lazy
from semmem.text.terms import STOP_WORDS, UNSPACED, fold

SUMMARIZE = "Summarize this document"

# Spaces are put around these runs, since each use of their class adds 5 ms to compiling a pattern.
_UNSPACED_RUN = lazy(f"[{UNSPACED}]+")
_LETTER = r"[^\W_]"
_WORD = lazy(f"{_LETTER}+")
_LONGEST_QUESTION = 300


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    """Matches any of these patterns for a word. In them, "*" is any ending and "_" a space."""

    def either(words: str) -> str:
        patterns = sorted(fold(words).split(), key=len, reverse=True)
        return "|".join(patterns).replace("_", " ").replace("*", f"{_LETTER}*")

    whole_word = rf"(?<!{_LETTER})(?:{either(spaced)})(?!{_LETTER})"
    return lazy(f"{whole_word}|{either(unspaced)}", re.IGNORECASE)


# These ask for the whole by themselves.
_SUMMARY = _any_of(
    r"""summar* sum(?=_(?:.{1,40}_)?up\b) overview synopsis abstract gist recap* rundown run-down
    nutshell takeaways? take-?(?:home|aways?) highlights tl.?dr bottom_line big_picture essence
    upshot crux eli5 (?:this|it)_(?:all_)?about elevator_pitch lowdown cliff.?s?_?notes one-liner
    zusammenfass* zusammengefasst fass(?:e|en|t)?(?=_.+zusammen) überblick worum wovon
    kernaussage* hauptaussage* samenvatting waarover
    resum(?:e|ez|er|a)(?=[-_](?:moi|ce|cet|cette|le|la|l|el|este|esta|o|a)\b) un_resume resumen
    resumir resumo riassum* riassunto перескаж* резюмир* краткое_содержание""",
    "总结 概括 概述 摘要 概要 要約 要点 要旨 まとめ 大意",
)
_ABOUT = _any_of(r"about(?=\W{0,3}$|[,?]|_in_|_th(?:is|ese|e)_\w+\W{0,3}$)", "关于 について")
# These do so together with a source, or with a word such as "main".
_CONTENT = _any_of(
    r"""what(?:_is|.s)_(?:in|this) says? demonstrat* reveal* establish* accomplish* convey*
    saying talk* cover(?:s|ed|ing)? discuss(?:es|ed|ing)? describ* description explains?
    walk_me deals? shows? presents? finds? found discover(?:s|ed)? conclu*
    contribut(?:es?|ions?) propos(?:es?|ed|ing|al) argu(?:es?|ed|ing) address(?:es)?
    solv(?:es?|ing) tackles? investigat(?:es?|ed|ing) examin(?:es?|ed|ing) achieves? trying
    contains? claims? findings? arguments? topics? subject themes? thesis ideas? points?
    messages? insights? purpose goals? aims? objectives? focus scope kind contents? outline
    lessons learn premise story novelty significance motivation
    geht handelt steht thema inhalt* fazit erkenntnis* aussage* gaat onderwerp
    parle traite sujet idees? trata habla tema hallazgos parla tratta sobre_o_que о_ч[её]м
    вывод* тема иде[яи] суть""",
    "讲 说 内容 结论 发现 主题 观点 贡献 介绍 結論 主題",
)
_RESULTS = _any_of(
    r"""results? outcomes? (?:haupt)?ergebnis* resulta* risultat* результат*""",
    "结果 結果",
)
_MAIN = _any_of(
    r"""main key central core major principal* primary overall important biggest headline top
    big essential wichtigste* zentrale* haupt* belangrijkste principaux основн* главн*""",
    "主要 核心 主な",
)
_SOURCE = _any_of(
    r"""papers? document[os]? docs? articles? stud(?:y|ies) reports? texts? files? pdfs? books?
    essays? work research preprint manuscript publication filing post page source piece memo
    (?:authors?|researchers|writers?)(?=_(?!of\b)\w|\W?s\b) whitepaper dissertation deck slides
    artikel* dokument* (?:jahres|geschäfts)?bericht* studie arbeit buch* aufsatz* datei verslag
    rapport etude texte livre articulo informe estudio texto libro artigo relatorio estudo
    articolo rapporto studio стать* документ* отч[её]т* исследовани* текст* книг*""",
    "论文 文章 报告 文档 文件 研究 本文 书 論文 文書 報告書 記事 レポート 資料",
)
_FILLER = _any_of(
    r"""please give provide write tell list want need like get know make made draw help
    understand read try brief* short* quick* concise* simple plain general broad high level
    executive most whole entire annual attached uploaded basically mainly mostly primarily
    essentially generally actually really exactly roughly up one two three four five few
    sentences? paragraph (?<!key_)words terms bullet english problem
    \d+(?=_(?:sentence|word|bullet|point|line)) lines version view digest sense new matters?
    going studied studies sets? out down over things? inside happen(?:s|ed) nature telling
    getting essentials parts? stuff everything anything question type sort no not need(?:ed|s)?
    looking how_(?:would|do|can|should) why(?=_(?:does|is)_.+(?:matter|important)) sich bei
    d(?:er|ie|as|en|em|es) dies* ein* es ist sind bitte kurz* gib mir sie du kannst können von
    vom zu über zusammen fass(?:e|en|t)? waar wat over dit deze het van een geef quoi quel* est
    sont ce cet* les? la l de un une fais faites moi donne* peux tu pouvez vous que cual* son el
    los las del est[ea] haz(?:me)? dame puedes por favor o os um uma e sao qua(?:l|is|li) da
    dest[ea] faca di cosa che quest[oa] il sono эт* как* кратко пожалуйста дай* в""",
    "这 那 篇 份 个 项 本 的 了 是 有 些 什么 哪 请 一下 帮 给 我 简要 简单 该 "
    "この は の を 何 です か して ください 教えて 書かれています",
)
_POINTER = (
    r"\b(?:this|these|that|the) (?-i:[A-Z\d][\w.-]* ){0,4}(?:whole |entire |annual |research )?"
    rf"(?:{_SOURCE.pattern})"
)
_POINTS = lazy(_POINTER, re.IGNORECASE)
# An order whose object is the source, as "Boil this paper down" and "Walk me through the report".
_ORDER = lazy(
    r"(?:(?:please|just|now|(?:can|could|would|will) you),? )*"
    r"(?!(?:what|who|which|why|how|is|are|search|scan|check|grep|find)\b)"
    r"(?P<verb>[a-z]+(?<![^s]s)(?<!ing)(?<!ed))"
    r"(?:(?: me| us)?(?: up| down| over| through| out)?| me(?: up| in)? on| the [\w ]{1,30} of)"
    rf" {_POINTER}(?!['’]s)",
    re.IGNORECASE,
)
# How the answer should be, and for whom. It follows the source, or the word for a summary.
_MANNER = lazy(
    r",?(?: down| up)? (?:(?:to|for) (?:me|us|my|an?|some\w+)\b|like\b|as (?:if|though)\b|so\b"
    r"|without\b|in(?:to)? (?:an?|one|two|three|\d+|under|less|plain|simple|lay\w*)\b).*",
    re.IGNORECASE,
)
_OF_ONESELF = lazy(r"(?:^|(?<=[.?!] ))(?:I|We|My)\b[^.?!]*[.!](?: |$)")
# "What did I say about it?" asks for what was said in a conversation.
_OF_A_TALK = lazy(r"\b(?:did|have) (?:I|we|you)\b", re.IGNORECASE)
_BEFORE_A_SOURCE = lazy(rf"(?:['’]s)?[ -](?:annual )?(?:{_SOURCE.pattern})", re.IGNORECASE)
# Stop words that ask for something specific.
_SPECIFIC = frozenset("who whom whose when where why which how many much before after".split())  # noqa: SIM905


class Word(NamedTuple):
    written: str
    is_a_name: bool
    # Whether it stands before a word for a source, as in "the tern paper".
    qualifies_a_source: bool


class Asked(NamedTuple):
    """What a question that may be about a whole source has besides the words that ask for that."""

    # It is about the whole only if all of these name the source.
    own: list[Word]
    needs_a_name: bool


def asked_of_the_whole(question: str) -> Asked | None:
    if len(question) > _LONGEST_QUESTION or _OF_A_TALK.search(question):
        return None
    text = _request_in(_UNSPACED_RUN.sub(r" \g<0> ", fold(question)).strip())
    has_source = _SOURCE.search(text)
    is_main = _MAIN.search(text) and (_CONTENT.search(text) or _RESULTS.search(text))
    is_plain, is_about = _SUMMARY.search(text) or is_main, _ABOUT.search(text)
    if is_plain or is_about or (has_source and _CONTENT.search(text)):
        return Asked(_own_words(text), needs_a_name=not is_plain and not has_source)
    is_a_question = has_source and _POINTS.search(text, 1) and not _own_words(text)
    return Asked([], needs_a_name=False) if is_a_question else None


def _request_in(question: str) -> str:
    """What is asked for, without remarks such as "I am new to this." and wishes for its form."""
    text = _OF_ONESELF.sub("", question) or question
    if _SOURCE.search(text) and (order := _ORDER.match(text)):  # most never compile the second
        text = f"summarize{text[order.end('verb') :]}"
    if summary := _SUMMARY.search(text):
        end = max(each.end() for each in (summary, *_POINTS.finditer(text)))
        if _MANNER.match(text, end):
            return text[:end]
    return text


def _own_words(text: str) -> list[Word]:
    roles = (_SUMMARY, _ABOUT, _CONTENT, _RESULTS, _MAIN, _SOURCE, _FILLER)
    general = {at for role in roles for each in role.finditer(text) for at in range(*each.span())}
    rest = "".join(" " if at in general else sign for at, sign in enumerate(text))
    own = []
    for word in _WORD.finditer(rest):
        written = word[0]
        if written.casefold() in STOP_WORDS - _SPECIFIC:
            continue
        is_capitalised = word.start() > 0 and written != written.lower()
        qualifies = bool(_BEFORE_A_SOURCE.match(text, word.end()))
        is_a_name = is_capitalised or qualifies or any(map(str.isdigit, written))
        own.append(Word(written, is_a_name, qualifies))
    return own
