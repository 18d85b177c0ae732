import pytest

from tests.support import BAKERY, LIGHTHOUSE, survey


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    (folder / "inner").mkdir(parents=True)
    (folder / "varde.txt").write_text(LIGHTHOUSE)
    (folder / "inner" / "bread.md").write_text(f"# Bread\n\n{BAKERY}")
    (folder / "birds.txt").write_text(survey("auk"))
    return folder


def test_the_commands_mirror_the_library(semmem, docs):
    assert "3 source(s). Facts: 69 stored." in semmem("ingest", docs).out
    fact = semmem(
        "remember", "The reef has a bell.", "--meta", "stars=4", "--date", "2020-01-01", "--json"
    ).json
    assert (fact["metadata"], fact["date"]) == ({"stars": 4}, "2020-01-01T00:00:00+00:00")
    assert "whale oil" in semmem("search", "lamp fuel", "-k", "1").out
    assert [
        hit["id"] for hit in semmem("search", "reef", "--where", "stars>=4", "--json").json
    ] == [fact["id"]]
    context = semmem("recall", "When is a loaf done?", "--budget", "90", "--json").json
    assert "96 degrees" in context["text"]
    assert context["tokens"] <= 90
    assert semmem("read", docs / "varde.txt").out == LIGHTHOUSE + "\n"
    assert "--offset" in semmem("read", "S1", "--budget", "30").err
    assert semmem("stats", "--json").json["facts"] == 70
    assert "4bit" in semmem("stats").out
    assert semmem("stats", "--namespace", "other", "--json").json["facts"] == 0


def test_research_needs_no_model_and_keeps_nothing(semmem, docs, store):
    result = semmem(
        "research", "What did the lamp burn?", "--docs", docs, "--budget", "120", store=None
    )
    assert "Its lamp burned whale oil until 1903." in result.out
    assert "varde.txt" in result.out
    assert "; carried" in result.out
    assert semmem("stats", store=None).status == 1
    report = semmem(
        "research", "What did the lamp burn?", "--docs", docs, "--budget", "120", "--json"
    ).json
    assert report["tokens_read"] > 1000 > 120 >= report["tokens_carried"]
    assert semmem("stats", "--json").json["facts"] == 69


@pytest.mark.parametrize(
    "arguments",
    [
        ("remember", " "),
        ("remember", "A.", "--backend", "pinecone"),
        ("ingest", "missing.txt"),
        ("ingest", "Text that was taken for a path. " * 10),
        ("ingest", "~$missing.docx"),
        ("search", "anything"),
        ("research", "Why?", "--docs", "missing"),
        ("research", "Why?", "--budget", "-3"),
    ],
)
def test_errors_are_one_line_without_a_traceback(semmem, arguments):
    result = semmem(*arguments)
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1)


def test_a_source_whose_name_is_too_long_for_a_file_is_simply_unknown(semmem):
    semmem("remember", "Gulls nest here.")
    for command in (["read"], ["erase", "--source"]):
        result = semmem(*command, "x" * 300)
        assert (result.status, len(result.err.splitlines())) == (1, 1)


def test_one_bad_file_stops_nothing_else_and_shows_in_the_status(semmem, docs):
    (docs / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    result = semmem("ingest", docs, "--json")
    assert (result.status, result.json["stored"]) == (1, 69)
    assert "a.png is a binary image" in result.err


def test_stored_escape_codes_never_reach_the_terminal(semmem, tmp_path):
    (tmp_path / "log.txt").write_text(
        "The \x1b]0;owned\x07 build is [bold]red[/bold] \x9b2J today, as it often is."
    )
    semmem("ingest", tmp_path / "log.txt", "--title", "\x1b[2Jbuild")
    for arguments in (
        ("search", "build"),
        ("recall", "build"),
        ("read", "S1"),
        ("read", "S1", "--raw"),
    ):
        shown = semmem(*arguments).out
        assert "[bold]red[/bold]" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


def test_a_budget_too_small_for_a_notice_is_not_taken_for_no_facts(semmem):
    semmem("remember", "The mooring fee is twelve crowns.")
    assert "raise --budget" in semmem("recall", "mooring fee", "--budget", "3").err


def test_the_default_embedder_has_a_name_to_come_back_by(semmem):
    semmem("remember", "The mooring fee is twelve crowns.", "--embedder", "fast")
    semmem("reindex", "--embedder", "default")
    assert semmem("stats", "--json").json["embedder"] == "onnx:all-MiniLM-L6-v2"


def test_a_filter_is_understood_or_refused(semmem):
    semmem("remember", "The reef has a bell.", "--meta", "depth=2.7", "--meta", "tag=<b>")
    for test in ("depth>=2.50", "depth<10.0", "tag=<b>"):
        assert len(semmem("search", "reef", "--where", test, "--json").json) == 1
    assert semmem("search", "reef", "--where", "depth=2\u0667", "--json").json == []
    for test in ("depth!=3", "depth<>3", "depth==2.7", "depth=>2", "depth~=2"):
        assert "one of = < <= > >=" in semmem("search", "reef", "--where", test).err


def test_research_with_nothing_to_read_makes_no_store(semmem, store):
    assert "There is no store" in semmem("research", "What did the lamp burn?").err
    assert not store.exists()


def test_piped_output_outlives_any_failure_to_store_it(piped, monkeypatch, capsys):
    monkeypatch.setattr("semmem.memory.AgentMemory.offload", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        piped(b"3 tests failed\n", "offload")
    assert capsys.readouterr().out == "3 tests failed\n"
