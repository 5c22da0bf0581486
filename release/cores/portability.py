"""Warn of what may work on the publisher's machine alone. A rehearsal there cannot show it."""

import re

from strongroom.locks.sections import Requires
from strongroom.release.cores.programs import Programs
from strongroom.release.recipes import binaries
from strongroom.release.recipes.binaries import Binary
from strongroom.release.recipes.inputs import Inputs
from strongroom.sbom import notices

# glibc, musl and GCC's runtime, which a Linux system can be taken to have.
BASE_LIBRARY = re.compile(
    r"(ld-linux[\w-]*|ld-musl[\w-]*|lib(c|c\.musl[\w-]*|m|mvec|dl|rt|pthread|util|resolv|anl|gcc_s"
    r"|stdc\+\+|z))\.so(\.[0-9]+)*"
)
_SYSTEM_FOLDERS = ("/bin/", "/usr/bin/", "/sbin/", "/usr/sbin/", "/usr/local/bin/")


def with_highest_glibc(requires: Requires, platform: str, contents: Inputs) -> Requires:
    """Raise the lock's glibc to what any native file needs, such as a compiled module."""
    if not platform.startswith("linux") or platform.endswith("-musl"):
        return requires
    for path in set(contents.files.values()):
        if glibc := binaries.glibc_needed_by(path, platform):
            requires = Binary("", (), glibc=glibc).added_to(requires)
    return requires


def warnings(platform: str, contents: Inputs, found: Programs) -> list[str]:
    shipped = {name.rpartition("/")[2].lower() for name in [*contents.files, *contents.links]}
    messages = []
    lacking = {
        library
        for program in found.all
        for library in program.binary.libraries
        if library.removeprefix("@rpath/").lower() not in shipped
        and not BASE_LIBRARY.fullmatch(library)
    }
    if lacking:
        messages.append(
            f"The core for {platform} links {', '.join(sorted(lacking))}, which it does not hold. "
            "It starts only where the system has them."
        )
    scripts: dict[str, set[str]] = {}
    for program in found.all:
        interpreter = program.binary.interpreter or ""
        is_path = program.binary.is_script and interpreter.startswith("/")
        if is_path and not interpreter.startswith(_SYSTEM_FOLDERS):
            scripts.setdefault(interpreter, set()).add(program.path)
    for interpreter, paths in scripts.items():
        messages.append(
            f"Users may not have {interpreter}, which is on the #! line of "
            f"{notices.short_list(sorted(paths))}."
        )
    return messages
