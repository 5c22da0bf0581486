"""Check 2: the platform, libc, interpreter and programs that a lock needs."""

import re
from collections.abc import Iterator

from strongroom.installer.chain import pythons
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.locks import platforms, versions
from strongroom.locks.lock import Lock
from strongroom.system import limits, machine
from strongroom.system.errors import StrongroomError
from strongroom.system.native import programs
from strongroom.system.subprocesses import process


def require_met(lock: Lock, home: str | None) -> None:
    if problem := first_unmet(lock, home):
        raise problem


def first_unmet(lock: Lock, home: str | None) -> StrongroomError | None:
    return next(unmet(lock, home), None)


def unmet(
    lock: Lock, home: str | None, *, brings_python: bool = False
) -> Iterator[StrongroomError]:
    """Yield an error for each thing that the lock needs and this machine lacks."""
    here = machine.this_machine()
    runnable = platforms.runnable_on(here)
    if lock.platform not in runnable:
        hint = f"Install from {runnable[0]}.toml, or from the folder that holds the locks."
        if (runnable[0], lock.platform) == ("macos-aarch64", "macos-x86_64"):
            hint = "Install Rosetta with `softwareupdate --install-rosetta`, then run this again."
        yield StrongroomError(
            "unsupported_platform",
            f"This lock of {lock.name} is for another platform.",
            expected=runnable[0],
            found=lock.platform,
            hint=hint,
        )
        return
    needs = lock.requires
    if needs.glibc and not (here.glibc and versions.is_at_least(here.glibc, needs.glibc)):
        found = f"glibc {here.glibc}" if here.glibc else "another libc, such as musl"
        advice = "Use a newer system, or ask the publisher for a musl build."
        yield _lacking(lock, f"glibc {needs.glibc} or newer", found, advice)
    if needs.interpreter and not programs.find(needs.interpreter):
        yield _lacking(lock, f"the interpreter {needs.interpreter}", "none", "Install it first.")
    if not brings_python and pythons.find(lock, home) is None:
        yield _no_python(lock)
    for program, allowed in needs.programs.items():
        if mismatch := _program_mismatch(program, allowed):
            wanted = program if allowed in versions.ANY_VERSION else f"{program} {allowed}"
            yield _lacking(lock, wanted, mismatch, f"Install {wanted} on your PATH first.")


def _no_python(lock: Lock) -> StrongroomError:
    found = f"Python {pythons.our_own().version}"
    advice = "Run Strongroom with such a Python."
    bundled = bundled_pythons.running()
    if bundled and not bundled.description.is_whole:
        found += " with only the installer's modules"
    if pythons.is_needed(lock):
        found += ", and no fitting one on PATH"
        advice = "Install such a Python, and put its folder on PATH."
    if bundled:
        advice += " The app's own install script may bring one."
    return _lacking(lock, f"Python {lock.requires.python or ''}".strip(), found, advice)


def _program_mismatch(program: str, allowed: str) -> str | None:
    """Describe what PATH has in place of a fitting program. None if it has one."""
    path = programs.find(program)
    if path is None:
        return f"no {program} on PATH"
    if allowed in versions.ANY_VERSION:
        return None
    try:
        answer = process.run([path, "--version"], seconds=limits.PROBE_SECONDS)
    except (OSError, process.OverLimit) as error:
        return f"{path}, whose --version failed: {error}"
    text = answer.stdout + answer.stderr
    version = re.search(r"[0-9]{1,9}(\.[0-9]{1,9})+", text) or re.search(r"[0-9]{1,9}", text)
    if answer.exit_code or not version:
        return f"{path}, whose --version gives no version"
    return None if versions.is_within(version[0], allowed) else f"{program} {version[0]}"


def _lacking(lock: Lock, expected: str, found: str, hint: str) -> StrongroomError:
    message = f"{lock.name} {lock.version} needs something that this machine lacks."
    return StrongroomError("requirement_unmet", message, expected=expected, found=found, hint=hint)
