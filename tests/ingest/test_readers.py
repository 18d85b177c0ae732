import json

import pytest

from semmem import InputError
from tests.support import all_facts, pdf_of, texts

ARTICLE = " ".join(
    f"Paragraph sentence number {n} describes the tidal barrage in detail." for n in range(14)
)
PAGE = f"""<!doctype html><html><head><title>Tidal power</title>
<meta property="article:published_time" content="2024-05-31T08:00:00Z">
<script>track()</script></head>
<body><nav><a href="/">Home</a> <a href="/shop">Shop</a></nav><article><h1>Tidal power</h1>
<p>{ARTICLE}</p><h2>Output</h2><p>Two stations report their output.</p>
<table><tr><th>Station</th><th>Capacity</th></tr><tr><td>Rance</td><td>240 MW</td></tr>
<tr><td>Sihwa</td><td>254 MW</td></tr></table>
</article><footer>Cookie settings</footer></body></html>"""


def facts_of(memory, content, **options):
    memory.ingest(content, **options)
    return all_facts(memory)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Okafor paid $4.2 billion in the U.S. in 2020.", "Nobody objected."],
        ["Er wurde am 3. Oktober 1990 in St. Gallen geboren.", "Danach zog er nach Bern."],
        ["黑豹队只丢了308分。", "他们排名第六！"],
        ["Panic! at the Disco is a band.", "See example.org for more."],
        ["यह पहला वाक्य है।", "यह दूसरा है।"],
    ],
)
def test_prose_is_split_into_its_sentences(memory, sentences):
    assert texts(facts_of(memory, " ".join(sentences))) == sentences


def test_lines_that_are_not_prose_stay_apart(memory):
    lines = ["name: pump 4", "status: leaking", "- order a new seal", "- call the plumber"]
    assert texts(facts_of(memory, "\n".join(lines))) == lines


def test_a_sentence_too_long_for_one_fact_is_split_and_none_is_lost(memory):
    words = [f"item{n}" for n in range(900)]
    found = texts(facts_of(memory, " ".join(words)))
    assert len(found) > 5
    assert " ".join(found).split() == words


def test_markdown_gives_title_headings_rows_and_code(memory):
    text = """# Pumps\n\n## Prices\n
The **small** pump is [cheap](https://x.example), see `__init__`.

| Model | Price |\n|---|---|\n| P1 | $10 |\n
- first item\n- second item\n\n```\nrun(2*3)\n```\n\n## Empty"""
    facts = facts_of(memory, text)
    assert texts(facts) == [
        "The small pump is cheap, see __init__.",
        "Model: P1; Price: $10",
        "first item",
        "second item",
        "run(2*3)",
        "Empty",
    ]
    assert (facts[1].title, facts[1].heading) == ("Pumps", "Prices")


def test_html_gives_main_text_title_date_and_tables(memory):
    facts = facts_of(memory, PAGE, source="https://example.org/tides")
    row = next(fact for fact in facts if "Sihwa" in fact.text)
    assert (row.text, row.heading, row.title) == (
        "Station: Sihwa; Capacity: 254 MW",
        "Output",
        "Tidal power",
    )
    assert row.date.date().isoformat() == "2024-05-31"
    assert row.valid_from == row.recorded_at
    assert len(facts) == 17
    assert not any(word in " ".join(texts(facts)) for word in ("Shop", "Cookie", "track"))


def test_a_pdf_gives_page_numbers(memory):
    facts = facts_of(memory, pdf_of("Glaciers carve valleys.", "Moraines mark their reach."))
    assert [(fact.text, fact.quote.page) for fact in facts] == [
        ("Glaciers carve valleys.", 1),
        ("Moraines mark their reach.", 2),
    ]
    assert "p. 2" in memory.recall("moraines").text


def test_a_pdf_without_text_is_called_scanned(memory):
    with pytest.raises(InputError, match="scanned"):
        memory.ingest(pdf_of(""))


RESULTS = [
    {"title": "Owls", "url": "https://a.example", "content": "Owls hunt at night.", "score": 0.9},
    {
        "title": "Bats",
        "link": "https://b.example",
        "snippet": "Bats <b>echolocate</b>.",
        "date": "2024-01-05",
    },
]


@pytest.mark.parametrize(
    "result",
    [
        RESULTS,
        json.dumps(RESULTS),
        {"query": "night", "results": RESULTS},
        {"web": {"results": RESULTS}},
    ],
)
def test_search_results_become_one_source_for_each_url(memory, result):
    facts = facts_of(memory, result, source="search")
    assert [(fact.source, fact.title, fact.text) for fact in facts] == [
        ("https://a.example", "Owls", "Owls hunt at night."),
        ("https://a.example", "Owls", "score: 0.9"),
        ("https://b.example", "Bats", "Bats echolocate."),
    ]
    assert facts[2].date.year == 2024


def test_an_answer_beside_search_results_is_kept(memory):
    facts = facts_of(memory, {"answer": "Both fly.", "results": RESULTS}, source="search")
    assert (facts[-1].source, facts[-1].text) == ("search", "answer: Both fly.")


def test_other_json_becomes_records(memory):
    order = (
        '{"order_id": "A7", "total": 1.10, "paid": true, "items": [{"name": "seal", "count": 2}]}'
    )
    assert [(fact.heading, fact.text) for fact in facts_of(memory, order)] == [
        (None, "order_id: A7; total: 1.10; paid: true"),
        ("A7 > items", "name: seal; count: 2"),
    ]


def test_text_that_only_starts_like_json_is_text(memory):
    assert texts(facts_of(memory, "[1] Smith wrote this.")) == ["[1] Smith wrote this."]


def test_messages_keep_their_speakers(memory):
    facts = facts_of(
        memory,
        [
            {"role": "user", "name": "Ines", "content": "I moved to Porto. The flat is small."},
            {
                "role": "assistant",
                "content": [{"type": "text", "text": "Congratulations on the move!"}],
            },
        ],
    )
    assert [(fact.speaker, fact.text) for fact in facts] == [
        ("Ines", "I moved to Porto."),
        ("Ines", "The flat is small."),
        ("assistant", "Congratulations on the move!"),
    ]
    assert "> Ines: I moved to Porto." in memory.recall("Where does Ines live?").text
