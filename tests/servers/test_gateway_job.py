"""The gateway around servers that others wrote."""

import asyncio
import json
import os
import subprocess
from contextlib import AsyncExitStack

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from benchmarks import gateway_job
from benchmarks.gateway_job import NODE_MODULES, Job
from semmem.models.tokens import resolve_tokenizer
from tests.support import ROOT

pytestmark = pytest.mark.extras

count = resolve_tokenizer(None)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    assert NODE_MODULES.exists(), "make test-all installs the servers from npm."
    with gateway_job.prepared(tmp_path_factory.mktemp("job")) as prepared:
        yield prepared


@pytest.fixture(scope="module")
def directly(job):
    async def call_directly():
        async with AsyncExitStack() as stack:
            clients = await gateway_job.direct_clients(job, stack)
            return [(await gateway_job.run_step(clients[s.server], s))[0] for s in job.steps]

    return asyncio.run(call_directly())


def started(command):
    return StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))


def with_python(command, steps):
    async def run():
        async with Client(started(command)) as client:
            return [await gateway_job.run_step(client, step) for step in steps]

    return asyncio.run(run())


def with_typescript(command, steps):
    steps = [step._asdict() | {"searches": step.searches()} for step in steps]
    job = {"modules": str(NODE_MODULES), "command": command, "steps": steps}
    script = ["node", ROOT / "tests/servers/node/client.mjs"]
    return json.loads(subprocess.check_output(script, input=json.dumps(job).encode(), timeout=240))


@pytest.mark.parametrize("drive", [with_python, with_typescript])
def test_a_job_gets_its_files_whole_and_the_rest_in_a_fifth_of_the_tokens(
    job, directly, tmp_path, drive
):
    received = drive(gateway_job.gateway_command(job, tmp_path), job.steps)
    assert len(received) == 20
    missed = [s for s, texts in zip(job.steps, received, strict=True) if s.needs not in texts[-1]]
    assert missed == []
    tokens = tokens_without = 0
    for step, texts, whole in zip(job.steps, received, directly, strict=True):
        if step.tool == "read_text_file":
            assert texts == [whole]
        else:
            tokens += sum(map(count, texts))
            tokens_without += count(whole)
    assert tokens <= tokens_without / 5


def test_the_protocols_own_test_server_works_through_it(tmp_path):
    entry = {"command": "node", "args": [str(NODE_MODULES / ".bin/mcp-server-everything")]}
    command = gateway_job.gateway_command(Job({"all": entry}, []), tmp_path)
    heard = []

    async def hear(*message):
        heard.append(message)

    async def run():
        async with (
            Client(started(command), mode="legacy", message_handler=hear) as client,
            Client(StdioServerParameters(**entry), mode="legacy") as direct,
        ):
            resources = (await client.list_resources()).resources
            assert resources == (await direct.list_resources()).resources
            assert (await client.list_prompts()).prompts == (await direct.list_prompts()).prompts
            uri = resources[0].uri
            assert await client.read_resource(uri) == await direct.read_resource(uri)
            for call in (("get-tiny-image",), ("get-structured-content", {"location": "Chicago"})):
                assert await client.call_tool(*call) == await direct.call_tool(*call)
            prompt = types.PromptReference(name="completable-prompt")
            typed = await client.complete(prompt, {"name": "department", "value": "Eng"})
            assert typed.completion.values == ["Engineering"]

            slow = {"duration": 0.2, "steps": 2}
            await client.call_tool("trigger-long-running-operation", slow, None, hear)
            assert (1, 2, None) in heard
            report = await client.call_tool("simulate-research-query", {"topic": "terns"})
            assert (report.is_error, "terns" in report.content[0].text) == (False, True)
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
            await client.session.send_request(request, types.EmptyResult)
            await client.call_tool("toggle-subscriber-updates")
            while not any(
                "resources/updated" in repr(each) and uri in repr(each) for each in heard
            ):
                await anyio.sleep(0.05)

    asyncio.run(asyncio.wait_for(run(), 120))
