"""Daybook's MCP server."""

import json

import pytest

from support.agents.daybook import note
from support.agents.mcp import with_sdk
from support.machine import posix, run


@pytest.mark.parametrize("greeting", ["initialize", "discover"])
def test_the_sdk_uses_every_tool_against_its_schema(greeting, daybook):
    async def conversation(session):
        listed = (await session.list_tools()).tools
        written = await session.call_tool("memory_note", {"notes": [note(kind="goal")]})
        id_ = written.structured_content["receipts"][0]["id"]
        assert written.content[0].text.splitlines()[2] == f"created build/zlib {id_}"
        calls = {"brief": {}, "search": {"query": "zlib"}, "read": {"ids": [id_]}}
        for name, arguments in calls.items():
            result = await session.call_tool(f"memory_{name}", arguments)
            assert id_ in str(result.structured_content)
            assert result.content[0].text.startswith("<daybook-reference>")
        assert not (await session.call_tool("memory_checkpoint", {})).is_error
        refused = await session.call_tool("memory_note", {"notes": [note(kind="goal", body="x")]})
        assert refused.is_error
        assert id_ in refused.content[0].text
        return {tool.name for tool in listed if tool.annotations.read_only_hint}

    reading = with_sdk([daybook.command, "mcp"], conversation, daybook.folder, greeting)
    assert reading == {"memory_brief", "memory_search", "memory_read"}


def test_the_server_survives_bad_lines_and_offers_no_users_operation(daybook):
    server = daybook.server()
    print("{", "[]", "x" * 17_000_000, sep="\n", file=server.process.stdin)
    assert server.ask("prompts/list")["code"] == -32601
    later = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    assert "2026-07-28" in server.ask("tools/list", _meta=later)["data"]["supported"]
    assert server.call("confirm", ids=[])["code"] == -32602
    assert "limit must be from 1" in server.text("memory_search", query="a", limit=0)
    assert server.close() == 0


def test_a_batch_gets_one_answer_for_each_request(daybook):
    search = {"name": "memory_search", "arguments": {"query": "a"}}
    told = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [told, told | {"id": 1, "method": "ping"}]
    batch.append(told | {"id": 2, "method": "tools/call", "params": search})
    said = daybook.run("mcp", input=f"{json.dumps([told])}\n{json.dumps(batch)}\n").stdout
    pong, found = json.loads(said)
    assert pong == {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert found["result"]["structuredContent"]["hits"] == []


@posix("it closes them with sh")
@pytest.mark.parametrize(
    "line", ["mcp <&-", "note --file - <&-", "redact <&-", "mcp >&-", "search a >&-", "export >&-"]
)
def test_a_closed_stream_is_named(line, daybook):
    done = run("sh", "-c", f'"$0" {line}', daybook.command, cwd=daybook.folder)
    assert done.returncode != 0
    assert done.stderr.startswith(f"daybook: Standard {'input' if '<' in line else 'output'} is")
