"""Get a wheel that is pinned by its file name from the user's package index, through pip."""

import os
import sys

from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.subprocesses import pip, process


def download(name: str, folder: str) -> str:
    """Return the wheel's path. pip only fetches, and the caller holds the bytes to their pin."""
    distribution, version, *_build, python, abi, platforms = name.removesuffix(".whl").split("-")
    python = python.rpartition(".")[2]
    command = [
        *(sys.executable, "-I", "-m", "pip", "download", "--quiet", "--no-input", "--no-deps"),
        *("--only-binary", ":all:", "--ignore-requires-python", "--dest", folder),
        *("--implementation", python[:2], "--python-version", python[2:], "--abi", abi),
        *(f"--platform={platform}" for platform in platforms.split(".")),
        f"{distribution}=={version}",
    ]
    try:
        variables = pip.environment(sys.executable, "download")
        said = process.run(command, environment=variables, seconds=limits.PIP_SECONDS).output_tail()
    except process.OverLimit as error:
        said = str(error)
    if not os.path.isfile(path := os.path.join(folder, name)):
        raise StrongroomError(
            "download_failed",
            f"pip could not download {name}.",
            found=said or "another file",
            hint="Check that this Python has pip and reaches its index, or put that file beside "
            "the lock.",
        )
    return path
