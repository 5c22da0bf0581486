"""Copy a checked archive to new owner-only inodes, and write their receipt."""

import os
import stat
from typing import Any, NamedTuple

from strongroom.installer import contents, integrity, layout
from strongroom.installer.home import Runtime
from strongroom.installer.layout import SafeArchive
from strongroom.locks.lock import Lock
from strongroom.system import digests, files, records
from strongroom.system.report import Reporter
from strongroom.system.zipindex import BadZip


class StagedRuntime(NamedTuple):
    """Has passed every check that needs nothing to run."""

    lock: Lock
    runtime: Runtime


def stage(archive: SafeArchive, empty_folder: str, reporter: Reporter) -> StagedRuntime:
    lock, runtime = archive.lock, Runtime(empty_folder)
    listed = _unpack(archive, runtime.files)
    reporter.passed("layout", layout.describe(archive.layout))
    contents.check_contents(
        archive, {name: entry["sha256"] for name, entry in listed.items()}, reporter
    )
    receipt = {
        "format": integrity.RECEIPT_FORMAT,
        "name": lock.name,
        "version": lock.version,
        "lock": lock.identity(),
        "launch": launch_plan(lock, list(listed)),
        "folders": archive.layout.folders,
        "files": listed,
    }
    digests.write_new_file(runtime.receipt, [records.encode(receipt, compact=True)])
    stamps = integrity.stamps_record(runtime, receipt)
    digests.write_new_file(runtime.stamps, [records.encode(stamps, compact=True)])
    digests.write_new_file(runtime.use_lock, [])
    return StagedRuntime(lock, runtime)


def launch_plan(lock: Lock, file_names: list[str]) -> dict[str, Any]:
    """All that the launcher needs of the lock, so that it need not read one."""
    top = lock.executable.path.partition("/")[0]
    interpreter = lock.executable.interpreter or os.path.basename(lock.requires.interpreter or "")
    return {
        "executable": lock.executable.path,
        "interpreter": lock.executable.interpreter,
        "root": top if all(name.startswith(f"{top}/") for name in file_names) else "",
        "env": dict(lock.env),
        "locking": lock.data.locking,
        "writes": lock.data.written_format,
        "reads": lock.data.readable_formats,
        "writes_bytecode": interpreter.startswith("python"),
    }


def _unpack(archive: SafeArchive, root: str) -> dict[str, dict[str, Any]]:
    # Each folder and file is made anew below a fresh private one, so no link can be met.
    files.make_private_folder(root)
    for folder in archive.layout.folders:
        files.make_private_folder(os.path.join(root, folder))
    listed = {}
    for name, member in archive.layout.files.items():
        is_program = name == archive.lock.executable.path or bool(member.mode & stat.S_IXUSR)
        mode = files.PRIVATE_PROGRAM if is_program else files.PRIVATE_FILE
        try:
            sha256 = digests.write_new_file(
                f"{root}/{name}", archive.layout.reader.read(member), mode
            )
        except BadZip as problem:
            raise layout.unsafe(problem) from None
        listed[name] = {"sha256": sha256, "executable": is_program}
    return listed
