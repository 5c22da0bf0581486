"""Keep a count across conversations. usage: tally mcp | tally hook | tally version"""

import json
import os
import sys
from pathlib import Path
from typing import Any

VERSION = "1.0.0"
MARKS = Path(os.environ["STRONGROOM_DATA_DIR"], "marks")
TOOL = {"name": "tally_add", "description": "Add one.", "inputSchema": {"type": "object"}}


def count() -> str:
    return f"tally {VERSION} counts {MARKS.stat().st_size if MARKS.exists() else 0}"


def answer(method: str) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "tally", "version": VERSION}
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        return {"result": {**greeting, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method == "tools/call":
        with MARKS.open("a") as marks:
            marks.write("|")
        return {"result": {"content": [{"type": "text", "text": count()}]}}
    # The hosts try newer methods first, and stall on a server that says nothing.
    return {"error": {"code": -32601, "message": "Method not found"}}


def main(command: str = "") -> None:
    if command == "version":
        print(f"tally {VERSION}")
    elif command == "hook":
        event = json.load(sys.stdin)["hook_event_name"]
        output = {"hookEventName": event, "additionalContext": f"So far, {count()}."}
        print(json.dumps({"hookSpecificOutput": output}))
    elif command == "mcp":
        for request in map(json.loads, sys.stdin):
            if "id" in request:
                reply = {"jsonrpc": "2.0", "id": request["id"], **answer(request["method"])}
                print(json.dumps(reply), flush=True)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:2])
