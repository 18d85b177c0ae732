import json
import re

from semmem.text import patterns
from tests.support import run_python

LISTING_MODULES = """
import atexit, sys
from semmem.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


def loaded_by_the_hook(output, store):
    response = {"stdout": output, "stderr": ""}
    event = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": response}
    ran = run_python(
        "-c", LISTING_MODULES, "hook", "--store", store, input=json.dumps(event), check=True
    )
    return set(ran.stderr.split())


def test_the_hook_loads_only_what_a_result_needs(memory, store):
    memory.close()
    idle = loaded_by_the_hook("ok", store)
    assert "semmem.integrations.hook" in idle
    assert idle.isdisjoint({"numpy", "splintr", "semmem.records", "semmem.cli.facts"})
    busy = loaded_by_the_hook("".join(f"cc -c part_{n}.c\n" for n in range(900)), store)
    assert "semmem.context.digests" in busy
    assert busy.isdisjoint({"onnxruntime", "qdrant_edge", "semmem.retrieve.scorer"})


def test_a_search_loads_only_what_it_needs(memory, store):
    memory.remember("The reef has a bell.")
    memory.close()
    loaded = run_python(
        "-c", LISTING_MODULES, "search", "bell", "--store", store, check=True
    ).stderr.split()
    assert "semmem.retrieve.search" in loaded
    unused = ("records.upkeep", "records.threads", "store.db.format_3", "retrieve.exact")
    assert set(loaded).isdisjoint(f"semmem.{name}" for name in unused)


def test_the_program_keeps_its_output_and_its_status(tmp_path):
    (taken := tmp_path / "file").touch()
    ran = run_python("-m", "semmem", "offload", "--store", taken, input="3 tests failed\n")
    assert (ran.returncode, ran.stdout) == (1, "3 tests failed\n")


def test_a_lazy_pattern_is_compiled_only_when_it_is_used(monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr(re, "compile")
        word = patterns.lazy("[a-z]+", re.IGNORECASE)
        assert word.pattern == "[a-z]+"
    assert word.findall("Two words") == ["Two", "words"]
