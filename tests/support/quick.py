"""Which way a command took: its plan, or the Python launcher."""

import shlex

from strongroom.system import handover
from strongroom.system.native_launcher import commands


def script_in(command):
    return commands.script_of(command.read_bytes()).decode()


class CountingPython:
    """Commands that are written from now on start their launcher through this."""

    def __init__(self, folder, monkeypatch):
        path, self._log = folder / "python3", folder / "starts"
        python, log = shlex.quote(handover.python_for_launching()), shlex.quote(str(self._log))
        path.write_text(f'#!/bin/sh\necho >>{log}\nexec {python} "$@"\n')
        path.chmod(0o755)
        self._log.touch()
        monkeypatch.setattr(handover, "python_for_launching", lambda: str(path))

    def starts(self):
        """Since the last time that this was asked."""
        count = len(self._log.read_text())
        self._log.write_text("")
        return count
