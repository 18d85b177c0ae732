"""Digests of output. Most of it is made here, by the real commands."""

import os
import random
import re
import shutil
import subprocess
import sys

import pytest

from benchmarks.builds import signs_shown
from tests.support import ConstantEmbedder
from training.planted import recordings

FILE_ROW = r"\| (.+) \| ([\d?]+) \| ([\d?]+) \|"


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=ConstantEmbedder())


@pytest.fixture
def environment(tmp_path):
    """None of the caller's settings, such as CI, COLUMNS or git's, which change what is printed."""
    needed = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONPYCACHEPREFIX")
    return {name: os.environ[name] for name in needed if name in os.environ} | {
        "HOME": str(tmp_path),
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # they take seconds to load
    }


@pytest.fixture
def run(tmp_path, environment):
    (folder := tmp_path / "work").mkdir()

    def command(*arguments, **files):
        for name, text in files.items():
            (folder / name).write_text(text)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(arguments, cwd=folder, env=environment, encoding="utf-8", **pipes)
        return done.stdout

    return command


def told(digest, unit):
    return tuple(map(int, re.search(rf"(\d+) of (\d+) {unit} shown", digest).groups()))


def digest_of(memory, output, **options):
    text = output if isinstance(output, str) else "\n".join(output)
    return memory.offload(text, **{"source": "output.log", "budget": 500} | options)


@pytest.mark.parametrize("settings", [{}, {"CI": "true"}], ids=["at a desk", "in CI"])
@pytest.mark.parametrize("flags", [[], ["-q"], ["-v", "--tb=short"]])
def test_a_run_of_pytest_gives_its_totals_and_each_failure_that_fits(
    memory, run, environment, flags, settings
):
    environment |= settings  # in CI, pytest does not cut its summary's lines
    tests = "".join(f"def test_sum_{n}():\n    assert {n} % 4, 'off by {n}'\n" for n in range(60))
    output = run(sys.executable, "-m", "pytest", *flags, **{"test_a.py": tests})
    for budget, fewest in ((150, 4), (500, 15)):
        digest = memory.offload(output, source="test_a.py", budget=budget)
        assert (
            len(set(re.findall(r"test_sum_(\d+)", digest)) & {*map(str, range(0, 60, 4))}) >= fewest
        )
        assert "15 failed, 45 passed" in digest
        assert "it reports errors" in digest
    assert "AssertionError: off by 0" in digest


def test_six_failed_tests_each_have_their_name_and_reason(memory, run):
    reasons = {
        "tide": ("1 / 0", "ZeroDivisionError"),
        "wind": ("{}['gust']", "KeyError: 'gust'"),
        "swell": ("int('high')", "invalid literal"),
        "fog": ("assert 3 == 4", "assert 3 == 4"),
        "ice": ("open('floe.txt')", "FileNotFoundError"),
        "rain": ("None.drops", "AttributeError"),
    }
    tests = "".join(f"def test_{name}():\n    {code}\n" for name, (code, _) in reasons.items())
    digest = digest_of(memory, run(sys.executable, "-m", "pytest", **{"test_sea.py": tests}))
    for name, (_, reason) in reasons.items():
        assert f"test_{name}" in digest
        assert reason in digest


def test_a_failure_that_is_told_twice_is_shown_with_its_reason(memory):
    lines = [f"moors_{n} ... {'ok' if n % 9 else 'FAILED'} ({n + 100}ms)" for n in range(90)]
    lines += [f"FAILED moors_{n}: rope {n} is frayed" for n in range(0, 90, 9)]
    digest = digest_of(memory, [*lines, "80 passed, 10 failed"], budget=220)
    assert all(f"moors_{n}: rope {n} is frayed" in digest for n in range(0, 90, 9))


def test_a_run_that_passes_says_so_and_little_else(memory, run):
    tests = "".join(f"def test_error_{n}():\n    pass\n" for n in range(60))
    digest = digest_of(memory, run(sys.executable, "-m", "pytest", "-v", **{"test_a.py": tests}))
    assert "60 passed" in digest
    assert "reports errors" not in digest
    assert memory.count_tokens(digest) < 350


def test_a_traceback_gives_the_exception_and_the_users_innermost_frame(memory, run):
    steps = "".join(f"def step{n}():\n    step{n + 1}()\n" for n in range(40))
    program = f"import json\nprint('Starting.', flush=True)\n{steps}"
    program += "def step40():\n    json.loads('{')\nstep0()"
    digest = digest_of(memory, run(sys.executable, "main.py", **{"main.py": program}))
    assert "JSONDecodeError: Expecting property name" in digest
    assert "line 84, in step40" in digest
    assert "it reports errors" in digest


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_compilers_errors_come_before_its_warnings(memory, run):
    code = "".join(f"void quiet{n}(void) {{ int unused{n}; }}\n" for n in range(20))
    code += "".join(f"int loud{n}(void) {{ return missing{n}; }}\n" for n in range(3))
    digest = digest_of(memory, run("cc", "-Wunused", "-c", "a.c", **{"a.c": code}), budget=200)
    assert all(re.search(rf"a.c:2{n + 1}:\d+: error: .*missing{n}", digest) for n in range(3))


@pytest.mark.parametrize(
    "printed",
    [
        "diff --git a/t.txt b/t.txt\n--- a/t.txt\n+++ b/t.txt\n@@ -1 +1 @@\n-low\n+high\n" * 30,
        "OK\n" + "maps.py:12: warning: the chart is old\n" * 90,
        "".join(f"charts/bay{n}/depths.csv\n" for n in range(900)),
    ],
    ids=["a diff", "OK and warnings", "paths"],
)
def test_nothing_that_a_run_prints_hides_its_failure(memory, run, printed):
    test = f"def test_chart():\n    print({printed!r})\n    raise OSError('the chart is torn')\n"
    output = run(sys.executable, "-m", "pytest", "-q", "-s", "--tb=line", **{"test_a.py": test})
    digest = digest_of(memory, output, budget=250)
    assert "test_chart - OSError: the chart is torn" in digest
    assert "1 failed" in digest
    assert "it reports errors" in digest


def test_a_failure_is_found_in_the_middle_of_a_stamped_and_coloured_build(memory):
    steps = [f"\x1b[32mFetched\x1b[0m crate{n} in {n} ms" for n in range(400)]
    failure = [
        "Linking harbour",
        "ld: error: undefined symbol: berth_count",
        "make: *** [all] Error 1",
    ]
    cleanup = [f"Removing layer {n:04x}" for n in range(200)]
    lines = (
        f"2025-03-04T10:00:00.{n:07}Z {line}\r" for n, line in enumerate(steps + failure + cleanup)
    )
    digest = digest_of(memory, lines)
    assert "…ld: error: undefined symbol: berth_count\n…make: *** [all] Error 1" in digest
    assert "2025-03-04" not in digest
    assert memory.count_tokens(digest) < 300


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


def counts_by_file(digest):
    return {name: tuple(counts) for name, *counts in re.findall(FILE_ROW, digest)}


@pytest.mark.parametrize(
    "command",
    ["show", "show --no-prefix", "show -U0", "format-patch -1 --stdout", "show --word-diff"],
)
def test_a_diffs_files_and_counts_are_those_that_git_gives(memory, git, tmp_path, command):
    work = tmp_path / "work"
    git("add", ".", **{"query.sql": "-- one\n\nselect 1;\n", "zone.txt": "north\n"})
    git("commit", "-m", "More")
    git("rm", "part1.py")
    git("mv", "part8.py", "moved.py")
    (work / "plan b").mkdir()
    edits = {"query.sql": "++ two\n\nselect 1;\n", "zone.txt": "south", "logo.png": "\0\1"}
    git("add", ".", **edits, **{"plan b/a.txt": "step\n" * 400, "Größe.txt": "9\n"})
    git("commit", "-m", "Change")
    expected = {
        path.split(" => ")[-1].strip('"'): (added.replace("-", "?"), removed.replace("-", "?"))
        for line in git("show", "--numstat", "--format=").splitlines()
        for added, removed, path in [line.split("\t")]
    }
    if "--word-diff" in command:
        expected = dict.fromkeys(expected, ("?", "?")) | {"moved.py": ("0", "0")}
    digest = memory.offload(git(*command.split()), source="change")
    assert counts_by_file(digest) == expected
    assert told(digest, "files") == (7, 7)
    for name in expected:
        assert name in memory.read("change", at=name, budget=100).text


def test_a_diff_of_folders_names_the_files_that_it_does_not_compare(memory, run):
    run("mkdir", "old", "new")
    files = {"old/a": "low\n" * 300, "new/a": "high\n", "old/gone": "x", "old/b": "\0", "new/b": ""}
    digest = memory.offload(run("diff", "-ru", "old", "new", **files))
    unknown = dict.fromkeys(("new/b", "old/gone"), ("?", "?"))
    assert counts_by_file(digest) == {"new/a": ("1", "300"), **unknown}


@pytest.mark.parametrize("flags", ["-r", "-rn", "-rnC1"])
def test_grep_counts_every_match_and_nothing_else(memory, run, flags):
    files = {f"part{n}.py": "wait(timeout)\nlate = tides[1:2:3]\n" * 30 for n in range(3)}
    files |= {"Makefile": "timeout = 3\n", "part.pyc": "\0timeout"}
    digest = memory.offload(run("grep", flags, "timeout", ".", **files))
    assert "4 of 4 files shown, with 91 matches" in digest
    assert "reports errors" not in digest


def test_the_counts_that_grep_gives_are_not_taken_for_matches(memory, run):
    files = {f"part{n}.py": "wait(tide)\n" * (n % 3) for n in range(60)}
    digest = memory.offload(run("grep", "-rc", "tide", ".", **files), budget=150)
    assert told(digest, "lines")[1] == 60
    assert "matches" not in digest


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
    # The log ends with one of the three, and its last line is shown too.
    assert re.search(r"(?s)disk 130 failed.?\n… 1 more like this.*disk 433 failed", digest)
    assert re.search(r"lock \d+ timed out.?\n… 29 more like this", digest)
    assert "leader changed" in digest
    assert re.search(r"2 of 2 kinds of trouble shown, in 434 lines, from .*10:00:00", digest)


def test_an_access_log_counts_failed_requests_by_status(memory):
    statuses = [200] * 150 + [404] * 7 + [200] * 150 + [502] + [200] * 150
    line = '10.0.0.{0} - - [04/Mar/2025:10:00:00 +0000] "GET /berths/{0} HTTP/1.1" {1} 51'
    digest = digest_of(memory, (line.format(*each) for each in enumerate(statuses)))
    assert '/berths/307 HTTP/1.1" 502' in digest
    assert '" 404 51\n… 6 more like this' in digest


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (
            "Mar  4 10:00:07 pier sshd[{n}]: Failed password for {name} from 10.0.{n}.7",
            "Mar  4 10:00:07 pier sshd[77]: Accepted password for ada from 10.0.3.7",
        ),
        ("  # buoy.{name}_{n} will be repainted", "  # buoy.north_7 will be sunk"),
        ("\tmodified:   charts/{name}{n}.txt", "\tboth added:   charts/bay.txt"),
        ("{name}-{n}.tar: OK", "gull-7.tar: truncated"),
    ],
)
def test_the_odd_line_among_many_alike_is_shown(memory, usual, odd):
    rng = random.Random(0)
    lines = [usual.format(n=n, name="".join(rng.sample("ghiklmnoprstu", 5))) for n in range(900)]
    lines.insert(412, odd)
    assert odd.split(": ")[-1] in digest_of(memory, lines, budget=200)


def test_a_sorted_list_keeps_its_top_and_its_gaps_lead_to_the_lines(memory):
    lines = [f"{90_000 // n}\t./charts/bay{n}/sort.bin" for n in range(1, 400)]
    digest = digest_of(memory, lines, query="du -a charts | sort -rn")
    assert "\n".join(lines[:5]) in digest
    assert lines[-1] in digest
    assert "reports errors" not in digest
    gaps = re.findall(r"… (line \d+):\n(.*)", digest)
    assert gaps
    assert all(following in memory.read("R1", at=at, budget=80).text for at, following in gaps)


def test_a_query_finds_its_line_and_its_place_in_a_long_one(memory):
    lines = [f"berth {n} is free" for n in range(3000)]
    lines[1500] = "berth " * 2000 + "holds the ferries " + "berth " * 2000
    assert "holds the ferries" in digest_of(memory, lines, query="Which berth has a ferry?")


def test_one_long_line_shows_both_of_its_ends(memory):
    digest = digest_of(memory, "first," + "0f3a," * 40_000 + "last", budget=400)
    assert re.search(r"first,0f3a.* … .*0f3a,last", digest)
    assert memory.count_tokens(digest) <= 400


def test_an_early_failure_is_found_in_more_output_than_is_scored(memory):
    lines = [f"retry {n}: no error so far" for n in range(6000)]
    lines[700:700] = ['  File "tide.py", line 9, in turn', "ValueError: the moon is missing"]
    assert "line 9, in turn\nValueError: the moon is missing" in digest_of(memory, lines)


def test_faults_are_shown_for_tools_that_the_scorer_has_never_seen(memory):
    runs = [
        r for r in recordings(held_out=True) if r["signs"] and memory.count_tokens(r["log"]) > 500
    ]
    digests = [digest_of(memory, each["log"]) for each in runs]
    assert len({each["tool"] for each in runs}) >= 4
    assert all("it reports errors" in digest for digest in digests)
    shown = [signs_shown(each["signs"], d) for each, d in zip(runs, digests, strict=True)]
    assert sum(shown) / len(shown) >= 0.9


def test_a_failure_needs_no_totals_to_be_reported(memory):
    lines = [f"ok {n} sweeps deck {n}" for n in range(200)]
    lines[90:91] = ["not ok 90 sweeps deck 90", "# (in test file decks.bats, line 39)"]
    digest = digest_of(memory, lines)
    assert "not ok 90 sweeps deck 90\n# (in test file decks.bats, line 39)" in digest
    assert "it reports errors" in digest


def test_source_that_speaks_of_errors_is_no_failure(memory, run):
    code = 'try:\n    moor({0})\nexcept OSError:\n    raise ValueError("cannot moor: {0} failed")\n'
    files = {f"pier{n}.py": code.format(f"ship{n}") * 3 for n in range(20)}
    digest = digest_of(memory, run("grep", "-rn", "Error", ".", **files))
    assert "reports errors" not in digest
    assert "120 matches" in digest


def test_lines_that_are_only_times_show_them(memory):
    digest = digest_of(memory, (f"10:{n // 60:02}:{n % 60:02}" for n in range(900)))
    assert "10:00:00\n10:00:01" in digest
    assert "10:14:59" in digest
