import asyncio
import base64
import os
import shutil
import sys
from functools import partial

import pytest

from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.workspace import Workspace
from tests.vision.solids import SCENE, draw, encoded

mcp = pytest.importorskip("mcp")

EX = "http://example.org/company/"


def client_of(workspace):
    arguments = ["-m", "kbqa.pipelines.cli", "mcp", "-w", str(workspace)]
    return mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


async def result_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def converse(workspace):
    async with client_of(workspace) as client:
        call = partial(result_of, client)
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {"ask", "find_entity", "describe_schema", "run_program"}
        assert all(tool.annotations.read_only_hint for tool in tools)
        assert '"floor area"' in next(tool.description for tool in tools if tool.name == "ask")

        [manager] = (await call("describe_schema", about="managers"))["relations"]
        assert (manager["iri"], manager["facts"]) == (EX + "manager", 4)

        ada = (await call("find_entity", name="ada byrom"))["matches"][0]
        assert (ada["value"], [relation["iri"] for relation in ada["incoming"]]) == (EX + "ada", [EX + "manager"])

        answer = await call("ask", question="Who is the manager of the Oslo office?", min_confidence=0)
        assert (len(answer["answers"]), answer["complete"]) == (2, True)

        cut = await call("run_program", program=answer["program"], max_rows=1)
        assert (len(cut["answers"]), cut["total"], cut["complete"]) == (1, 2, False)

        guide = next(tool.description for tool in tools if tool.name == "run_program")
        examples = [await call("run_program", program=line) for line in guide.strip().splitlines()[-3:]]
        assert [example["answers"][0]["label"] for example in examples] == ["London", "2", "Berlin office"]

        refused = await client.call_tool("run_program", {"program": answer["program"].replace("manager", "nonsense")})
        assert refused.is_error
        assert "nonsense" in refused.content[0].text


def test_an_agent_explores_asks_and_runs_programs(workspace):
    asyncio.run(converse(workspace))


async def bring_contexts(workspace, path):
    async with client_of(workspace) as client:
        described = {tool.name: tool.description for tool in (await client.list_tools()).tools}
        assert "no graph and no documents" in described["ask"]
        assert "its own cogqa" in described["ask"]
        assert "needs a graph" in described["run_program"]

        passages = [{"title": "Emma", "text": "Emma was written by Jane Austen."}, "Bath is a city."]
        ask = partial(result_of, client, "ask", min_confidence=0)
        answer = await ask(question="Who wrote Emma?", passages=passages, reasoner="cogqa")
        assert (answer["answers"][0]["label"], answer["evidence"][0]["title"]) == ("Jane Austen", "Emma")
        image = f"data:image/png;base64,{base64.b64encode(encoded(draw(SCENE))).decode()}"
        for picture in ({"scene": SCENE}, {"image": image}):
            assert (await ask(question="What color is the sphere?", **picture))["answers"][0]["label"] == "blue"

        for tool, arguments, cause in [
            ("ask", {"question": "Who wrote Emma?"}, "no text to answer from"),
            ("ask", {"question": "What is it?", "image": str(path)}, "never read"),
            ("find_entity", {"name": "Emma"}, "needs a graph"),
            ("describe_schema", {}, "needs a graph"),
            ("run_program", {"program": '"Emma"'}, "needs a graph"),
        ]:
            refused = await client.call_tool(tool, arguments)
            assert (refused.is_error, cause in refused.content[0].text) == (True, True), refused.content


def test_with_only_a_trained_reasoner_an_agent_brings_text_or_a_picture(tmp_path, handbook):
    with Workspace.open_or_create(tmp_path / "models") as workspace, workspace.publish_model("cogqa") as folder:
        shutil.copy(SHIPPED_WEIGHTS / "cogqa.safetensors", folder)
    asyncio.run(bring_contexts(tmp_path / "models", handbook))
