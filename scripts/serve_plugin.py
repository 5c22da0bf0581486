"""The MCP server of this repository as a plugin: Daybook, which it installs at the first launch.

A host runs this on whichever `python3` it finds, so it must do without our libraries.
"""

import os
import sys

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# pip needs longer than a release does. This stays below a minute, after which a host may give up.
FIRST_CALL_SECONDS = 50.0


def main(host: str) -> int:
    sys.path[:0] = [ROOT, os.path.join(ROOT, "apps", "daybook", "core")]
    from daybook import VERSION
    from daybook.clients.mcp import INSTRUCTIONS
    from daybook.protocol.tools import TOOLS
    from strongroom.hosts.first_launch import server

    about = {
        "name": "daybook",
        "version": VERSION,
        # A repository has no locks, so only a higher version is a new release.
        "release": f"repository-{VERSION}",
        "cores": [],
        "instructions": INSTRUCTIONS,
        "tools": TOOLS,
    }
    installer = [os.path.join(ROOT, "scripts", "bootstrap.py"), "--host", "none"]
    return server.serve(about, installer, host, FIRST_CALL_SECONDS)


def hand_over_to_a_newer_python(host: str) -> None:
    workspace = os.environ.get("PWD", "")
    if host == "codex" and os.path.isdir(workspace):
        os.chdir(workspace)  # Otherwise the shell would reset PWD, which leads back there.
    os.execv("/bin/sh", ["sh", os.path.join(ROOT, ".strongroom-plugin", "server.sh"), host])


if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036 - macOS has 3.9
        hand_over_to_a_newer_python(sys.argv[1])
    sys.exit(main(sys.argv[1]))
