"""Each system's own scheduler, told to run one command every hour.

The command itself decides whether its work is due, so a machine that was off catches up.
"""

import getpass
import os
import plistlib
import re
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.native import programs
from strongroom.system.shell.scripts import shell
from strongroom.system.subprocesses import process


class Scheduler(ABC):
    name: str

    def __init__(self, label: str) -> None:
        """`label` names the job, and differs for each home."""
        self.label = label

    @abstractmethod
    def add(self, command: Sequence[str]) -> list[str]:
        """Add the job, in place of any with this label. Return any warnings."""

    @abstractmethod
    def remove(self) -> None:
        """Remove the job, if it is there."""


class Cron(Scheduler):
    name = "cron"

    def add(self, command: Sequence[str]) -> list[str]:
        line = shell.line(*command)
        if "\\" in line:  # Each cron reads it in its own way.
            message = f"cron cannot run a command that has a backslash: {line}"
            raise StrongroomError("usage", message, hint="Use a home whose path has none.")
        line = line.replace("%", "\\%")  # To cron, a bare one ends the command.
        job = f"{_next_minute()} * * * * {line} >/dev/null 2>&1 # {self.label}\n"
        _run("crontab", "-", stdin=self._other_jobs() + os.fsencode(job))
        return []

    def remove(self) -> None:
        _run("crontab", "-", stdin=self._other_jobs())

    def _other_jobs(self) -> bytes:
        try:
            lines = _run("crontab", "-l").splitlines()
        except StrongroomError as error:
            if not re.search("no crontab|No such file", error.found or ""):
                raise  # Going on would wipe the user's own jobs.
            lines = []
        ending = f" # {self.label}".encode()
        return b"".join(line + b"\n" for line in lines if not line.endswith(ending))


class Systemd(Scheduler):
    name = "systemd"

    def units(self, command: Sequence[str]) -> dict[str, str]:
        """Return the text of each unit, by its path."""
        # systemd refuses some characters in a program's own path, so a shell starts it.
        words = ["/bin/sh", "-c", 'exec "$@"', "sh", *command]
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
        line = " ".join(f'"{word.translate(escapes)}"' for word in words)
        heading = "[Unit]\nDescription=Strongroom's scheduled backups and updates\n\n"
        timer = f"[Timer]\nOnCalendar=*-*-* *:{_next_minute():02}:00\nPersistent=true\n\n"
        return {
            self._path("service"): f"{heading}[Service]\nType=oneshot\nNice=10\nExecStart={line}\n",
            self._path("timer"): f"{heading}{timer}[Install]\nWantedBy=timers.target\n",
        }

    def add(self, command: Sequence[str]) -> list[str]:
        for path, text in self.units(command).items():
            files.make_folders(os.path.dirname(path))
            files.write_atomic(path, os.fsencode(text))
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", self._path("timer"))
        if os.path.exists(f"/var/lib/systemd/linger/{getpass.getuser()}"):
            return []
        return ["It runs only while you are logged in. To lift that, run: loginctl enable-linger"]

    def remove(self) -> None:
        if os.path.exists(self._path("timer")):
            _run("systemctl", "--user", "disable", "--now", f"{self.label}.timer")
        for kind in ("timer", "service"):
            files.remove_file(self._path(kind))

    def _path(self, kind: str) -> str:
        folder = machine.user_folders()["{user_config}"]
        return os.path.join(folder, "systemd", "user", f"{self.label}.{kind}")


class Launchd(Scheduler):
    name = "launchd"

    def agent(self, command: Sequence[str]) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.label,
                "ProgramArguments": list(command),
                "StartCalendarInterval": {"Minute": _next_minute()},
                "ProcessType": "Background",
            }
        )

    def add(self, command: Sequence[str]) -> list[str]:
        self.remove()
        files.make_folders(os.path.dirname(self._path))
        files.write_atomic(self._path, self.agent(command))
        _run("launchctl", "load", "-w", self._path)
        return []

    def remove(self) -> None:
        if os.path.exists(self._path):
            with suppress(StrongroomError):  # It may not be loaded.
                _run("launchctl", "unload", self._path)
            files.remove_file(self._path)

    @property
    def _path(self) -> str:
        return os.path.expanduser(f"~/Library/LaunchAgents/{self.label}.plist")


class TaskScheduler(Scheduler):
    name = "Task Scheduler"

    def add(self, command: Sequence[str]) -> list[str]:
        line = subprocess.list2cmdline(command)
        if "%" in line:  # It would be read as the start of a variable.
            message = f"Task Scheduler cannot run a command that has a percent sign: {line}"
            raise StrongroomError("usage", message, hint="Use a home whose path has none.")
        _run("schtasks", "/Create", "/F", "/TN", self.label, "/SC", "HOURLY", "/TR", line)
        return []

    def remove(self) -> None:
        try:
            _run("schtasks", "/Query", "/TN", self.label)
        except StrongroomError:
            return
        _run("schtasks", "/Delete", "/F", "/TN", self.label)


BY_NAME: dict[str, type[Scheduler]] = {
    each.name: each for each in (Cron, Systemd, Launchd, TaskScheduler)
}


def for_this_system(label: str) -> Scheduler:
    if native := {"win32": TaskScheduler, "darwin": Launchd}.get(sys.platform):
        return BY_NAME[native.name](label)
    with suppress(StrongroomError):
        _run("systemctl", "--user", "show-environment")
        return Systemd(label)
    return Cron(label)


def _next_minute() -> int:
    """Return a minute that is soon to come, so that the first run needs no long wait."""
    return time.localtime(time.time() + 70).tm_min


def _run(name: str, *arguments: str, stdin: bytes = b"") -> bytes:
    program = programs.find(name)
    if program is None:
        message = f"This system has no scheduler that you can use: {name} is not on PATH."
        raise StrongroomError("requirement_unmet", message, hint="Install cron, and start it.")
    done = subprocess.run(
        **process.popen_arguments([program, *arguments], {**os.environ, "LC_ALL": "C"}),
        input=stdin,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise StrongroomError(
            "system_refused",
            f"`{shell.line(name, *arguments)}` failed.",
            found=done.stderr.decode(errors="replace").strip(),
            hint="Fix what it reports, then run the command again.",
        )
    return bytes(done.stdout)
