"""Every example in examples/, the README and docs/ runs, against a scripted provider."""

import os
import re
import shlex
import sys
from itertools import pairwise

import click
import pytest

import semmem
from semmem.cli import semmem as command
from tests.provider import Provider
from tests.support import (
    BAKERY,
    LIGHTHOUSE,
    ROOT,
    commands_of,
    free_port,
    pdf_of,
    run_python,
    running,
)

pytestmark = pytest.mark.extras

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prepare_workplace(folder):
    (folder / "servers.json").write_text('{"mcpServers": {}}')
    (folder / "papers").mkdir()
    (folder / "papers" / "qec.md").write_text(
        "# Error correction\n\nSurface codes correct qubit errors. They need many physical qubits."
    )
    (folder / "papers" / "bread.txt").write_text(BAKERY)
    (folder / "papers" / "survey.pdf").write_bytes(pdf_of(LIGHTHOUSE.replace(". ", ".\n")))


@pytest.fixture
def workplace(tmp_path):
    """The folder and environment that the examples assume."""
    prepare_workplace(tmp_path)
    with Provider().serving() as provider:
        places = {"SEMMEM_PATH": str(tmp_path / "default"), "XDG_CONFIG_HOME": str(tmp_path)}
        yield {"cwd": tmp_path, "env": os.environ | provider | places}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def assert_shown_as_printed(page, language, printed):
    found = re.findall(r"^(`{3,})(\w+)\n(.*?)^\1$", page.read_text(encoding="utf-8"), re.M | re.S)
    for (_, before, _), (_, kind, shown) in pairwise(found):
        # Examples quote Python's own reference, whose wording differs between versions.
        if (before, kind) == (language, "output") and sys.version_info[:2] == (3, 11):
            assert shown.strip() and shown in printed


@pytest.mark.parametrize("name", ["openai_loop.py", "anthropic_loop.py"])
def test_an_agent_loop_answers_from_cited_evidence(workplace, name):
    path = ROOT / "examples" / name
    result = run_python(path, **workplace)
    assert re.search(r"From the evidence: \[S1\].*finally", result.stdout, re.S), result.stderr
    assert len(path.read_text().splitlines()) < 60


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_on_a_page_runs_from_top_to_bottom(workplace, page):
    result = run_python("-c", "\n".join(blocks(page, "python")), **workplace)
    assert result.returncode == 0, result.stderr
    assert_shown_as_printed(page, "python", result.stdout)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("semmem ")]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: page.name
)
def test_the_commands_on_a_page_run_in_order(workplace, page, monkeypatch, request):
    monkeypatch.chdir(workplace["cwd"])
    servers, printed = {}, ""
    if page.name == "storage.md":
        if not (chroma := os.environ.get("SEMMEM_TEST_CHROMA_URL")):
            pytest.skip("SEMMEM_TEST_CHROMA_URL is not set")
        servers["postgresql://semmem@db/semmem"] = request.getfixturevalue("postgres")
        servers["chroma+http://index:8000"] = f"chroma+{chroma}"
    for written in commands(page):
        arguments = [servers.get(word, word) for word in written]
        if "--http" in arguments or arguments[0] in ("ui", "serve"):
            port = free_port()
            with running(
                [sys.executable, "-m", "semmem", *arguments, "--port", str(port)],
                port,
                **workplace["env"],
            ):
                continue
        result = run_python("-m", "semmem", *arguments, input="", **workplace)
        assert result.returncode == 0, (arguments, result.stderr)
        printed += result.stdout
    assert_shown_as_printed(page, "sh", printed)


def leaves(group, prefix=""):
    for name, each in commands_of(group):
        yield from (
            leaves(each, f"{name} ") if isinstance(each, click.Group) else [(prefix + name, each)]
        )


def test_every_command_flag_and_export_is_documented():
    manual = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    for name, each in leaves(command):
        assert f"`{name}" in manual
        assert [
            p.opts[-1]
            for p in each.params
            if isinstance(p, click.Option) and p.opts[-1] not in manual
        ] == []
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    methods = [name for name in vars(semmem.AgentMemory) if not name.startswith("_")]
    assert [name for name in (*semmem.__all__, *methods) if f"`{name}" not in reference] == []


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
        for target, section in links:
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if section:
                headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert section in anchors, (page.name, section)
