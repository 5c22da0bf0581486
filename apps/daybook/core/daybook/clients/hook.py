"""The hook process: pass the host's event to the broker, and print its answer.

It runs at every prompt and command, so it imports almost nothing. It never fails its host.
"""

import os
import sys

from daybook import limits
from daybook.clients.connection import Client
from daybook.errors import DaybookError


def main() -> int:
    try:
        payload = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES)
        if len(payload) > limits.HOOK_TEXT:
            from daybook.protocol import events

            payload = events.shortened(payload)
        answer = Client().ask("hook", payload, limits.HOOK_SECONDS, is_patient=False)
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
    except BaseException as error:
        _log_failure(error)
    # Skip the interpreter's clean-up. It takes a tenth of the time, and may complain of a pipe.
    os._exit(0)


def _log_failure(error: BaseException) -> None:
    from daybook import journal
    from daybook.system.places import Places

    is_maintenance = isinstance(error, DaybookError) and error.code == "busy"
    if not is_maintenance and "STRONGROOM_STORE_LOCK" in os.environ:
        journal.append(Places().failures, f"hook: {journal.describe(error)}")
