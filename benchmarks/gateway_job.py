"""A scripted job of twenty calls over this repository, through MCP servers that others wrote.

Each step needs one value from its result. If what the client gets does not show it, the client
searches that result for words that stand near the value, and then for each of those words exactly,
page by page. All that it receives is counted.
"""

from __future__ import annotations

import functools
import json
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from mcp import Client, StdioServerParameters, types

# The job reads a release, so that it stays the same as the repository changes.
COMMIT = "5ab8f6b"
NODE_MODULES = Path(sys.prefix, "node", "node_modules")


class Step(NamedTuple):
    server: str
    tool: str
    arguments: dict[str, Any]
    near: str
    needs: str

    def searches(self) -> list[dict[str, Any]]:
        words = (word for word in self.near.split() if len(word) > 3)
        return [{"query": self.near}, *({"query": word, "exact": True} for word in words)]


class Job(NamedTuple):
    servers: dict[str, Any]
    steps: list[Step]


def _steps(repository: str, site: str) -> list[Step]:
    def git(tool: str, near: str, needs: str, **arguments: object) -> Step:
        return Step("git", f"git_{tool}", {"repo_path": repository, **arguments}, near, needs)

    def files(tool: str, path: str, near: str, needs: str, **arguments: object) -> Step:
        return Step("files", tool, {"path": f"{repository}/{path}", **arguments}, near, needs)

    def read(path: str, near: str, needs: str) -> Step:
        return files("read_text_file", path, near, needs)

    def fetch(page: str, near: str, needs: str) -> Step:
        return Step("web", "fetch", {"url": f"{site}/{page}", "max_length": 100_000}, near, needs)

    return [
        git("status", "branch", COMMIT),
        git("log", "Retake the screenshot", "d420b15", max_count=100),
        git("show", "syndicated", "_without_repeats", revision="623efb7"),
        git("show", "reranker", "def reranked(", revision="356b644"),
        git("show", "cold start", "def cold_seconds(", revision="751e683"),
        git("show", "unpacked bytes limit", "200_000_000", revision="47ff84f"),
        git("diff", "canonical path of a file", "def real_path(", target=f"{COMMIT}~12"),
        git("diff", "read ahead step bytes", "4 << 20", target=f"{COMMIT}~6"),
        files("list_directory", "docs", "storage", "storage.md"),
        files("directory_tree", "", "fetching", "test_fetching.py", excludePatterns=[".git"]),
        files("search_files", "", "pdf reader", "readers/pdf.py", pattern="**/*.py"),
        read("semmem/memory.py", "default importance in remember", "importance: float = 0.5"),
        read("semmem/store/sqlite.py", "wait seconds", "_WAIT_SECONDS = 120"),
        read("semmem/store/schema.sql", "importance", "importance DOUBLE PRECISION"),
        read("semmem/store/local_index.py", "rebuilt after erasure", "20_000"),
        read("constraints.txt", "onnxruntime", "onnxruntime==1.32.0"),
        read("tests/test_crashes.py", "test of a read-only folder", "is_a_clear_error"),
        fetch("benchmarks.html", "Mem0 version", "2.2.1"),
        fetch("reference.html", "error when a call could go over the cap", "CostError"),
        fetch("storage.html", "How many facts does bench quantization need?", "100 facts"),
    ]


@contextmanager
def prepared(folder: Path) -> Iterator[Job]:
    """Check out the release in `folder`, and serve its docs as a site on loopback."""
    repository, site = folder / "semmem", folder / "site"
    here = Path(__file__).parent.parent
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", here, repository], check=True)
    subprocess.run(["git", "-C", repository, "checkout", "--quiet", COMMIT], check=True)
    site.mkdir()
    for page in (repository / "docs").glob("*.md"):
        body = MarkdownIt("gfm-like", {"linkify": False}).render(page.read_text(encoding="utf-8"))
        html = f'<html><head><meta charset="utf-8"></head><body>{body}</body></html>'
        (site / f"{page.stem}.html").write_text(html, encoding="utf-8")
    files = str(NODE_MODULES / ".bin" / "mcp-server-filesystem")
    servers = {
        "git": {"command": sys.executable, "args": ["-m", "mcp_server_git"]},
        "files": {"command": shutil.which("node"), "args": [files, str(repository)]},
        "web": {
            "command": sys.executable,
            "args": ["-m", "mcp_server_fetch", "--ignore-robots-txt", "--allow-private-ips"],
            # If it finds Node, it downloads packages on its first call.
            "env": {"PATH": str(site)},
        },
    }
    handler = functools.partial(_QuietHandler, directory=str(site))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever).start()
        try:
            yield Job(servers, _steps(str(repository), f"http://127.0.0.1:{web.server_port}"))
        finally:
            web.shutdown()


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def gateway_command(job: Job, folder: Path) -> list[str]:
    """The command of a gateway around the job's servers, with a new store in `folder`."""
    folder.mkdir(exist_ok=True)
    (file := folder / "servers.json").write_text(json.dumps({"mcpServers": job.servers}))
    store = str(folder / "store")
    return [sys.executable, "-m", "semmem", "mcp", "--wrap", str(file), "--store", store]


def text_of(result: types.CallToolResult) -> str:
    text = "\n".join(block.text for block in result.content if block.type == "text")
    if result.is_error:
        raise RuntimeError(text)
    return text


async def direct_clients(job: Job, stack: AsyncExitStack) -> dict[str, Client]:
    return {
        name: await stack.enter_async_context(Client(StdioServerParameters(**server)))
        for name, server in job.servers.items()
    }


async def run_step(client: Client, step: Step) -> list[str]:
    """All that the client receives for one step."""
    received = [text_of(await client.call_tool(step.tool, step.arguments))]
    handle = re.search(r"stored as (R\d+)", received[0])
    for search in step.searches():
        while handle and step.needs not in received[-1]:
            reply = await client.call_tool("search", {"source": handle[1], **search})
            received.append(text_of(reply))
            if not (more := re.search(r"offset=(\d+) for more", received[-1])):
                break
            search["offset"] = int(more[1])
    return received
