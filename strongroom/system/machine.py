"""What this machine is, and where its user keeps things."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}
_WINDOWS_ARM = 0xAA64
_ROSETTA = "/Library/Apple/usr/libexec/oah/libRosettaRuntime"  # There once it is installed.
_MOST_THREADS = 8  # each holds a few MiB, and beyond that the disk sets the pace


class Machine(NamedTuple):
    os: str
    architecture: str
    glibc: str | None = None  # its version; on Linux, None means another libc
    emulates_x86_64: bool = False


def this_machine() -> Machine:
    """Describe this machine, with its real architecture even if this Python is emulated."""
    if sys.platform == "win32":
        from strongroom.system.windows import api

        is_arm = api.native_processor() == _WINDOWS_ARM
        return Machine("windows", "aarch64" if is_arm else "x86_64", emulates_x86_64=is_arm)
    system = os.uname()
    architecture = _ARCHITECTURES.get(system.machine.lower(), system.machine.lower())
    if sys.platform == "linux":
        return Machine("linux", architecture, _running_glibc())
    if sys.platform != "darwin":
        return Machine(sys.platform, architecture)
    # Under Rosetta, only the kernel's version shows that the processor is an ARM.
    if architecture == "x86_64" and "ARM64" in system.version:
        return Machine("macos", "aarch64", emulates_x86_64=True)
    has_rosetta = architecture == "aarch64" and os.path.exists(_ROSETTA)
    return Machine("macos", architecture, emulates_x86_64=has_rosetta)


def _running_glibc() -> str | None:
    # Ask the libc that we run on: a musl loader on the disk says nothing about the system.
    answer = None
    if sys.platform == "linux":
        with suppress(ValueError, OSError):
            answer = os.confstr("CS_GNU_LIBC_VERSION")
    return answer.removeprefix("glibc ") if answer else None


def user_data_folder() -> str:
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or os.path.expanduser("~\\AppData\\Local")
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support")
    return xdg_data_folder()


def user_folders() -> dict[str, str]:
    """Return where programs keep settings, data and state here, by a recipe's word for each."""
    data = user_data_folder()
    if sys.platform == "win32":
        config, state = os.environ.get("APPDATA") or os.path.expanduser("~\\AppData\\Roaming"), data
    elif sys.platform == "darwin":
        config = state = data
    else:
        config, state = _xdg("CONFIG", "~/.config"), _xdg("STATE", "~/.local/state")
    return {"{user_config}": config, "{user_data}": data, "{user_state}": state}


def user_cache_folder() -> str:
    if sys.platform == "win32":
        return os.path.join(user_data_folder(), "Cache")
    return _xdg("CACHE", "~/Library/Caches" if sys.platform == "darwin" else "~/.cache")


def _xdg(kind: str, default: str) -> str:
    chosen = os.environ.get(f"XDG_{kind}_HOME", "")
    return chosen if os.path.isabs(chosen) else os.path.expanduser(default)


def xdg_data_folder() -> str:
    """Return where the shells look for a user's files, which they do on macOS too."""
    return _xdg("DATA", "~/.local/share")


def user_command_folder() -> str:
    return os.path.join(os.path.expanduser("~"), ".local", "bin")


def worker_threads() -> int:
    if sys.platform == "linux":
        return min(len(os.sched_getaffinity(0)), _MOST_THREADS)
    return min(os.cpu_count() or 1, _MOST_THREADS)
