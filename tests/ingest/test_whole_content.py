"""Nothing of a document is dropped in silence, cut in two, or left as markup."""

import json

import docx
import pytest

from semmem.context.interception import Digester, with_digests
from semmem.text.sentences import sentence_spans
from tests.support import ConstantEmbedder, all_facts, survey, texts, word_file, zip_of


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


@pytest.fixture
def read(memory):
    def headings_by_text(content, name):
        memory.ingest(content, source=name)
        return {fact.text: fact.heading for fact in all_facts(memory)}

    return headings_by_text


def test_a_word_files_comments_and_page_headers_are_read_and_its_deletions_named(memory):
    def build(document):
        paragraph = document.add_paragraph("The quay is 90 metres long.")
        document.add_comment(paragraph.runs, "It was 85 when I measured.", author="Liv")
        document.sections[0].header.paragraphs[0].text = "Draft for the council"
        document.sections[0].footer.paragraphs[0].text = "Page 1 of 3"
        deleted = (
            f"<w:del {docx.oxml.ns.nsdecls('w')}><w:r><w:delText>Old</w:delText></w:r></w:del>"
        )
        paragraph._p.append(docx.oxml.parse_xml(deleted))

    [warning] = memory.ingest(word_file(build), source="quay.docx").warnings
    assert "tracked changes" in warning
    assert {fact.text: fact.heading for fact in all_facts(memory)} == {
        "The quay is 90 metres long.": None,
        "It was 85 when I measured.": "Comment by Liv > on The quay is 90 metres long.",
        "Draft for the council": "Page headers and footers",
    }


def test_a_comment_is_not_glued_into_its_sentence(read):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    content = (
        f'<o:document-content xmlns:o="{space}:office:1.0" xmlns:t="{space}:text:1.0" xmlns:d="d">'
        "<o:body><o:text><t:p>The quay <o:annotation><d:creator>Liv</d:creator><t:p>Which one?"
        "</t:p></o:annotation>is long.</t:p></o:text></o:body></o:document-content>"
    )
    file = zip_of({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert read(file, "quay.odt") == {
        "The quay is long.": None,
        "Which one?": "Comment by Liv > on The quay is long.",
    }


def test_rtf_marks_what_was_deleted_and_names_what_is_not_read(memory):
    file = rb"{\rtf1{\header Draft\par}The fee is {\deleted 40}{\revised 45} euros.\par}"
    assert "page headers" in memory.ingest(file, source="fee.rtf").warnings[0]
    assert texts(all_facts(memory)) == ["The fee is [struck: 40]45 euros."]


SUBTITLES = {
    "a.srt": "1\n00:01:01,000 --> 00:01:03,000\n<i>The lock opens</i>\n\n"
    "2\n00:01:03,000 --> 00:01:05,000\n{\\an8}at six &amp; closes\nat ten.\n",
    "rolling.vtt": "WEBVTT\n\nNOTE made by a machine\n\n01:01.000 --> 01:03.000 align:start\n \n"
    "The<01:01.500><c> lock</c><c> opens</c>\n\n01:03.000 --> 01:03.010\nThe lock opens\n \n\n"
    "01:03.010 --> 01:05.000\nThe lock opens\nat six & closes\n\n"
    "cue-4\n01:05.000 --> 01:07.000\nat six & closes\nat ten.\n",
    "growing.vtt": "WEBVTT\n\n01:01.000 --> 01:02.000\nThe lock\n\n01:02.000 --> 01:03.000\n"
    "The lock opens at six\n\n01:03.000 --> 01:04.000\nThe lock opens at six & closes at ten.\n",
    "a.sbv": "0:01:01.000,0:01:03.000\nThe lock opens\n\n"
    "0:01:03.000,0:01:05.000\nat six & closes at ten.\n",
    "a.ass": "[Script Info]\n[Events]\nDialogue: 0,0:01:01.00,0:01:05.00,Default,,0,0,0,,"
    "{\\i1}The lock opens\\Nat six & closes at ten.\n",
}


@pytest.mark.parametrize("name", [*SUBTITLES, "download"])
def test_subtitles_give_whole_sentences_once(read, name):
    facts = read(SUBTITLES.get(name, SUBTITLES["a.srt"]), name)
    assert facts == {"The lock opens at six & closes at ten.": "at 0:01:01"}


@pytest.mark.parametrize("form", ["<v {}>{}</v>", "{}: {}"])
def test_a_transcript_keeps_who_spoke(memory, form):
    said = [("Liv Berg", "I always take"), ("Liv Berg", "the early ferry."), ("Ola", "I walk.")]
    cues = (f"00:0{n}.000 --> 00:0{n}.900\n{form.format(*each)}\n\n" for n, each in enumerate(said))
    memory.ingest("WEBVTT\n\n" + "".join(cues), source="call.vtt")
    assert (
        memory.read("call.vtt").text == "Liv Berg: I always take the early ferry.\n\nOla: I walk."
    )
    assert "Liv Berg" in memory.recall("early ferry").text


CLASSES = {
    "cs": (
        "namespace Port;\n\npublic sealed class Lock : IGate\n{\n#region Fees\n%s\n#endregion\n}",
        "    /// <summary>In euros.</summary>\n    [Pure]\n    public Task<int> fee%d(int tons)\n"
        "    {\n        var sum = tons;\n\n        return sum;\n    }",
    ),
    "kt": (
        "data class Lock(\n    val depth: Int,\n) : Gate {\n%s\n}",
        "    override fun fee%d(\n        tons: Int,\n    ): Int {\n        return tons\n    }",
    ),
    "swift": (
        "extension Lock {\n%s\n}",
        "    @MainActor\n    func fee%d(for tons: Int) -> Int {\n        tons\n    }",
    ),
    "rb": (
        "class Lock < Gate\n%s\nend",
        "  # In euros.\n  def fee%d(tons)\n    tons\n  rescue Error\n    0\n  end",
    ),
    "php": (
        "<?php\nfinal class Lock\n{\n%s\n}",
        "    /**\n     * In euros.\n     */\n    public function fee%d($tons)\n    {\n"
        "        return $tons;\n    }",
    ),
}


@pytest.mark.parametrize("suffix", CLASSES)
def test_a_method_is_whole_and_under_its_class_with_no_grammar(memory, read, suffix):
    outline, method = CLASSES[suffix]
    code = outline % "\n\n".join(method % n for n in range(3))
    facts = read(code, f"lock.{suffix}")
    assert facts[method % 0] == facts[method % 1] == "Lock"
    assert memory.read(f"lock.{suffix}").text == code


def test_a_feeds_titles_are_text(memory, read):
    feed = (
        '<feed xmlns="http://www.w3.org/2005/Atom"><title type="html">Locks &amp;amp; weirs</title>'
        '<entry><title type="html">&lt;b&gt;Liv&amp;#8217;s&lt;/b&gt; log</title>'
        "<summary>It rained.</summary></entry>"
        "<entry><title>Why a &lt;b&gt; tag</title><summary>It is bold.</summary></entry></feed>"
    )
    facts = read(feed, "a.atom")
    assert (facts["It rained."], facts["It is bold."]) == ("Liv\u2019s log", "Why a <b> tag")
    assert all_facts(memory)[0].title == "Locks & weirs"


@pytest.mark.parametrize(
    ("kind", "shown", "expected"),
    [
        ("text/markdown", ["# Result\n", "The **lock** leaks."], "The lock leaks."),
        ("text/html", "<style>p {}</style><p>The <b>lock</b> leaks.</p>", "The lock leaks."),
        ("text/html", "<table><tr><th>a<th>b<tr><td>1<td>2</table>", "a: 1; b: 2"),
        ("application/json", {"leaks": 1}, '{"leaks": 1}'),
    ],
)
def test_a_notebook_gives_what_a_cell_displayed(read, kind, shown, expected):
    output = {"data": {"text/plain": ["<IPython.core.display.Shown object>"], kind: shown}}
    cells = [{"cell_type": "code", "source": "show()", "outputs": [output]}]
    cells.append({"cell_type": "markdown", "source": "That is all."})
    facts = read(json.dumps({"nbformat": 4, "cells": cells}), "a.ipynb")
    assert (facts[expected], facts["That is all."]) == ("output of cell 1", None)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.rst"])
@pytest.mark.parametrize("labels", ["(a) (b) (c)", "(i) (ii) (iii)", "i. ii. iii.", "(A) (B) (C)"])
def test_each_lettered_item_is_a_fact_with_its_label(read, name, labels):
    duties = ["moor at the quay;", "pay the fee; and", "leave by noon."]
    items = [" ".join(each) for each in zip(labels.split(), duties, strict=True)]
    assert [*read("A skipper must:\n\n" + "\n".join(items), name)] == ["A skipper must:", *items]


def test_a_pages_list_keeps_its_letters(read):
    page = '<ol type="i" start="4"><li>Moor here.</li></ol>'
    assert [*read(page, "a.html")] == ["iv. Moor here."]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Im 19. Jahrhundert kam ggf. Post mit dem Boot.", "Der Hafen war klein."],
        ["Die Zahl der Boote war 25.", "Dann kam der Winter."],
        ["M. Roux et Mme. Petit sont au port depuis 50 av. J.-C. à Nice.", "Il pleut."],
        ["La Dra. Ruiz vive en EE. UU. desde 1990.", "El puerto es pequeño."],
        ["Il dott. Neri cita la pag. 3 del libro.", "Piove."],
        ["A Dra. Lima mora na Av. Brasil.", "O porto é pequeno."],
        ["Dhr. Smit komt met o.a. Piet en mevr. Bos.", "Het regent."],
        ["Port przy ul. Długiej ma ok. 300 łodzi od 1990 r.", "W zimie jest pusty."],
        ["Dne 3. května přijel např. Novák.", "To je vše."],
        ["Den 17. mai kom båten kl. 12 til byen.", "Det regnet."],
        ["Liman 19. yüzyılda ve 2. Dünya Savaşı için yapıldı.", "Bu çok eski."],
        ["В 1990 г. на ул. Мира жил проф. Орлов.", "Он был стар."],
        ["We met Juan de la Cruz in room 12.", "Rain fell."],
    ],
)
def test_an_abbreviation_or_an_ordinal_ends_no_sentence(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


RESULTS = [
    {"url": f"https://example.org/{bird}", "title": bird, "content": survey(bird, 25)}
    for bird in ("terns", "eiders")
]
URLS = {each["url"] for each in RESULTS}
BLOCKS = {
    "one block": [json.dumps({"query": "birds", "results": RESULTS}, indent=2)],
    "a block each": [*map(json.dumps, RESULTS)],
    "after a few words": ["Found 2 results:", json.dumps(RESULTS)],
    "in a fence": [f"```json\n{json.dumps(RESULTS)}\n```"],
}


def purged(memory, blocks):
    call = {"type": "tool_use", "id": "a", "name": "search", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": blocks}
    history = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    memory.purge([{"role": "user", "content": "Count the birds."}, *history], keep=0)


def intercepted(memory, blocks):
    """As the gateway and the hook do it."""
    with_digests({"content": blocks}, None, 100, Digester(lambda: memory._session, "search", {}))


WAYS_IN = {
    "ingest": lambda memory, blocks: memory.ingest(blocks),
    "offload": lambda memory, blocks: memory.offload({"content": blocks, "isError": False}),
    "with structured content": lambda memory, blocks: memory.offload(
        {"content": blocks, "structuredContent": {"result": RESULTS}, "_meta": {}}
    ),
    "purge": purged,
    "intercepted": intercepted,
}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("form", BLOCKS)
def test_search_results_in_text_blocks_give_a_source_for_each_url(memory, way, form):
    WAYS_IN[way](memory, [{"type": "text", "text": text} for text in BLOCKS[form]])
    facts = all_facts(memory)
    assert {fact.source for fact in facts} >= URLS
    assert {fact.text for fact in facts if fact.source not in URLS} <= {"Found 2 results:"}


def test_search_results_in_a_text_block_are_a_table(memory):
    memory.offload({"content": [{"type": "text", "text": json.dumps(RESULTS)}]})
    assert {url for (url,) in memory.query("SELECT url FROM R1").rows} == URLS
