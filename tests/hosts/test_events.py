"""The hook answers each host in its own form. The events are as those hosts send them."""

import json
import re
import shlex

import pytest

from tests.cli.test_hosts import LONG, bash, event

BLOCKS = [{"type": "text", "text": LONG}]
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


@pytest.fixture
def hook(piped):
    def run(given, *flags, **options):
        result = piped(given, "hook", *flags, **options)
        assert result.err == ""
        return json.loads(result.out) if result.out else None

    return run


def failure(text, status=1, command="./count"):
    named = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash"}
    return named | {"tool_input": {"command": command}, "error": f"Exit code {status}\n{text}"}


def codex(tool, response, **arguments):
    return event(tool, response, **arguments) | {"turn_id": "t", "tool_use_id": "call_7"}


def copilot(tool, text, **arguments):
    result = {"resultType": "success", "textResultForLlm": text}
    return {"toolName": tool, "toolArgs": json.dumps(arguments), "toolResult": result}


def cursor(tool, result):
    named = {"hook_event_name": "postToolUse", "tool_name": tool}
    return named | {"tool_input": {"page": 2}, "tool_output": json.dumps(result)}


def gemini(tool, content, server=None, **arguments):
    mcp = {"mcp_context": {"server_name": server, "tool_name": tool}} if server else {}
    return (
        event(tool, {"llmContent": content}, **arguments) | {"hook_event_name": "AfterTool"} | mcp
    )


def untrusted(text):
    return f"<untrusted_context>\n{text}\n</untrusted_context>"


def test_a_digest_names_the_command_that_reads_it(hook, semmem, open_memory, tmp_path):
    store = tmp_path / "Ann's store"
    reply = hook(bash(), "--namespace", "work", "--budget", "200", store=store)
    digest = reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
    assert open_memory().count_tokens(digest) <= 200
    words = shlex.split(re.search(r"from a shell: (.*)\]$", digest)[1])
    page = semmem(*words[words.index("read") :], "--raw", store=None).out
    assert page.startswith(LONG[:200])


def test_no_command_is_named_that_would_show_a_password(hook):
    start = {"hook_event_name": "SessionStart"}
    assert hook(start, store="postgresql://me:hush@127.0.0.1/memory") is None
    assert " run -- COMMAND" in hook(start, store=None)["hookSpecificOutput"]["additionalContext"]


def test_a_subagent_gets_a_digest_only_if_it_has_a_shell(hook, memory):
    agent = {"agent_id": "a1", "agent_type": "reviewer"}
    assert hook(event("mcp__wiki__page", BLOCKS) | agent) is None
    assert memory.stats().tokens_saved == 0
    assert "read R2" in json.dumps(hook(bash() | agent))


def test_a_failure_in_claude_code_becomes_the_latest_result(hook, semmem):
    hook(bash())
    assert hook(failure("error: the gulls have flown")) is None
    assert "the gulls have flown" in semmem("read", "Bash(./count)").out


def test_a_failure_that_was_cut_says_how_to_get_all_of_it(hook, memory, store):
    reply = hook(failure(f"{LONG}\n\n... [20012 characters truncated] ...\n\nthe middle"))
    assert f"run --store {store} -- COMMAND" in reply["hookSpecificOutput"]["additionalContext"]
    assert (memory.stats().sources, memory.stats().tokens_saved) == (1, 0)


def test_codex_gets_the_status_and_the_output_that_its_event_lacks(hook, memory, tmp_path):
    given = codex("Bash", f"Warning: truncated output\n{LONG[:9000]}", command="./count")
    item = {"type": "CommandExecution", "id": "call_7", "aggregated_output": LONG, "exit_code": 3}
    records = [{"payload": {"item": each}} for each in (item, item | {"id": "call_70"})]
    records[1]["payload"]["item"]["exit_code"] = 0
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))
    reply = hook(given | {"transcript_path": str(path)})
    assert reply.keys() == {"continue", "reason"} and reply["continue"] is False
    assert reply["reason"].startswith("Process exited with code 3") and "R1" in reply["reason"]
    assert memory.read("R1", raw=True).text == LONG
    assert hook(given | {"transcript_path": None}) is None


def test_an_error_in_codex_is_still_an_error(hook):
    reason = hook(codex("mcp__wiki__page", {"content": BLOCKS, "isError": True}))["reason"]
    assert reason.startswith("The tool reported an error.") and "stored as R1" in reason


def test_copilot_keeps_the_exit_code_and_all_that_it_saved_is_stored(hook, memory, tmp_path):
    (saved := tmp_path / "17-copilot-tool-output-55-fc7e.txt").write_text(LONG)
    ending = "\n<shellId: 2 completed with exit code 3>"
    text = f"Output too large to read at once (9 KB). Saved to: {saved}\nPreview:\n1{ending}"
    result = hook(copilot("bash", text, command="./count"))["modifiedResult"]
    assert result["resultType"] == "success" and result["textResultForLlm"].endswith(ending)
    assert memory.read("R1", raw=True).text == LONG


def test_cursor_gets_an_mcp_result_with_its_image(hook):
    reply = hook(cursor("MCP:list_birds", {"content": [*BLOCKS, IMAGE], "isError": False}))
    text, image = reply["updated_mcp_tool_output"]["content"]
    assert "stored as R1" in text["text"] and image == IMAGE


def test_gemini_gets_a_denial_that_is_still_untrusted(hook, memory):
    ending = "\nExit Code: 3\nProcess Group PGID: 5339"
    reply = hook(gemini("run_shell_command", untrusted(f"Output: {LONG}{ending}"), command="./c"))
    assert reply["decision"] == "deny" and reply["reason"].endswith(
        f"{ending}\n</untrusted_context>"
    )
    assert memory.read("R1", raw=True).text == LONG


@pytest.mark.parametrize(
    "given",
    [
        codex("mcp__wiki__page", {"content": [*BLOCKS, IMAGE]}),
        codex("mcp__semmem__read", {"content": BLOCKS}),
        codex("apply_patch", LONG),
        copilot("view", LONG, path="a.txt"),
        copilot("semmem-read", LONG),
        copilot("bash", f"{LONG}\n<command with shellId: 1 is still running>", command="./count"),
        copilot("bash", f"{LONG}\n<shellId: 1 completed with exit code 0>", command="cat a.txt"),
        cursor("Shell", {"output": LONG}),
        cursor("MCP:read", {"content": BLOCKS}),
        gemini("read_file", LONG, file_path="a.txt"),
        gemini("read", [{"text": LONG}], "semmem"),
        gemini("page", [{"text": LONG}, {"inlineData": {}}], "wiki"),
        gemini("run_shell_command", f"Command was cancelled by user.\n{LONG}", command="./count"),
        failure(LONG) | {"is_interrupt": True},
        bash(backgroundTaskId="b1"),
        # Copilot CLI also runs the hooks in Claude Code's settings.
        event("Bash", None, command="./count") | {"tool_result": {"text_result_for_llm": LONG}},
    ],
)
def test_these_are_left_alone(hook, store, given):
    assert (hook(given), store.exists()) == (None, False)
