import asyncio
import os
import sys

import pytest

mcp = pytest.importorskip("mcp")

EX = "http://example.org/company/"


async def converse(workspace):
    arguments = ["-m", "kbqa.pipelines.cli", "mcp", "-w", str(workspace)]
    command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with mcp.Client(command) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {"ask", "find_entity", "describe_schema", "run_program"}
        assert all(tool.annotations.read_only_hint for tool in tools)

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
