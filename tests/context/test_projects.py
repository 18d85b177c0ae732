"""Projects: a call's results are searched only in the project that it was made in."""

import json
import sys
from pathlib import Path

import pytest

from semmem import NotFoundError, Policy
from semmem.context.provenance import provenance
from semmem.memory import scope_of
from semmem.retrieve import runs
from semmem.retrieve.nearest import index_search
from semmem.retrieve.search import make_request
from semmem.runtime import projects
from semmem.store.tables import occurrences, settings, vectors
from tests.context.test_repeats import PASS, bash, suite
from tests.support import holds

pytestmark = pytest.mark.both_record_stores


@pytest.fixture
def folders(tmp_path, monkeypatch):
    for name in ("SEMMEM_PROJECT", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    for path in ("shop/.git", "shop/src", "bank/.git", "plain/inner", "other/shop"):
        (tmp_path / path).mkdir(parents=True)
    return tmp_path.resolve()


@pytest.fixture
def two(open_memory, folders):
    shop, bank = open_memory(project=folders / "shop/src"), open_memory(project=folders / "bank")
    bash(shop, suite("refund"), project=str(folders / "shop"))
    bash(bank, suite("overdraft"), project=str(folders / "bank"))
    shop.flush()
    return shop, bank


@pytest.mark.parametrize("how", [{}, {"exact": True}, {"regex": True}])
def test_another_projects_results_are_searched_only_when_asked_for(two, folders, how):
    shop, _ = two
    assert "overdraft" not in shop.recall("overdraft ledger", **how).text
    assert all("overdraft" not in hit.text for hit in shop.search("overdraft ledger", **how))
    found = shop.recall("overdraft ledger", all_projects=True, **how)
    assert "[S2] Bash(pytest -q) in bank (project bank)\n" in found.text
    assert found.hits[0].project == str(folders / "bank")
    assert "project" not in shop.recall("refund ledger", **how).text


def test_finding_nothing_says_that_other_projects_were_left_out(two):
    call = two[0].tools().call
    assert "all_projects" in call("search", {"query": "overdraft", "exact": True})
    assert "FAILED" in call("search", {"query": "overdraft", "exact": True, "all_projects": True})


def test_the_same_command_in_two_projects_is_no_repeat(two, folders, open_memory):
    shop, bank = two
    assert not shop.read("R1").earlier
    bash(bank, PASS, project=str(folders / "bank"))
    assert "refund" in shop.read("Bash(pytest -q)").text
    assert bank.read("Bash(pytest -q)").text.strip() == PASS.strip()
    assert {hit.label for hit in bank.search("passed", where={"source": "Bash(pytest -q)"})} == {
        *("S2", "R2")
    }
    namesake = open_memory(project=folders / "other/shop")
    with pytest.raises(NotFoundError, match=r"another project.*R1"):
        namesake.read("Bash(pytest -q)")
    bash(namesake, suite("refund"), project=str(folders / "other/shop"))
    assert namesake.read("Bash(pytest -q)").label == "S3" and not shop.read("R1").earlier


def test_handles_documents_and_notes_reach_every_project(two, open_memory):
    shop, bank = two
    bank.remember("The auditor is called Ines.")
    bank.ingest("The vault opens at nine.", source="handbook")
    bank.offload("The safe weighs a ton.", source="clipboard")
    for words in ("Ines", "vault", "safe"):
        assert shop.search(words, exact=True)
    call = shop.tools().call
    assert call("read", {"source": "R2"}).startswith("[R2] Bash(pytest -q) in bank (project bank)")
    assert "(project bank)" in shop.query("SELECT count(*) FROM R2_lines").text
    assert "R1" in call("read", {}) and "R2" not in call("read", {})
    everywhere = open_memory().recall("ledger", exact=True).text
    assert "(project shop)" in everywhere and "(project bank)" in everywhere


def test_erasing_a_name_takes_this_projects_runs(two, store):
    shop, bank = two
    bank.erase(source="Bash(pytest -q)")
    assert not holds(store, "overdraft") and "refund" in shop.read("S1").text


def test_run_and_the_commands_that_read_follow_their_folder(semmem, store, folders, monkeypatch):
    script = folders / "check.py"

    def run(folder, code):
        monkeypatch.chdir(folders / folder)
        script.write_text(code)
        return semmem("run", "--store", store, "--", sys.executable, script, store=None)

    run("shop/src", "print('the walrus is missing'); exit(1)")
    run("shop/src", "")
    run("bank", "print('the otter is missing')")
    assert [hit["handle"] for hit in semmem("search", "missing", "--exact", "--json").json] == [
        "R3"
    ]
    assert "(earlier; project shop)" in semmem("search", "walrus", "--exact", "--all-projects").out
    assert "(earlier; project shop)" in semmem("read", "R1").err
    monkeypatch.chdir(folders / "shop")
    assert semmem("read", "S1").out.strip() == ""


def test_where_a_project_comes_from(folders, monkeypatch):
    assert projects.project_of(folders / "shop/src") == str(folders / "shop")
    assert projects.project_of(folders / "plain/inner") == str(folders / "plain/inner")
    monkeypatch.setenv("HOME", str(folders))
    (folders / ".git").mkdir()
    monkeypatch.setenv("SEMMEM_PROJECT", "${workspaceFolder}")
    for folder in (folders, Path("/")):
        monkeypatch.chdir(folder)
        assert projects.project_of_server() is None
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folders / "plain"))
    assert projects.project_of_server() == str(folders / "plain")
    assert projects.project_of(folders / "plain/inner") == str(folders / "plain")
    assert projects.project_of(folders / "bank") == str(folders / "bank")
    monkeypatch.setenv("SEMMEM_PROJECT", str(folders / "shop/src"))
    assert projects.project_of(folders / "bank") == str(folders / "shop")


@pytest.fixture
def claude(piped, folders):
    """Claude Code gives the folder that a command ended in or, if it failed, began in."""

    def send(folder, command, output, status=0):
        event = {"cwd": str(folders / folder), "tool_name": "Bash"}
        event["tool_input"] = {"command": command}
        if status:
            event |= {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{output}"}
        else:
            event["tool_response"] = {"stdout": output, "stderr": ""}
        return piped(event, "hook", "--budget", "60").out

    return send


def test_the_same_command_in_two_folders_is_no_repeat(claude, open_memory, folders):
    claude("shop/src", "npm test", suite("refund"), 1)
    assert "since" not in claude("shop/web", "npm test", suite("coupon"))
    shop = open_memory(project=folders / "shop")
    assert not shop.read("R1").earlier
    assert "refund" in shop.read("Bash(cd src && npm test)").text
    assert len(shop.search("ledger", exact=True)) == 2


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("shop/shop", "cd shop && pytest -k 'a b'"),
        ("shop/shop", 'pytest  -k "a b" 2>&1'),
        ("shop/shop", "cd ./shop; pytest -k 'a b'"),
        ("shop/shop", "cd .. && pytest -k 'a b'"),
        ("shop", "cd '{top}/shop/shop' && pytest -k 'a b'"),
    ],
)
def test_a_command_repeats_however_its_folder_was_reached(claude, memory, folders, folder, command):
    claude("shop", "cd shop && pytest -k 'a b'", suite(), 1)
    claude(folder, command.format(top=folders), PASS)
    assert memory.read("R1").earlier


@pytest.mark.parametrize("command", ["npm ci && cd src && npm test", "cd $PACKAGE && npm test"])
def test_a_command_that_moves_on_its_way_repeats_wherever_it_ends(claude, memory, command):
    claude("shop", command, suite(), 1)
    claude("shop/src", command, PASS)
    assert memory.read("R1").earlier


def test_run_and_the_hook_agree_on_a_command_in_a_folder(
    claude, semmem, store, memory, folders, monkeypatch
):
    monkeypatch.chdir(folders / "shop/src")
    semmem("run", "--store", store, "--", "echo", "a b", store=None)
    claude("shop", "echo 'a b'", PASS)
    assert not memory.read("cd src && echo 'a b'").earlier
    claude("shop", 'cd src && echo "a b"', "no echo", 1)
    assert memory.read("R1").earlier


def test_a_commands_folder_is_in_its_name_and_is_not_what_it_asks():
    named = provenance(Policy(), "Bash", {"command": "cd web && npm test"})
    assert named == ("Bash(cd web && npm test)", "npm test")


def test_a_search_of_files_is_of_its_folder(piped, folders):
    def grep(folder, **arguments):
        event = {"cwd": str(folders / folder), "tool_name": "Grep", "tool_response": suite()}
        event["tool_input"] = {"pattern": "test", **arguments}
        return json.dumps(piped(event, "hook", "--budget", "100").out)

    assert "as R1" in grep("shop/src") and "as R2" in grep("shop")
    assert "as R1" in grep("shop", path="src")


def test_a_project_searches_the_repositories_inside_it(claude, open_memory, folders):
    (folders / "shop/src/.git").touch()
    claude("shop", "cd src && make", suite(), 1)
    claude("shop/src", "cd src && make", suite("coupon"))
    claude("shop2", "make", suite("overdraft"))
    shop = open_memory(project=folders / "shop")
    text = shop.recall("ledger", exact=True).text
    assert "coupon" in text.partition("earlier")[0] and "(project src)" in text
    assert "overdraft" not in text and "R2" in shop.tools().call("read", {})
    assert "coupon" in shop.read("Bash(make)").text


@pytest.mark.parametrize("how", [{}, {"exact": True}, {"regex": True}])
def test_a_large_store_lists_what_it_leaves_out_and_finds_the_same(two, folders, monkeypatch, how):
    shop, _ = two
    shop.ingest([{"url": f"https://x.test/{n}", "content": f"Till {n} jams."} for n in range(70)])
    bash(shop, suite("receipt"), project=str(folders / "shop"))
    shop.flush()
    questions = ("overdraft ledger", "refund ledger", "receipt ledger", "till")
    listed = [shop.recall(question, **how).text for question in questions]
    monkeypatch.setattr(runs, "_MOST_LISTED", 0)
    assert make_request(scope_of(shop), "till", 5).captures is None
    assert [shop.recall(question, **how).text for question in questions] == listed
    assert "overdraft" not in listed[0] and "(earlier)" in listed[1]


def test_hidden_results_do_not_crowd_a_far_match_out_of_the_vector_search(
    two, folders, monkeypatch
):
    shop, bank = two
    words = [first + second for first in "klmnpqrstv" for second in ("alo", "eru", "imo", "uba")]
    crowd = "".join(f"the {word} automobile will not start\n" for word in words)
    bash(bank, crowd * 2, command="garage", project=str(folders / "bank"))
    shop.ingest("The car's engine is dead.", source="diary")
    shop.flush()
    monkeypatch.setattr(runs, "_MOST_LISTED", 0)
    scope = scope_of(shop)
    request = make_request(scope, "the automobile will not start", 1)
    with scope.read() as sql:
        stored = settings.load(sql)
    monkeypatch.setattr(vectors, "SPARE_CANDIDATES", 0)
    vector = scope.embedding.query(request.query, scope.meter)
    nearest = index_search(scope, stored, request, vector, 1)
    with scope.read() as sql:
        assert [row.text for row in occurrences.by_id(sql, nearest)] == [
            "The car's engine is dead."
        ]
