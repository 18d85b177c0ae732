"""The one rule by which the gateway and the hook leave a file whole."""

import pytest

from semmem.context.interception import Budgets


def is_whole(tool, **arguments):
    return Budgets(500).of_call(arguments, tool) is None


@pytest.mark.parametrize(
    "command",
    [
        "sudo -u www cat /etc/nginx/nginx.conf",
        "LC_ALL=C timeout 5 nice -n 3 /usr/bin/head -n 900 Makefile",
        "some-new-wrapper --flag -- cat app.py",
        r"\cat 'my notes.txt' 2>/dev/null || true",
        "docker compose exec -T web cat app.py 2>&1",
        "kubectl exec pod -- sh -c 'cd /srv && cat app.py'",
        "ssh build \"sudo bash -lc 'nl -ba app.py | sed -n 1,400p'\"",
        ["bash", "-lc", "tail -n +200 app.py"],
        "# let's look\ncat \\\n  app.py",
        "cat < app.py",
        "(cd src; less app.py)",
        'for f in *.py; do echo "== $f"; cat "$f"; done',
        "cat $(git ls-files src)",
        r"find . -name '*.toml' -exec cat {} \;",
        "git ls-files | xargs cat",
        "git -C repo --no-pager show main:app.py | head -400",
        "git cat-file -p 1a2b3c",
        "awk 'NR>=10 && NR<=400' app.py",
        "grep -n '' app.py",
        "cat > b.py <<'E'\nit's\nE\ncat a.py",
        r"gc C:\src\app.ps1 | Select-Object -First 400",
        r"cmd /c type src\app.bat",
        'Get-Content "C:\\src\\"app.ps1',
    ],
)
def test_a_command_that_prints_a_file(command):
    assert is_whole("Bash", command=command)


@pytest.mark.parametrize(
    "command",
    [
        "sudo make install",
        "sudo dmesg | tail -n 400",
        "pytest 2>&1 |\n  sed -n 1,400p",
        "sudo cat a.log | grep GET | head -400",
        "cat dump.sql | psql",
        "cat a.txt b.txt > c.txt && make",
        "cat <<E | python\nprint(1)\ncat a.py\nE",
        "sed -i s/a/b/ app.py && pytest",
        "kill $(cat app.pid); ./serve",
        "grep -rn cat src",
        "git commit -m 'cat app.py'",
        "git show --format=format:%H HEAD",
        "echo cat app.py; ./build",
        "find . -type f",
        "awk '{print $1}' a.log",
        "",
    ],
)
def test_a_command_that_does_not(command):
    assert not is_whole("Bash", command=command)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read_file", {}),
        ("read_multiple_files", {"paths": ["a.py", "b.py"]}),
        ("ReadFile", {"target_file": "a.py"}),
        ("readfile", {"name": "a.py"}),
        ("file-read", {"name": "a.py"}),
        ("fs.read", {"path": "a.py"}),
        ("view", {"filePath": "a.py"}),
        ("cat", {"uri": "file:///srv/a.py"}),
        ("get_file_contents", {"owner": "a", "path": "a.py"}),
        ("get_contents", {"relative_path": "a.py"}),
        ("str_replace_editor", {"command": "view", "path": "a.py"}),
        ("execute", {"command": "cat", "args": ["a.py"]}),
    ],
)
def test_a_tool_that_reads_a_file(tool, arguments):
    assert is_whole(tool, **arguments)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_credit_report", {"customer": "7"}),
        ("get_profile", {"user": "ada"}),
        ("read_query", {"query": "SELECT 1"}),
        ("read_page", {"url": "https://a.example"}),
        ("read_file", {"path": "report.pdf"}),
        ("read_directory", {"path": "src"}),
        ("search_files", {"path": "src", "pattern": "*.py"}),
        ("get_pull_request_files", {"number": 7}),
        ("git_show", {"repo_path": ".", "revision": "HEAD"}),
    ],
)
def test_a_tool_that_does_not(tool, arguments):
    assert not is_whole(tool, **arguments)
