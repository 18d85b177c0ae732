"""Digests of each shape of result. The output of commands is made here, by the real commands."""

import json
import random
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ConstantEmbedder, survey


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


@pytest.fixture
def run(tmp_path):
    (folder := tmp_path / "work").mkdir()

    def command(*arguments, **files):
        for name, text in files.items():
            (folder / name).write_text(text)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(arguments, cwd=folder, encoding="utf-8", **pipes).stdout

    return command


def told(digest, unit):
    return tuple(map(int, re.search(rf"(\d+) of (\d+) {unit} shown", digest).groups()))


@pytest.mark.parametrize("flags", [[], ["-q"], ["-v", "--tb=short"]])
def test_a_run_of_pytest_names_each_failure_that_fits_and_counts_the_rest(memory, run, flags):
    tests = "".join(f"def test_sum_{n}():\n    assert {n} % 4, 'off by {n}'\n" for n in range(60))
    output = run(sys.executable, "-m", "pytest", *flags, **{"test_a.py": tests})
    for budget, fewest in ((150, 5), (500, 15)):
        digest = memory.offload(output, source="test_a.py", budget=budget)
        named = set(re.findall(r"FAILED test_a.py::test_sum_(\d+)", digest))
        assert told(digest, "failures") == (len(named), 15)
        assert len(named) >= fewest
        assert "15 failed, 45 passed" in digest
        assert "it reports errors" in digest
    assert "AssertionError: off by 0" in digest


def test_a_run_that_passes_says_so(memory, run):
    tests = "".join(f"def test_error_{n}():\n    pass\n" for n in range(60))
    digest = memory.offload(run(sys.executable, "-m", "pytest", "-v", **{"test_a.py": tests}))
    assert "60 passed" in digest
    assert "reports errors" not in digest


def test_a_traceback_gives_the_exception_and_the_users_innermost_frame(memory, run):
    steps = "".join(f"def step{n}():\n    step{n + 1}()\n" for n in range(20))
    program = f"import json\nprint('Starting.', flush=True)\n{steps}"
    program += "def step20():\n    json.loads('{')\nstep0()"
    digest = memory.offload(run(sys.executable, "main.py", **{"main.py": program}))
    assert "JSONDecodeError: Expecting property name" in digest
    assert "in step20\n    json.loads('{')" in digest
    assert "it reports errors" in digest


@pytest.fixture
def git(run):
    def command(*arguments, **files):
        author = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
        return run("git", *author, *arguments, **files)

    command("init")
    command("add", ".", **{f"part{n}.py": "timeout = 30\n" * (1 + n % 9) for n in range(25)})
    command("commit", "-m", "Begin")
    return command


@pytest.mark.parametrize(("budget", "fewest"), [(150, 8), (500, 25)])
def test_a_diff_names_each_file_that_fits(memory, git, budget, fewest):
    output = git("diff", **{f"part{n}.py": "timeout = 60\n" * (2 + n % 2) for n in range(25)})
    digest = memory.offload(output, budget=budget)
    named = re.findall(r"\| part(\d+).py \| (\d) \| (\d) \|", digest)
    assert all((2 + int(n) % 2, 1 + int(n) % 9) == (int(a), int(b)) for n, a, b in named)
    assert told(digest, "files") == (len(named), 25)
    assert len(named) >= fewest


def test_git_log_gives_hashes_and_subjects(memory, git):
    for n in range(24):
        git("commit", "--allow-empty", "-m", f"Mend error {n}" if n else "Raise the tide gate")
    digest = memory.offload(output := git("log"), query="tide gate")
    named = re.findall(r"\| ([0-9a-f]{8}) \| \w", digest)
    assert told(digest, "commits") == (len(named), 25)
    assert all(f"commit {each}" in output for each in named)
    assert "Raise the tide gate" in digest
    assert "reports errors" not in digest


@pytest.mark.parametrize(("budget", "fewest"), [(150, 10), (500, 25)])
def test_grep_gives_each_file_with_its_count(memory, run, budget, fewest):
    files = {f"part{n}.js": "if (late) { wait(timeout); }\n" * (3 + n % 2) for n in range(25)}
    digest = memory.offload(run("grep", "-rn", "timeout", ".", **files), budget=budget)
    named = re.findall(r"\| ./part(\d+).js \| (\d) \|", digest)
    assert all(int(count) == 3 + int(n) % 2 for n, count in named)
    assert told(digest, "files") == (len(named), 25)
    assert len(named) >= fewest
    assert "87 matches" in digest


def test_a_list_of_paths_gives_each_folder_with_its_count(memory):
    paths = [f"/srv/app/part{min(n, 5)}/deep/er{n}/file{n}.py" for n in range(300)]
    digest = memory.offload("\n".join(paths), query="file77", budget=200)
    assert re.findall(r"\| part(\d)/deep \| (\d+) \|", digest) == [
        *((f"{n}", "1") for n in range(5)),
        ("5", "295"),
    ]
    assert paths[77] in digest
    assert "300 paths under /srv/app;" in digest


def test_a_diff_that_a_tool_introduces_is_still_a_diff(memory):
    hunk = "@@ -1,3 +1,3 @@\n ```python\n-old = {0}\n+new = {0}\n ```\n"
    files = (f"diff --git a/{n}.md b/{n}.md\n{hunk.format(n) * (20 + n)}" for n in range(3))
    digest = memory.offload(f"Unstaged changes:\n{''.join(files)}")
    assert all(f"| {n}.md | {20 + n} | {20 + n} |" in digest for n in range(3))


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_compilers_errors_come_before_its_warnings(memory, run):
    code = "".join(f"void quiet{n}(void) {{ int unused{n}; }}\n" for n in range(20))
    code += "".join(f"int loud{n}(void) {{ return missing{n}; }}\n" for n in range(3))
    digest = memory.offload(run("cc", "-Wunused", "-c", "a.c", **{"a.c": code}), budget=200)
    assert all(re.search(f"error: .*missing{n}", digest) for n in range(3))
    assert told(digest, "diagnostics") == (len(re.findall(r"a.c:\d+:\d+: \w+:", digest)), 23)


@pytest.mark.parametrize(
    "form",
    [
        "2024-05-31 10:00:{n:02},123 {level} [pool-{n}] com.acme.Store: {text}",
        "[Fri May 31 10:00:{n:02} 2024] [{lower}] {text}",
        'time=2024-05-31T10:00:{n:02}Z level={lower} msg="{text}"',
        "May 31 10:00:{n:02} host store[{n}]: {text}",
    ],
)
def test_a_log_gives_each_kind_of_trouble_once_with_its_count(memory, form):
    events = [("INFO", "served page {}")] * 400 + [("WARN", "lock {} timed out")] * 30
    events += [("ERROR", "write to disk {} failed")] * 3 + [("INFO", "leader changed")]
    random.Random(0).shuffle(events)
    lines = [
        form.format(n=n % 60, level=level, lower=level.lower(), text=text.format(n))
        for n, (level, text) in enumerate(events)
    ]
    digest = memory.offload("\n".join(lines), budget=220)
    assert re.search(r"disk \d+ failed.?\n… 2 more like this", digest)
    assert re.search(r"lock \d+ timed out.?\n… 29 more like this", digest)
    assert "leader changed" in digest
    assert re.search(r"2 of 2 kinds of trouble shown, in 434 lines, from .*10:00:00", digest)


def test_code_gives_an_outline_and_what_the_query_asks_for(memory):
    body = "    total = 0\n    for each in items:\n        total += each\n    return total\n"
    code = "".join(f"def step{n}(items):\n{body}" for n in range(12))
    digest = memory.offload(
        f"{code}def retry_budget():\n    return 3\n", source="a.py", query="retry", budget=250
    )
    assert "| 56 | def step11(items) |" in digest
    assert "61-62\n```" in digest
    assert "\ndef retry_budget():\n    return 3\n```" in digest


def test_an_outline_with_little_room_has_the_main_class_before_the_small_ones(memory):
    errors = "".join(f"class Error{n}(Exception):\n    pass\n\n" for n in range(30))
    methods = "".join(f"    def send{n}(self):\n        return {n}\n\n" for n in range(30))
    assert "| class Client |" in memory.offload(f"{errors}class Client:\n{methods}", source="a.py")


def test_a_document_without_a_query_gives_its_opening_and_headings(memory):
    parts = "".join(f"## {name}\n\n{survey(name, 9)}\n\n" for name in ("Auks", "Gulls", "Terns"))
    digest = memory.offload(f"# Birds\n\nThis is the census.\n\n{parts}")
    assert digest.startswith("[S1] Birds (")
    assert "> This is the census." in digest
    assert "> Auks … Gulls … Terns" in digest


def flights(count):
    return [
        {"remark": f"Meals are served on request {n}", "seats": n, "from": "JFK", "id": f"HA{n:03}"}
        for n in range(count)
    ]


def test_records_that_fit_as_a_table_are_shown_whole(memory):
    assert memory.count_tokens(json.dumps(flights(6))) > 170
    digest = memory.offload(flights(6), source="flights", budget=170)
    assert all(str(value) in digest for each in flights(6) for value in each.values())
    assert digest.count("remark") == 1


def test_records_give_the_count_the_cursor_and_identifiers_first(memory):
    digest = memory.offload({"items": flights(40), "meta": {"next_cursor": "c9Z", "total": 977}})
    assert "meta.next_cursor: c9Z; meta.total: 977" in digest
    assert told(digest, "records") == (len(re.findall(r"HA\d{3}", digest)), 40)
    assert digest.count("HA0") > 12


def test_a_query_picks_a_record_and_a_column(memory):
    assert "request 33" in memory.offload(flights(40), query="HA033")
    digest = memory.offload(flights(9), query="Any remark?", budget=200)
    assert "request 8 |" in digest


@pytest.mark.parametrize(
    ("result", "sign"),
    [
        ({"data": flights(40), "errors": [{"message": "Quota is spent"}]}, "Quota is spent"),
        ({"data": flights(40), "error": {"code": 429, "text": "Slow down"}}, "Slow down"),
        ({"data": flights(40), "ok": False}, "ok: false"),
        ([*flights(40), {"id": "HA999", "status": "failed"}], "| HA999 | failed |"),
        ({"stdout": survey("auk"), "exit_code": 3}, "exit_code: 3"),
        ({"content": [{"type": "text", "text": survey("auk")}], "isError": True}, "isError: true"),
        (f"Error: the disk is full.\n\n{survey('auk')}", "the disk is full"),
        (
            {"log": survey("auk"), "error": "It broke. " + "Very long words follow. " * 9},
            "It broke",
        ),
    ],
    ids=range(8),
)
def test_a_failure_never_looks_like_a_success(memory, result, sign):
    digest = memory.offload(result, query="HA007 cliff number 7")
    assert sign in digest
    assert "it reports errors" in digest
    assert "it reports errors" in memory.offload(result, budget=20)


def test_null_errors_are_no_failure(memory):
    digest = memory.offload({"data": flights(40), "error": None, "errors": [], "exit_code": 0})
    assert "reports errors" not in digest


def random_result(rng):
    def value():
        return f"{rng.choice('abc')}{rng.randrange(10**4)}z"

    def record(depth):
        fields = {name: value() for name in rng.sample(["id", "name", "error", "a", "next"], 3)}
        return fields | ({"parts": [record(0) for _ in range(rng.randint(0, 4))]} if depth else {})

    lines = range(rng.randint(20, 60))
    return rng.choice(
        [
            json.dumps([record(1) for _ in lines]),
            json.dumps(record(1) | {"text": " ".join(f"It was {value()}." for _ in lines)}),
            json.dumps(
                [{"url": f"https://{value()}.org", "text": f"See {value()}."} for _ in lines]
            ),
            "\n".join(f"10:00:00 {rng.choice(['INFO', 'ERROR'])} got {value()}" for _ in lines),
            "\n".join(f"def {value()}():\n    return {value()}" for _ in lines),
            "\n\n".join(f"## {value()}\n\nThe tide was {value()}." for _ in lines),
            "\n".join(f"src/{value()}.py:1:{value()}" for _ in lines),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_digest_fits_invents_nothing_is_stable_and_is_never_stored_again(open_memory, seed):
    rng = random.Random(seed)
    cases = [
        (random_result(rng), rng.randint(16, 400), rng.choice([None, "tide"])) for _ in range(7)
    ]
    with open_memory(embedder=ConstantEmbedder()) as memory:
        first = [memory.offload(text, budget=budget, query=query) for text, budget, query in cases]
    memory = open_memory(embedder=ConstantEmbedder())
    for (text, budget, query), digest in zip(cases, first, strict=True):
        assert memory.count_tokens(digest) <= budget
        assert set(re.findall(r"\b\w+\dz\b", digest)) <= set(re.findall(r"\w+", text))
        assert memory.offload(text, budget=budget, query=query) == digest
        assert digest == text or memory.ingest(digest).stored == 0


def test_a_long_list_names_the_columns_that_it_has_no_room_for(memory):
    orders = [{"id": f"A{1000 + n}", "state": f"step {n % 3}", "total": n} for n in range(60)]
    assert "other columns: state, total\n" in memory.offload(orders, budget=90)


def test_paragraphs_of_named_fields_are_records(memory):
    entries = [
        f"Commit: {n:034}c0ffee\nAuthor: Ada\nMessage: Paint buoy {n}\n"
        + "\nIt had rusted.\n" * (n == 7)
        for n in range(60)
    ]
    digest = memory.offload("Commit history:\n" + "\n".join(entries), query="buoy 41", budget=500)
    assert re.search(r"041c0ffee.*Paint buoy 41", digest)
    assert "001c0ffee | Paint buoy 1 |" in digest
    assert "007c0ffee" in memory.search("rusted", exact=True)[0].text


def test_a_conversation_is_not_taken_for_records(memory):
    memory.ingest("Ada: It is late.\nBob: It is dark.\nAda: We sail at six.\n\n" * 3, source="talk")
    assert memory.search("sail")[0].type == "prose"
