"""What an executable says of itself: its platform, and what it needs from the system."""

import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from strongroom.locks import versions
from strongroom.locks.platforms import ANY, PLATFORMS
from strongroom.locks.sections import Requires
from strongroom.system import program_headers
from strongroom.system.program_headers import ELF, MACH_O, PE, UNIVERSAL, Linking

_GLIBC_WITH_RELR = "2.36"
# What a new Mac or PC lacks: an absolute path outside the system, and the runtimes of compilers.
_NOT_OF_THE_SYSTEM = re.compile(
    r"(?i)/(?!usr/lib/|System/).*"
    r"|((vcruntime|msvc[pr]|vcomp|concrt|mfc|python|qt)[0-9]|lib|zlib|cyg|msys-)[\w.+-]*\.dll"
)


class NotRunnable(Exception):
    """Says why, as the end of a sentence."""


class BadFirstLine(NotRunnable):
    """A script whose #! line no system can use."""


class Binary(NamedTuple):
    description: str
    platforms: tuple[str, ...]  # Where it may be filed, the most natural first.
    glibc: str | None = None
    interpreter: str | None = None
    libraries: tuple[str, ...] = ()
    auditable: bytes | None = None  # The crates that cargo-auditable listed in it.
    is_script: bool = False
    run_by: str | None = None  # "python" or "node", for a program that Strongroom gives to one.

    def added_to(self, requires: Requires) -> Requires:
        needed = [each for each in (requires.glibc, self.glibc) if each]
        highest = max(needed, key=versions.release_numbers, default=None)
        programs = dict(requires.programs)
        if self.run_by == "node":
            programs.setdefault("node", "*")
        interpreter = requires.interpreter or self.interpreter
        return requires._replace(glibc=highest, interpreter=interpreter, programs=programs)


PYTHON_PROGRAM = Binary("a Python program", (ANY, *PLATFORMS), run_by="python")
NODE_PROGRAM = Binary("a Node program", (ANY, *PLATFORMS), run_by="node")


def looks_runnable(start: bytes) -> bool:
    """Judge a file by its first bytes, since modes differ with the checkout and the OS."""
    return start.startswith((b"#!", ELF, MACH_O, UNIVERSAL))


def is_native(start: bytes) -> bool:
    """Judge by its first bytes whether a file is compiled for some system."""
    is_pe = start.startswith(PE) and b"\0" in start[:64]
    return is_pe or start.startswith((ELF, MACH_O, UNIVERSAL))


def inspect_executable(path: Path, interpreter: str | None) -> Binary:
    """Inspect the executable of a core that may name an interpreter. A native one needs none."""
    with path.open("rb") as file:
        if interpreter and not is_native(file.read(256)):
            return PYTHON_PROGRAM if interpreter == "python" else NODE_PROGRAM
        file.seek(0)
        return inspect(file)


def inspect_command(path: Path, interpreter: str | None) -> Binary:
    """Inspect a further command of such a core, which may also be a shell script."""
    with path.open("rb") as file:
        is_shell_script = _is_shell_script(file.read(256))
    return inspect_executable(path, None if is_shell_script else interpreter)


def platforms_of(path: Path) -> tuple[str, ...]:
    """Return where a native file may run, by its header. It may be none of our platforms."""
    with path.open("rb") as file:
        try:
            return inspect(file).platforms
        except NotRunnable:
            return ()


def glibc_needed_by(path: Path, platform: str) -> str | None:
    """Return the glibc that a program or a library for this platform needs, if it is one."""
    with path.open("rb", buffering=0) as file:
        if file.read(len(ELF)) != ELF:
            return None
    with path.open("rb") as file, suppress(program_headers.Unreadable):
        if program_headers.target_of(file) == ("linux", [platform.split("-")[1]]):
            needed = program_headers.linking_of(file).symbol_versions
            return (
                _lowest_glibc(needed) if any(each.startswith("GLIBC_") for each in needed) else None
            )
    return None


def _is_shell_script(start: bytes) -> bool:
    # Where Python's path is long, pip writes a script that starts in the shell and is Python too.
    is_pips = b"\n'''exec' " in start
    return not is_pips and re.match(rb"#![^\n]*\b(ba|da|z)?sh\b(?![./])", start) is not None


def inspect(file: IO[bytes]) -> Binary:
    start = file.read(4096)
    file.seek(0)
    if start.startswith(b"#!"):
        return _script(start)
    try:
        if target := program_headers.target_of(file):
            binary = _native(*target)
            if start.startswith(ELF):
                return _with_linking(binary, program_headers.linking_of(file))
            libraries = filter(_NOT_OF_THE_SYSTEM.fullmatch, program_headers.libraries_of(file))
            return binary._replace(libraries=tuple(libraries))
    except program_headers.Unreadable as problem:
        raise NotRunnable(str(problem)) from None
    if start.startswith(b"\xef\xbb\xbf#!"):
        raise BadFirstLine("has a byte-order mark before its #! line, so no system can start it")
    raise NotRunnable("is neither a native program nor a script that starts with #!")


def _native(system: str, found: list[str | None]) -> Binary:
    architectures = [architecture for architecture in found if architecture]
    if not architectures:
        raise NotRunnable(f"is a {system} program for neither x86_64 nor aarch64")
    platforms = tuple(f"{system}-{architecture}" for architecture in architectures)
    return Binary(f"a program for {' and '.join(platforms)}", platforms)


def _script(start: bytes) -> Binary:
    line = start[2:].partition(b"\n")[0].decode(errors="replace")
    if line.endswith("\r"):
        raise BadFirstLine("has CRLF line ends, so no system finds the interpreter on its #! line")
    words = line.split()
    if words and posixpath.basename(words[0]) == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    if not words or not words[0].isprintable():
        raise BadFirstLine("names no interpreter on its #! line")
    posix = tuple(platform for platform in PLATFORMS if not platform.startswith("windows"))
    return Binary(
        "a #! script, which Windows cannot start", posix, interpreter=words[0], is_script=True
    )


def _with_linking(binary: Binary, linking: Linking) -> Binary:
    """Add what a Linux program needs: nothing, musl's loader, or a version of glibc."""
    loader, libraries, symbol_versions, auditable = linking
    (platform,) = binary.platforms
    binary = binary._replace(libraries=tuple(libraries), auditable=auditable)
    if loader is None:
        return binary._replace(
            description=f"a static program for {platform}", platforms=(platform, f"{platform}-musl")
        )
    if "musl" in loader:
        return binary._replace(
            description=f"a program for {platform}-musl",
            platforms=(f"{platform}-musl",),
            interpreter=loader,
        )
    return binary._replace(
        description=f"a program for {platform}, linked to glibc",
        glibc=_lowest_glibc(symbol_versions),
    )


def _lowest_glibc(symbol_versions: list[str]) -> str:
    needed = [
        name.removeprefix("GLIBC_")
        for name in symbol_versions
        if re.fullmatch(r"GLIBC_[0-9]+(\.[0-9]+)+", name)
    ]
    if "GLIBC_ABI_DT_RELR" in symbol_versions:
        needed.append(_GLIBC_WITH_RELR)
    return max(needed, key=versions.release_numbers, default="2.0")
