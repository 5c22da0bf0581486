"""What a program inherits from us, as if the user had started it. The launcher imports this."""

import os
import sys

from strongroom.system.filesystem import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

PASSPHRASE_VARIABLE = "STRONGROOM_PASSPHRASE"
_SECRET_KEY_HEADINGS = ("minisign secret key", "minisign encrypted secret key")


def python_for_launching() -> str:
    """Return the interpreter beneath any virtual environment, which outlives that environment."""
    python = str(getattr(sys, "_base_executable", sys.executable))
    if sys.prefix != sys.base_prefix and files.is_within(python, sys.prefix):
        # Python 3.10 names the environment's own interpreter there.
        name = f"python{sys.version_info.major}.{sys.version_info.minor}"
        beneath = os.path.join(sys.base_prefix, "bin", name)
        return beneath if os.path.isfile(beneath) else os.path.realpath(python)
    return python


def callers_environment() -> dict[str, str]:
    """Return the environment without the LC_CTYPE that Python sets for itself in the C locale."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") == "C.UTF-8" and os.path.exists("/proc/self/environ"):
        del environment["LC_CTYPE"]
        for entry in files.read_unfollowed("/proc/self/environ").split(b"\0"):
            if entry.startswith(b"LC_CTYPE="):
                environment["LC_CTYPE"] = os.fsdecode(entry.partition(b"=")[2])
    environment.pop("", None)  # execve refuses a variable without a name.
    return environment


def without_our_secrets(environment: "Mapping[str, str] | None") -> dict[str, str]:
    """Return what a child may inherit of an environment, which is ours if none is given.

    A workflow may hold a secret key in a variable of any name, so that is known by its value.
    """
    return {
        name: value
        for name, value in (os.environ if environment is None else environment).items()
        if name != PASSPHRASE_VARIABLE and not _is_secret_key(value)
    }


def _is_secret_key(value: str) -> bool:
    return any(heading in value for heading in _SECRET_KEY_HEADINGS)
