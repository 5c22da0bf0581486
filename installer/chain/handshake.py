"""The MCP handshake: a core must start as a server and list exactly the tools that were pinned."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from strongroom.installer.chain.trial import Trial
from strongroom.installer.launch.home import Runtime
from strongroom.locks.lock import Lock
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents
from strongroom.system.subprocesses.rpc_client import IDENTITY, BadAnswer, Client, Refused

if TYPE_CHECKING:
    from strongroom.system.subprocesses.rpc import Message


_CODE = "handshake_failed"
_PROTOCOL = "2025-11-25"
# From this version on there is no `initialize`. Each request says what that once did.
_STATELESS_REQUEST = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": IDENTITY,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_KEPT_OF_A_GREETING = {"protocolVersion", "supportedVersions", "capabilities", "instructions"}
_SECONDS_TO_EXIT = 1.0
# The tools, with what a stand-in needs to greet a host as the core would.
Listing = dict[str, Any]


def require_pinned_tools(lock: Lock, runtime: Runtime, scratch_parent: str | None) -> int:
    """Check that the core lists the pinned tools and no others, and return how many there are."""
    assert lock.plugin and lock.plugin.tools and lock.plugin.mcp is not None
    path = os.path.join(runtime.files, lock.plugin.tools)
    pinned = _by_name(read_listing(documents.read(path, _CODE), lock.plugin.tools, _CODE))
    listed = _by_name(list_tools(runtime, lock.plugin.mcp, scratch_parent))
    differences = [
        *(f"{name} is missing" for name in pinned if name not in listed),
        *(f"{name} was added" for name in listed if name not in pinned),
        *(f"{name} differs" for name in listed if name in pinned and pinned[name] != listed[name]),
    ]
    if differences:
        expected = f"the pinned tools: {', '.join(pinned) or 'none'}"
        raise Trial(runtime, lock.plugin.mcp, _CODE).refusal(expected, "; ".join(differences))
    return len(pinned)


def list_tools(runtime: Runtime, arguments: tuple[str, ...], scratch_parent: str | None) -> Listing:
    """Start the core as an MCP server, and return what it says of itself."""
    trial = Trial(runtime, arguments, _CODE)
    problems: list[BadAnswer] = []
    # Each try gets a new process, since a server keeps to the protocol of its first request.
    for converse in (_converse_after_initialize, _converse_without_state):
        with trial.started(scratch_parent) as child:
            try:
                return converse(Client(child))
            except BadAnswer as problem:
                problems.append(problem)
        if not isinstance(problems[-1], Refused):
            break
    expected = "replies to a greeting and to tools/list, and only JSON-RPC on stdout"
    hint = "Tell the publisher. A server's own messages belong on stderr."
    raise trial.refusal(expected, "; then ".join(map(str, problems)), hint)


def _converse_after_initialize(client: Client) -> Listing:
    greeting = client.initialize(protocolVersion=_PROTOCOL, capabilities={})
    _require_keys(greeting, "initialize", protocolVersion=str, capabilities=dict, serverInfo=dict)
    client.tell("notifications/initialized")
    return _listing(client, greeting)


def _converse_without_state(client: Client) -> Listing:
    greeting = client.ask("server/discover", _meta=_STATELESS_REQUEST)
    _require_keys(greeting, "server/discover", supportedVersions=list, capabilities=dict)
    return _listing(client, greeting, _meta=_STATELESS_REQUEST)


def _require_keys(reply: Message, method: str, **kinds: type) -> None:
    for key, kind in kinds.items():
        if not isinstance(reply.get(key), kind):
            raise BadAnswer(f"a reply to {method} without {key}")


def _listing(client: Client, greeting: Message, **parameters: object) -> Listing:
    pages = [client.ask("tools/list", **parameters)] if "tools" in greeting["capabilities"] else []
    while pages and (cursor := pages[-1].get("nextCursor")):
        pages.append(client.ask("tools/list", cursor=cursor, **parameters))
    client.hang_up(_SECONDS_TO_EXIT)
    tools = [tool for page in pages for tool in _checked(page.get("tools"))]
    kept = greeting.keys() & _KEPT_OF_A_GREETING
    return {**{key: greeting[key] for key in sorted(kept)}, "tools": _checked(tools)}


def read_listing(data: bytes, name: str, code: str) -> Listing:
    """Read a saved result of `tools/list`, or its bare list of tools."""
    try:
        value = json.loads(documents.decode(data, name, code))
        listing = value if isinstance(value, dict) else {"tools": value}
        _checked(listing.get("tools"))
    except (ValueError, RecursionError, BadAnswer) as problem:
        raise StrongroomError(
            code,
            f"{name} is not a list of MCP tools.",
            expected='{"tools": [...]}, as tools/list returns it',
            found=problem,
            hint="Fix the file, or let `pack` ask the core.",
        ) from None
    return listing


def dump_listing(listing: Listing) -> bytes:
    return json.dumps(listing, indent=2).encode() + b"\n"


def _checked(tools: object) -> list[Message]:
    if not isinstance(tools, list):
        raise BadAnswer("no list of tools")
    for tool in tools:
        if not (
            isinstance(tool, dict)
            and isinstance(tool.get("name"), str)
            and isinstance(tool.get("inputSchema"), dict)
        ):
            raise BadAnswer(f"a tool without a name and an inputSchema: {str(tool)[:200]}")
    if len({tool["name"] for tool in tools}) < len(tools):
        raise BadAnswer("two tools of one name")
    return tools


def _by_name(listing: Listing) -> Message:
    return {tool["name"]: tool for tool in listing["tools"]}
