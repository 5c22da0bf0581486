"""Run an ecosystem's own tool for a build, and keep its output for the error."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from strongroom.system.errors import StrongroomError
from strongroom.system.native import programs
from strongroom.system.subprocesses import process


class ToolFailed(Exception):
    """Holds the end of the tool's output."""

    def as_error(self, message: str, hint: str) -> StrongroomError:
        return StrongroomError("build_failed", message, found=self, hint=hint)


def run(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] = {}) -> None:
    program, *arguments = map(str, command)
    try:
        done = subprocess.run(
            **process.popen_arguments(
                [programs.find(program) or program, *arguments], {**os.environ, **variables}
            ),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise ToolFailed(f"{program}: {error.strerror}") from None
    if done.returncode:
        raise ToolFailed((done.stdout + done.stderr).strip()[-2000:])


def how_to_pack_there(platform: str) -> str:
    return (
        f"On a {platform} machine, run `strongroom pack --platform {platform} --out PART`. Then "
        f"give the parts to `strongroom release --from`. Or take {platform} out of `targets`."
    )
