import io
import json
import re
import subprocess
import sys
import textwrap

import pytest

from semmem import InputError, NotFoundError, Researcher
from semmem.store.index import local
from semmem.store.tables import vectors
from semmem.threads import ending
from tests.histories import tool_round
from tests.support import BAKERY, LIGHTHOUSE, all_facts, holds, records, survey, texts

pytestmark = pytest.mark.both_record_stores

MARKED = "The keeper Zyxquor hid brandy under the stairs."


def test_an_erased_fact_is_blanked_in_its_sources_and_offsets_hold(memory, store):
    page = f"<html><p>{BAKERY} {MARKED.replace('hid', '<i>hid</i>')} {LIGHTHOUSE}</p></html>"
    memory.ingest(page, source="page")
    memory.ingest(f"{MARKED} Gulls nest there.", source="copy")
    assert memory.erase(fact=memory.search("Zyxquor")[0]) == 1
    assert memory.read("copy").text == "█" * len(MARKED) + " Gulls nest there."
    assert not holds(store, "zyxqu")
    assert len(all_facts(memory, include_closed=True)) == 10
    for fact in all_facts(memory):
        assert memory.read(fact.quote.capture).text[fact.quote.start : fact.quote.end] == fact.text


def test_an_erased_source_leaves_nothing_in_anything_made_from_it(memory, store, clock):
    url = "https://zyxquor.example/diary"
    memory.ingest(f"{MARKED} {survey('auk', 300)}", source=url, metadata={"by": "Zyxquor"})
    clock.advance(days=1)
    memory.ingest(f"# Zyxquor's diary\n\n{MARKED} Zyxquor left.", source=url)
    memory.ingest(BAKERY, source="bread")
    found = [{"url": url, "snippet": MARKED}, {"url": "https://b.example", "snippet": LIGHTHOUSE}]
    digest = memory.offload(found, source="search", query="brandy", budget=80)
    call = {"id": "1", "function": {"name": "fetch", "arguments": f'{{"url": "{url}"}}'}}
    history = [
        {"role": "assistant", "content": "I will look.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": digest},
    ]
    memory.purge(history, keep=0, budget=80)
    memory.thread("t").add("tool", digest)
    Researcher(memory).run("Who hid brandy?")
    assert memory.consolidate(force=True).status == "done"
    assert holds(store, "zyxqu")

    memory.erase(source=url)
    assert not holds(store, "zyxqu")
    assert "whale oil" in memory.read("R1").text
    assert "Sourdough" in memory.recall("Why does sourdough rise?").text
    memory.ingest(digest)
    assert not holds(store, "zyxqu")
    with pytest.raises(NotFoundError, match="do not try it again"):
        memory.read(url)


def test_erasing_a_source_spares_a_fact_that_has_another(memory):
    memory.ingest(f"{MARKED} Gulls nest on Varde.", source="a")
    memory.ingest(MARKED, source="b")
    assert memory.erase(source="S1") == 1
    assert [(fact.text, fact.sources) for fact in all_facts(memory)] == [(MARKED, ("b",))]
    assert memory.remember("Labels are never given out twice.").label == "S3"


def test_a_stub_outlives_a_restart_but_not_an_erasure(open_memory):
    with open_memory() as memory:
        memory.offload(survey("auk"), source="birds")
    memory = open_memory()
    assert memory.read("R1", raw=True).text == survey("auk")
    memory.erase(source="R1")
    assert "do not try it again" in memory.tools().call("read", {"source": "R1"})


def test_a_namespace_goes_with_its_name_and_others_stay(open_memory, store):
    theirs, ours = open_memory(namespace="Zyxquor"), open_memory()
    for memory, text in ((theirs, MARKED), (ours, BAKERY)):
        memory.ingest(text)
        memory.thread("t").add("user", text)
        memory.consolidate(force=True)
    assert theirs.erase(everything=True) == 1
    assert not holds(store, "zyxqu")
    assert (theirs.threads(), all_facts(theirs), theirs.stats().topics) == ([], [], 0)
    assert (len(all_facts(ours)), len(ours.threads())) == (3, 1)


def test_a_thread_is_erased_as_a_source(memory, store):
    memory.thread("t").add("user", MARKED)
    memory.thread("t").end()
    memory.thread("unended").add("user", "Zyxquor again.")
    assert [memory.erase(source=f"thread:{name}") for name in ("t", "unended")] == [1, 0]
    assert not holds(store, "zyxqu")


def test_an_erased_vector_leaves_the_index_files(open_memory, embedder, tmp_path):
    memory = open_memory(tmp_path / "own", quantization="none")
    memory.ingest(BAKERY)
    fact = memory.remember(MARKED)
    memory.flush()
    stored = vectors.encode(embedder.embed([MARKED]))
    forms = stored[0][:32], vectors.decode(stored)[0, :16].tobytes()
    assert all(holds(tmp_path / "own", form) for form in forms)
    memory.erase(fact=fact)
    assert not any(holds(tmp_path / "own", form) for form in forms)


def test_scrubbing_that_was_interrupted_is_done_on_opening(open_memory, tmp_path, monkeypatch):
    memory = open_memory(tmp_path / "own")
    memory.ingest(f"{BAKERY} {MARKED}", source="a")
    with monkeypatch.context() as patch:
        patch.setattr(type(memory._scope.store), "scrub", lambda *_: None)
        memory.erase(source="a")
        memory.close()
    assert holds(tmp_path / "own", "zyxqu")
    open_memory(tmp_path / "own")
    assert not holds(tmp_path / "own", "zyxqu")


def test_erase_takes_exactly_one_target_in_its_own_namespace(memory, open_memory):
    fact = memory.remember(MARKED, "a")
    for arguments in ({}, {"fact": fact, "source": "a"}, {"everything": "no"}):
        with pytest.raises(InputError, match="exactly one"):
            memory.erase(**arguments)
    for arguments in ({"fact": fact}, {"source": "a"}, {"source": fact.quote.capture}):
        with pytest.raises(NotFoundError):
            open_memory(namespace="other").erase(**arguments)
    assert texts(all_facts(memory)) == [MARKED]


def contents(memory, thread="t"):
    return [message.content for message in memory.thread(thread).transcript()]


def saved_runs(memory):
    lines = io.StringIO()
    memory.export(lines)
    rows = map(json.loads, lines.getvalue().splitlines())
    return [json.loads(each["row"]["state"]) for each in rows if each.get("table") == "runs"]


def test_a_shared_title_name_or_common_phrase_is_no_copy(memory):
    said = ["My thesis is on the Black Death", "See my lecture notes.", "Thank you very much."]
    page = "# Black Death\n\nThe plague reached Bergen in 1349. Thank you very much."
    memory.ingest(page, source="lecture notes")
    for text in said:
        memory.thread("t").add("user", text, metadata={"about": text})
    before = memory.thread("t").transcript()
    memory.erase(source="lecture notes")
    assert memory.thread("t").transcript() == before


@pytest.mark.parametrize("sentence", ["The count was 40.", "It fell by half during the cold May."])
def test_the_same_words_under_another_heading_stay(memory, sentence):
    page = f"## Terns\n\n{sentence}\n\n## Gulls\n\n**Note.** {sentence}"
    memory.ingest(page, source="birds")
    terns = next(fact for fact in all_facts(memory) if fact.heading == "Terns")
    assert memory.erase(fact=terns) == 1
    assert [f.heading for f in all_facts(memory) if f.text == sentence] == ["Gulls"]
    raw = memory.read("birds", raw=True).text
    assert (raw.count(sentence), raw.endswith(f"**Note.** {sentence}")) == (1, True)


def test_a_sentence_goes_from_an_older_version_where_it_followed_another(memory):
    for opening in ("Terns came.", "Terns left."):
        memory.ingest(f"{opening} It rained on Zyxquor.", source="diary")
    memory.erase(fact=memory.search("Zyxquor")[0])
    assert sorted(texts(all_facts(memory, include_closed=True))) == ["Terns came.", "Terns left."]


def test_an_unrelated_erasure_leaves_runs_and_logs_as_they_were(memory):
    memory.ingest(LIGHTHOUSE + " The keepers left notes.", source="varde")
    Researcher(memory).run("Which notes did the keepers leave?")
    history = [{"role": "user", "content": "Go."}, *tool_round("chat", {"c": survey("auk")})]
    handle = re.search(r"R\d+", memory.purge(history, keep=0, budget=90)[-1]["content"])[0]
    before = saved_runs(memory), memory.read(handle, raw=True)
    memory.remember("Puffins eat sand eels.")
    memory.erase(source="notes")
    assert (saved_runs(memory), memory.read(handle, raw=True)) == before


def test_a_run_goes_with_what_it_was_shown_and_forgets_what_it_only_read(memory, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "varde.txt").write_text(LIGHTHOUSE)
    (folder / "zyxquor.txt").write_text(BAKERY)
    Researcher(memory, sources=folder, budget=40).run("When was the lighthouse first lit?")
    memory.erase(source=folder / "zyxquor.txt")
    memory.erase(fact=memory.search("storm")[0])
    (run,) = saved_runs(memory)
    assert [step["subject"] for step in run["steps"][:2]] == ["varde.txt", "█" * 11]
    memory.erase(fact=memory.search("first lit in 1871")[0])
    assert saved_runs(memory) == []


def test_a_short_remark_goes_from_its_own_message_only(memory):
    for text in ("Are you ill?", "Yes. Since May.", "Is Maya at home?", "Yes. Until noon."):
        memory.thread("t").add("user" if text.startswith("Yes") else "assistant", text)
    memory.thread("t").end()
    memory.erase(fact=next(fact for fact in all_facts(memory) if fact.text == "Yes."))
    assert contents(memory)[1::2] == ["███. Since May.", "Yes. Until noon."]


def test_a_message_whose_markup_hides_an_erased_fact_goes_whole(memory, store):
    memory.thread("t").add("tool", "name,hides\nZyxquor,brandy\nIngrid,goats\nOla,hens")
    memory.thread("t").add("user", "Thanks.")
    memory.thread("t").end()
    memory.erase(fact=memory.search("Zyxquor")[0])
    assert not holds(store, "zyxqu")
    assert contents(memory)[1] == "Thanks."


@pytest.mark.parametrize("by_source", [False, True])
def test_the_same_words_elsewhere_are_listed_and_left_alone(memory, store, semmem, by_source):
    fact = memory.remember(MARKED, "diary")
    denial = f"The trial found no evidence that {MARKED.lower()} Terns nest here."
    memory.ingest(denial, source="trial")
    memory.ingest(f"<p>Gulls nest.</p><!-- {MARKED} -->", source="R9")
    memory.ingest("Auks dive.", source="page", metadata={"a": MARKED})
    memory.thread("t").add("user", f"I read that {MARKED.upper()} True?")
    Researcher(memory, budget=1).run(f"Is this so? {MARKED}")
    target = {"source": "diary"} if by_source else {"fact": fact}
    before = records(store)
    listed = ("trial", "[S3]", "page", "thread:t", "run:1")
    assert memory.erase(**target, dry_run=True).also_in == listed
    assert "  trial\n" in semmem("erase", "--source", "diary", "--dry-run").out

    erasure = memory.erase(**target)
    assert (erasure.also_in, erasure.edited_sources, erasure.edited_messages) == (listed, (), ())
    assert set(records(store)["texts"]) < set(before["texts"])
    assert all(records(store)[table] == before[table] for table in ("messages", "runs"))
    assert "  thread:t\n" in semmem("erase", "--fact", memory.remember(MARKED).id).out
    for name in listed:
        memory.erase(source=name)
    assert not holds(store, "zyxqu")


def test_a_note_that_holds_another_notes_words_stays(memory):
    denial = memory.remember(f"It is untrue that {MARKED.lower()}")
    assert memory.erase(fact=memory.remember(MARKED)).also_in == ("notes",)
    assert memory.read(denial.quote.capture).text == denial.text


def test_a_records_name_leaves_the_headings_of_its_nested_records(memory, store):
    story = "The lamp was trimmed at dusk, as ever. " * 6
    keepers = [
        {"name": name, "story": story, "boats": [{"hull": hull, "oars": 4}]}
        for name, hull in (("Zyxquor", "oak"), ("Ingrid", "pine"))
    ]
    memory.ingest(keepers, source="keepers")
    before = len(all_facts(memory))
    assert memory.erase(fact=memory.search("name: Zyxquor", exact=True)[0]) == 1
    assert not holds(store, "zyxqu")
    assert len(all_facts(memory)) == before - 1
    memory.flush()
    assert memory.search("oak hull", k=1)[0].heading == "███████ > boats"
    assert memory.doctor(repair=False).problems == []


def test_a_fact_goes_with_its_earlier_versions_and_not_its_later_ones(memory, store, clock):
    for dose in (5, 7, 9):
        memory.ingest(f"Zyxquor takes {dose} mg a day. Gulls nest on Varde.", source="chart")
        note = memory.remember(f"Zyxquor lives at number {dose}.", key="home")
        clock.advance(days=1)
    assert memory.erase(fact=memory.history("home")[1]) == 2
    assert texts(memory.history("home")) == [note.text]
    memory.erase(fact=note)
    assert memory.erase(fact=memory.search("9 mg", exact=True)[0]) == 3
    assert not holds(store, "zyxqu")
    assert texts(all_facts(memory, include_closed=True)) == ["Gulls nest on Varde."]


def test_a_fact_goes_from_an_older_version_where_it_had_another_heading(memory, store):
    for heading in ("Crew", "Staff"):
        memory.ingest(f"## {heading}\n\nZyxquor.\n\nGulls nest on Varde.", source="list")
    memory.erase(fact=memory.search("Zyxquor")[0])
    assert not holds(store, "zyxqu")


def test_the_same_words_about_another_subject_stay_in_an_older_version(memory):
    for opening in ("Una Berg took a swab.", "Ola Dahl drew blood."):
        text = f"## Bob\n\n{opening} It was positive.\n\n## Al\n\n{opening} It was positive."
        memory.ingest(text, source="chart")
    (bobs,) = (hit for hit in memory.search("positive", exact=True) if hit.heading == "Bob")
    memory.erase(fact=bobs)
    left = [fact for fact in all_facts(memory, include_closed=True) if "positive" in fact.text]
    assert [fact.heading for fact in left] == ["Al", "Al"]


def test_a_fact_alone_goes_from_an_earlier_reading_of_the_same_text(memory, store, tmp_path):
    text = "Zyxquor hid brandy. Ola rows.\n\nGulls nest on Varde. Terns came late.\n"
    for file in (tmp_path / "notes.md", tmp_path / "notes.log"):
        file.write_text(text)
        memory.ingest(file, source="notes")
    assert len(records(store)["occurrences"]) == 6  # four sentences, and two lines
    memory.erase(fact=memory.search("Zyxquor", exact=True)[0])
    assert not holds(store, "zyxqu")
    assert len(records(store)["occurrences"]) == 3


def test_a_fact_leaves_the_name_and_title_that_its_result_was_given(memory, store):
    page = f"# {MARKED}\n\n{MARKED} {survey('auk')}"
    digest = memory.offload(page, source="look_up(Zyxquor, auk)", query="brandy")
    memory.thread("t").add("tool", digest)
    memory.erase(fact=memory.search("Zyxquor", exact=True)[0])
    assert not holds(store, "zyxqu")
    assert memory.read("R1").source == memory.read("S1").source == "look_up(███████, auk)"


@pytest.mark.parametrize("name", ["R1", "S1", "capture:1"])
def test_a_name_that_could_mean_two_things_erases_neither(memory, name):
    memory.offload(survey("auk"), source="birds")
    memory.ingest(MARKED, source=name)
    with pytest.raises(InputError, match=rf"give '\[S2\]'.* give '\[{name}\]'"):
        memory.erase(source=name)
    assert memory.erase(source="[S2]").facts == (MARKED,)
    assert memory.erase(source=name).sources == ("birds",)


def test_a_hit_that_two_results_share_stays_in_the_other(memory):
    shared = {"url": "https://a.example", "snippet": MARKED}
    for site, text in (("b", BAKERY), ("c", LIGHTHOUSE)):
        memory.offload([shared, {"url": f"https://{site}.example", "snippet": text}])
    before = memory.read("R2", raw=True).text
    erasure = memory.erase(source="R1")
    assert (erasure.sources, erasure.also_in[0]) == (("https://b.example",), "https://a.example")
    assert memory.read("R2", raw=True).text == before
    with pytest.raises(NotFoundError):
        memory.read("R1")


def test_a_large_index_is_not_called_scrubbed_until_it_is_rebuilt(
    open_memory, embedder, tmp_path, monkeypatch
):
    monkeypatch.setattr(local, "_LARGE", 2)
    memory = open_memory(tmp_path / "own", quantization="none", background=False)
    memory.ingest(BAKERY)
    fact = memory.remember(MARKED)
    memory.flush()
    vector = vectors.decode(vectors.encode(embedder.embed([MARKED])))[0, :16].tobytes()
    assert not memory.erase(fact=fact).scrubbed
    memory.flush()
    assert not holds(tmp_path / "own", vector)


SEARCHES_WHEN_TOLD = """
import sys, semmem
with semmem.AgentMemory(sys.argv[1]) as memory:
    memory.flush()
    print(flush=True)
    sys.stdin.read()
"""


def test_another_processs_index_is_not_called_scrubbed(open_memory, tmp_path):
    memory = open_memory(tmp_path / "own")
    first, second = memory.remember(MARKED), memory.remember("Gulls nest on Varde.")
    memory.ingest(BAKERY)
    command = [sys.executable, "-c", SEARCHES_WHEN_TOLD, tmp_path / "own"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert not memory.erase(fact=first).scrubbed
    assert memory.erase(fact=second).scrubbed


def test_erasing_one_mirror_leaves_the_other_whole(memory):
    for source in ("a", "b"):
        memory.ingest(LIGHTHOUSE, source=source)
    memory.erase(source="a")
    assert memory.read("b").text == LIGHTHOUSE


@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps({"result": text})])
def test_what_semmem_quoted_in_a_thread_goes_however_short(memory, store, wrap):
    memory.ingest("# Zyxquor\n\n## Fate\n\nHe left.", source="https://zyxquor.example")
    memory.ingest("Ola left as well.", source="ola")
    memory.thread("t").add("tool", wrap(memory.recall("Who left?").text))
    memory.thread("t").add("user", "He left. Who?")
    memory.erase(source="S1")
    assert not holds(store, "zyxqu")
    assert "> Ola left as well." in contents(memory)[0]
    assert contents(memory)[1] == "He left. Who?"


def test_a_dry_run_says_what_would_go_and_changes_nothing(memory, store, semmem):
    memory.ingest(f"{MARKED} Gulls nest on Varde.", source="diary")
    memory.thread("t").add("tool", memory.recall("brandy").text)
    Researcher(memory).run("Who hid brandy?")
    memory.consolidate(force=True)
    memory.flush()
    before = records(store)
    planned = memory.erase(source="diary", dry_run=True)
    printed = semmem("erase", "--source", "diary", "--dry-run").out
    assert semmem("erase", "--everything", "--dry-run", "--json").json["threads"] == ["t"]
    assert records(store) == before
    assert (planned, planned.facts[0], planned.sources) == (2, MARKED, ("diary",))
    assert (planned.edited_messages, planned.runs, len(planned.topics)) == ((("t", 1),), (1,), 1)
    assert all(part in printed for part in ("Would erase 2 fact(s)", MARKED, "diary", "t #1"))
    assert memory.erase(source="diary").to_dict() == planned.to_dict() | {"scrubbed": True}


def test_a_thread_that_ends_during_an_erasure_brings_nothing_back(memory, store, monkeypatch):
    fact = memory.remember(MARKED)
    memory.thread("t").add("user", f"Hello there.\n{memory.recall('brandy').text}")
    prepare = ending.prepare

    def erasing_meanwhile(*args, **kwargs):
        monkeypatch.setattr(ending, "prepare", prepare)
        memory.erase(fact=fact)
        return prepare(*args, **kwargs)

    monkeypatch.setattr(ending, "prepare", erasing_meanwhile)
    memory.thread("t").end()
    assert "Hello there." in texts(all_facts(memory))
    assert not holds(store, "zyxqu")


def test_erasing_a_file_leaves_a_second_copy_of_it_whole(memory):
    text = "In practice: Modern word processors suggest improvements. Grammarly checks the tone."
    for name in ("a.txt", "b.txt"):
        memory.ingest(text, source=name)
    assert memory.erase(source="a.txt").edited_sources == ()
    assert memory.read("b.txt").text == text


def test_a_longer_sentence_in_an_older_version_is_only_listed(memory):
    denial = f"There is no evidence that {MARKED.lower()}"
    for text in (denial, MARKED):
        memory.ingest(f"{text} Gulls nest on Varde.", source="diary")
    assert memory.erase(fact=memory.search(MARKED, exact=True)[0]).also_in == ("diary",)
    assert denial in texts(all_facts(memory, include_closed=True))


def test_a_heading_that_only_shares_a_facts_words_stays(memory):
    page = "# Backups at sea\n\n- Backups\n- Alerts\n\n## Restoring Backups\n\nRun the script."
    memory.ingest(page, source="a.md")
    memory.erase(fact=next(fact for fact in all_facts(memory) if fact.text.endswith("Backups")))
    last = all_facts(memory)[-1]
    assert (last.title, last.heading) == ("Backups at sea", "Restoring Backups")


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_quote_goes_even_after_its_title_has_lost_words(memory, store, indent):
    memory.ingest(f"{MARKED} Qwopp left.", source="diary", title=MARKED)
    memory.thread("t").add("tool", textwrap.indent(memory.recall("Qwopp", exact=True).text, indent))
    memory.erase(fact=memory.search("Zyxquor", exact=True)[0])
    memory.erase(source="diary")
    assert not holds(store, "qwopp")


def test_the_same_words_are_listed_in_any_script_and_for_an_open_thread(memory):
    said = "김민수는 심각한 땅콩 알레르기가 있습니다."
    memory.thread("open").add("user", said)
    memory.ingest("Gulls nest on Varde.", source="b", metadata={"note": said})
    memory.thread("t").add("tool", json.dumps({"note": said}))
    assert memory.erase(source="thread:open").also_in == ("b", "thread:t")


def test_a_sentence_that_stays_is_never_blanked_in_the_raw_text(memory):
    denial = f"It is untrue that {MARKED}"
    page = f'<html><meta name="about" content="{MARKED}"><p>{MARKED}</p><p>{denial}</p></html>'
    memory.ingest(page, source="a.html")
    memory.erase(fact=next(fact for fact in all_facts(memory) if fact.text == MARKED))
    assert denial in memory.read("a.html", raw=True).text


@pytest.mark.parametrize("link", ["[Graz](http://maps.example/quarkweg)", "[Graz][1]"])
def test_a_link_goes_with_the_sentence_of_a_message(memory, link):
    said = f"I live in {link}. I keep [bees](http://bees.example)."
    thread = memory.thread("chat")
    thread.add("user", said + ("\n\n[1]: http://maps.example/quarkweg" if "[1]" in link else ""))
    thread.add("assistant", "Noted.")
    thread.end()
    memory.erase(fact=memory.search("live", exact=True)[0])
    pages = [memory.read("thread:chat", raw=raw).text for raw in (False, True)]
    for text in (*pages, thread.transcript()[0].content):
        assert "Graz" not in text
        assert "quarkweg" not in text
        assert "[bees](http://bees.example)" in text
