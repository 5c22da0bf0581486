"""What the Git bridge runs. Like a host's hook, it imports almost nothing."""

import os
import sys

from daybook import limits, tickets
from daybook.clients.connection import Client, SandboxError
from daybook.errors import DaybookError
from daybook.system.places import Places


def main() -> int:
    """Run a Git hook. If the broker fails, the gate stops the commit, and recording only warns."""
    arguments = sys.argv[2:]
    is_gate = arguments[:1] == ["gate"]
    seconds = limits.CONNECT_SECONDS if is_gate else limits.HOOK_SECONDS
    try:
        Client().ask("git-hook", os.fsencode("\0".join(arguments)), seconds, is_patient=True)
    except (DaybookError, OSError) as error:
        if is_gate and isinstance(error, SandboxError):
            return _gate_by_ticket(*arguments[1:])
        hint = error.hint if isinstance(error, DaybookError) else "Run `daybook doctor`."
        outcome = "the commit was stopped" if is_gate else "the commit was not linked to its notes"
        print(f"daybook: {outcome}. {error}\nNext: {hint}", file=sys.stderr)
        return 1 if is_gate else 0
    return 0


def _gate_by_ticket(parent: str, tree: str) -> int:
    if tickets.has(Places().tickets, parent, tree):
        return 0
    print(
        f"daybook: the commit was stopped. No note is bound to tree {tree}, as far as can be told "
        "from inside this sandbox.\nNext: Write a note, call memory_checkpoint with prepare_commit "
        f"[NOTE_ID] and tree {tree}, and commit again.",
        file=sys.stderr,
    )
    return 1
