"""Checks 6 to 8: unpack a verified archive into a private folder, and write its receipt."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from strongroom.installer.chain import bytecode, contents, layout, pythons, virtual_environment
from strongroom.installer.chain.fetch import VerifiedArchive
from strongroom.installer.chain.patching import VerifiedPatch
from strongroom.installer.chain.unpacking import Unpacker
from strongroom.installer.launch import writable
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.shapes import LaunchPlan, Program
from strongroom.locks.lock import Executable, Lock
from strongroom.system import limits
from strongroom.system.archives.entries import Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.report import Reporter


class StagedRuntime(NamedTuple):
    """A private copy of a core that has passed every check for which nothing must run."""

    lock: Lock
    runtime: Runtime
    checks: tuple[str, ...]
    warnings: tuple[str, ...]


def stage(
    archive: VerifiedArchive | VerifiedPatch,
    empty_folder: str,
    home: str | None,
    reporter: Reporter,
) -> StagedRuntime:
    lock = archive.lock
    runtime = Runtime(empty_folder)
    is_python_core = pythons.is_needed(lock)
    rules = layout.Layout.for_lock(lock)
    unpacker = Unpacker(runtime, rules)
    entries = _with_programs_marked(archive.entries(), lock)
    unpacker.add(entries if is_python_core else bytecode.without_cached_bytecode(entries))
    found = unpacker.add_links()
    reporter.passed("layout", layout.describe(len(found.sha256s)))
    passed = contents.check_contents(lock, found, partial(_read_sbom, runtime), reporter)
    if not is_python_core:
        bytecode.redirect_caches(runtime, unpacker, rules, found.sha256s)
    plan = launch_plan(lock, list(found.sha256s))
    if lock.writable:
        unpacker.set_aside_as_seeds(_checked_writable(lock, plan))
    unpacker.write_receipt(
        {
            "name": lock.name,
            "version": lock.version,
            "lock": lock.identity(),
            "launch": plan,
        }
    )
    if is_python_core:
        virtual_environment.create(runtime, lock, home)
    checks = (*archive.checks, "layout", *passed)
    return StagedRuntime(lock, runtime, checks, tuple(archive.warnings))


def _checked_writable(lock: Lock, plan: LaunchPlan) -> dict[str, str]:
    """Return the writable paths by their full names. None may hold a file that the lock pins."""
    paths = writable.names_in(plan)
    pinned = [each.path for each in lock.all_programs] + [each.path for each in lock.evidence]
    for name, path in paths.items():
        if covered := [each for each in pinned if f"{each}/".startswith(f"{name}/")]:
            raise StrongroomError(
                "unsafe_layout",
                f"The writable path {path} holds {covered[0]}, which must never change.",
                hint="Its publisher must list only the files and folders that the program writes.",
            )
    return paths


def _with_programs_marked(entries: Iterable[Entry], lock: Lock) -> Iterator[Entry]:
    """Mark the lock's programs as executable, since many archives have no modes."""
    paths = {program.path for program in lock.all_programs}
    for entry in entries:
        yield entry._replace(is_executable=True) if entry.name in paths else entry


def _read_sbom(runtime: Runtime, name: str) -> bytes | None:
    path = os.path.join(runtime.files, name)
    return files.read_unfollowed(path) if os.path.getsize(path) <= limits.SBOM_BYTES else None


def launch_plan(lock: Lock, file_names: list[str]) -> LaunchPlan:
    """Return all that the launcher needs of the lock, so that it need not read one."""
    top = lock.executable.path.partition("/")[0]
    interpreter = lock.executable.interpreter or os.path.basename(lock.requires.interpreter or "")
    plan: LaunchPlan = {
        "executable": lock.executable.path,
        "interpreter": lock.executable.interpreter,
        "root": top if all(name.startswith(f"{top}/") for name in file_names) else "",
        "env": dict(lock.env),
        "locking": lock.data.locking,
        "writes": lock.data.written_format,
        "reads": lock.data.readable_formats,
        "writes_bytecode": interpreter.startswith("python"),
    }
    # These are left out where they say nothing, as in the receipts that are stored already.
    if lock.executable.link:
        plan["link"] = lock.executable.link
    if lock.writable:
        plan["writable"] = list(lock.writable)
    if lock.commands:
        plan["commands"] = {name: _program_plan(each) for name, each in lock.commands.items()}
    return plan


def _program_plan(program: Executable) -> Program:
    return {
        "executable": program.path,
        "interpreter": program.interpreter,
        "link": program.link,
        "args": list(program.args),
    }
