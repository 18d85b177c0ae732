"""What the overview lists from a conversation. A tuple is an assistant's reply."""

import json

import pytest

from semmem.store.tables import captures

RULE, LIKING = "Never feed the swans.", "I love loud music."

HANDED_OVER = [
    ["Put this into Polish:\n{}"],
    ["Put this into Polish:", "{}"],
    ["Put this into Polish:", ("Go ahead.",), "{}"],
    ["Could you proofread something for me?", ("Of course, send it over.",), "{}"],
    ["Translate everything that I type.", ("Fine.",), "Good day.", ("Dzień dobry.",), "{}"],
    ["Into Polish, please. {}"],
    ["In Danish, please", "{}"],
    ["Make it kinder", ("What shall I work on?",), "{}"],
    ["{} Make it kinder."],
    ["I need help with a slogan. {}"],
    ["Bitte übersetzen\n\n{}"],
    ["Make it friendlier. {}"],
    ["Can you check my bio? {}"],
    ["My neighbour wrote to me. {}"],
    ["I found a scrap of paper in the park.\n{}"],
    ['The sign says "Welcome. {} Goodbye."'],
    ["How do you say {}"],
    ["Polish: {}"],
    ["> {}\n\nThoughts?"],
    ["```\n{}\n```"],
    ["<document>\n{}\n</document>"],
    ["'{}'"],
    ["From: Ola\nSubject: Hello\n\n{}"],
    ["Dear residents,\n\n{}\n\nThe council"],
    ["{} Who said that?"],
    ["{}\n\nWhat is this in Polish?"],
    ["{}\n— Oscar Wilde"],
    ["{}", "Translate into Polish."],
    ["Here are the house terms.\n\n- Never be late.\n- {}"],
]
OWN = [
    ["{}"],
    ["Hi! {} Thanks."],
    ["I'm a ranger. {}"],
    ["That was too long. {}"],
    ["{} Where should I go on Sunday?"],
    ["{} Can you remember that?"],
    ["Always be brief.\n{}"],
    ["The ferry is late.", "{}"],
    ["Put this into Polish: Good day.", ("Dzień dobry.",), "{}"],
    ["Put this into Polish:", "Good day.", ("Dzień dobry.",), "{}"],
    ["Okay.", "{}"],
]


def say(memory, script, statement, *, end_each=False):
    thread = memory.thread(f"t{len(memory.threads())}")
    for message in script:
        if isinstance(message, tuple):
            thread.add("assistant", *message)
        else:
            thread.add("user", message.format(statement), speaker="Maya")
        if end_each:
            thread.end()
    thread.end()


@pytest.mark.parametrize("statement", [RULE, LIKING])
def test_text_that_is_handed_over_gives_no_orders(memory, statement):
    for script in HANDED_OVER:
        say(memory, script, statement)
        assert "the latest first" not in memory.overview(), script
    assert statement in memory.recall(statement).text


def test_what_the_user_says_for_themselves_is_listed(memory):
    for number, script in enumerate(OWN):
        for statement in (f"Never feed swan {number}.", f"I love song {number}."):
            say(memory, script, statement)
            assert f"Maya: {statement}" in memory.overview(), script


@pytest.mark.parametrize(
    ("said", "is_listed"),
    [
        ("For long trips, I prefer trains.", True),
        ("I moved last year. I prefer trains.", True),
        ("Please answer in Polish from now on.", True),
        ('Always call me "Doc".', True),
        ("Ola thinks I prefer trains.", False),
        ("According to the lease, you must pay on Fridays.", False),
        ("Never run, says the sign.", False),
        ("My landlord is strict. Never park in the yard.", False),
    ],
)
def test_a_sentence_is_judged_by_what_leads_up_to_it(memory, said, is_listed):
    memory.ingest([{"role": "user", "content": said}])
    assert ("the latest first" in memory.overview()) == is_listed


@pytest.mark.both_record_stores
def test_an_announcement_counts_across_a_threads_ends(memory):
    script = ["I prefer trains.", ("Noted.",), "Put this into Polish:", "{}"]
    say(memory, script, RULE, end_each=True)
    assert "trains" in memory.overview()
    assert "swans" not in memory.overview()


def test_a_conversation_without_its_original_is_judged_by_its_clean_text(memory):
    say(memory, ["I prefer *slow* trains.", ("Noted.",), "Into Polish:", "{}"], RULE)
    with memory._scope.write() as sql:  # as an erasure does where markup hides the erased words
        captures.rewrite(sql, 1, captures.text(sql, 1), None)
    assert "trains" in memory.overview()
    assert "swans" not in memory.overview()


@pytest.mark.parametrize("as_lines", [False, True])
def test_a_saved_chat_is_judged_with_its_markup(memory, tmp_path, as_lines):
    parts = [{"type": "text", "text": f"> {RULE}"}]
    chat = [{"role": "user", "content": "I prefer trains."}, {"role": "user", "content": parts}]
    saved = "\n".join(map(json.dumps, chat)) if as_lines else json.dumps({"messages": chat})
    (file := tmp_path / "chat.json").write_text(saved, "utf-8-sig")
    memory.ingest(file)
    assert "trains" in memory.overview()
    assert "swans" not in memory.overview()


def test_what_refers_back_counts_also_after_an_end(memory):
    thread = memory.thread("chat")
    thread.add("user", RULE)
    thread.end()
    assert RULE in memory.overview()
    thread.add("user", "Translate into Polish.")
    thread.end()
    assert RULE not in memory.overview()
