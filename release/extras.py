"""The libraries that only some publishers need, and how to add them to this very toolkit."""

import sys

from strongroom.system.errors import StrongroomError

if sys.platform == "win32":
    from strongroom.system.windows import shell
else:
    from strongroom.system.posix import shell

# The libraries are named, since the user may have no clone and no index has Strongroom.
REQUIREMENTS = {
    "patches": ["bsdiff4>=1.2"],
    "python": ["py-rattler>=0.30,<0.31", "uv>=0.9"],
    "sigstore": ["cramjam>=2.8", "sigstore>=4.6,<5"],
}


def command_to_add(extra: str) -> str:
    return shell.program_line(
        sys.executable, "-m", "pip", "install", "--no-user", *REQUIREMENTS[extra]
    )


def missing(extra: str, what: str) -> StrongroomError:
    message = f"{what}, which comes with Strongroom's extra named {extra}."
    return StrongroomError("requirement_unmet", message, hint=f"Run: {command_to_add(extra)}")
