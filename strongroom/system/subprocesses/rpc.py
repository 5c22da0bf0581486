"""JSON-RPC messages, one on each line, as MCP servers and Codex's app server speak them."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]


def encode(**fields: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"


def decode(line: bytes) -> "Message | None":
    """Parse a line. Return None if it is not a request, a notification or a reply."""
    try:
        message = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    if isinstance(message, dict) and message.keys() & {"method", "result", "error"}:
        return message
    return None


def unknown_method(request: "Message") -> bytes:
    return encode(id=request["id"], error={"code": -32601, "message": "Method not found"})
