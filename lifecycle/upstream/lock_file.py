"""`lock`: pin an archive or a single file as it was published."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypedDict
from urllib.parse import quote

from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Source
from strongroom.lifecycle.upstream import inspecting
from strongroom.lifecycle.upstream.inspecting import Opened
from strongroom.locks import lock as locks
from strongroom.locks import platforms, programs, sections, urls
from strongroom.locks.lock import Archive, Executable, Lock, Sha256
from strongroom.locks.table import Table, did_you_mean
from strongroom.release.recipes import binaries
from strongroom.release.recipes.binaries import Binary
from strongroom.system import machine
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import documents, files, trees
from strongroom.system.report import Reporter


class LockRequest(NamedTuple):
    """The command line's options."""

    name: str
    version: str
    executable: str | None
    platform: str | None = None
    url: str | None = None
    interpreter: str | None = None
    command: Mapping[str, str] = {}  # Each command's path, by its name.


class Locked(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str
    platform: str
    lock: str
    kind: str
    size: int
    sha256: str
    commands: list[str]


def pin(
    address: str, wanted: LockRequest, out: Path, reporter: Reporter, *, dry_run: bool
) -> Locked:
    values = {key: value for key, value in wanted._asdict().items() if value is not None}
    given = Table(values, "The command line", "usage", "--")
    source = source_at(address)
    url = wanted.url or (_relative_address(source, out) if source.is_local else address)
    source_at(url).require_fit_for_core()
    urls.require_no_credential(url, str(out))
    _require_replaceable(out)
    with ErrorContext(f"{out} is as it was."), trees.scratch_folder() as scratch:
        lock = _make_lock(source, url, given, Path(scratch), reporter)
        text = locks.dump(lock)
        locks.parse(text, str(out))  # Read it back, so that a fault shows here.
        changed = not out.is_file() or out.read_bytes() != text
        if changed and not dry_run:
            out.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomic(str(out), text, 0o644)
    return Locked(
        changed=changed,
        dry_run=dry_run,
        name=lock.name,
        version=lock.version,
        platform=lock.platform,
        lock=str(out),
        kind=lock.archive.kind,
        size=lock.archive.size,
        sha256=lock.archive.sha256,
        commands=lock.command_names,
    )


def _make_lock(source: Source, url: str, given: Table, scratch: Path, reporter: Reporter) -> Lock:
    name = sections.read_name(given)
    version = given.text("version", sections.VERSION)
    listed = given.table("command")
    paths = {
        each: sections.read_member_path(listed, each) for each in programs.command_names(listed)
    }
    main_path = _main_path(given, name, paths)
    with (scratch / "archive").open("w+b") as file:
        spool = inspecting.obtain(source, file, reporter)
        opened = inspecting.open_file(file, source.shown, main_path or name)
        if main_path is None and not opened.kind.is_one_file:
            found = ", ".join(sorted(opened.contents.sha256s)[:8])
            hint = "Give the program's full name in the archive."
            raise given.error("executable", "is missing", found=found, hint=hint)
        executable = _find(given, "executable", main_path or name, opened)
        commands = {each: _find(listed, each, path, opened) for each, path in paths.items()}
        copies = inspecting.extract(opened, [executable, *commands.values()], scratch)

    interpreter = programs.read_interpreter(given)
    executable, main_binary = _inspect(given, "executable", executable, copies, interpreter)
    platform = _choose_platform(given, main_binary)
    inspected = [main_binary]
    for each in paths:
        commands[each], binary = _inspect(listed, each, commands[each], copies, interpreter)
        if platform not in binary.platforms:
            problem = f"is not a program for {platform}"
            raise listed.error(each, problem, found=binary.description, hint="Leave it out.")
        inspected.append(binary)
    lock = Lock(
        name=name,
        version=version,
        platform=platform,
        archive=Archive(url, spool.size, Sha256(spool.sha256), kind=opened.kind.name),
        executable=executable,
        requires=inspecting.requirements_of(inspected),
        commands=commands,
    )
    return inspecting.finished(lock, opened)


def _main_path(given: Table, name: str, commands: Mapping[str, str]) -> str | None:
    if "executable" in given:
        return sections.read_member_path(given, "executable")
    return commands.get(name) or next(iter(commands.values()), None)


def _require_replaceable(out: Path) -> None:
    try:
        if out.exists() and out.stat().st_size:
            locks.parse(documents.read(str(out), "invalid_lock"), str(out))
    except StrongroomError:
        message = f"{out} exists, and is not a lock."
        raise StrongroomError("path_taken", message, hint="Choose another --out.") from None


def _relative_address(source: Source, out: Path) -> str:
    archive = Path(source.address)
    if archive.parent in (out.parent, out.parent.parent):
        return quote(archive.name)
    return quote(Path(os.path.relpath(archive, out.parent)).as_posix())


def _find(options: Table, key: str, path: str, opened: Opened) -> Executable:
    sha256s = opened.contents.sha256s
    if program := opened.program_at(path):
        return program
    if opened.kind.is_one_file:
        problem = f"must name the one file, {opened.single_name}"
        raise options.error(key, problem, found=path, hint="Give every command that path.")
    same_name = [name for name in [*sha256s, *opened.layout.links] if name.endswith(f"/{path}")]
    suggestion = f" (did you mean {same_name[0]}?)" if same_name else did_you_mean(path, sha256s)
    raise options.error(
        key,
        f"is not in the archive{suggestion}",
        expected=path,
        found=", ".join(sorted(sha256s)[:8]) or "no files",
        hint="Give the program's full name in the archive.",
    )


def _inspect(
    options: Table,
    key: str,
    program: Executable,
    copies: Mapping[str, Path],
    interpreter: str | None,
) -> tuple[Executable, Binary]:
    try:
        if key == "executable":
            binary = binaries.inspect_executable(copies[program.sha256], interpreter)
        else:
            binary = binaries.inspect_command(copies[program.sha256], interpreter)
    except binaries.NotRunnable as problem:
        hint = "Name the program itself. For a Python or Node program, add --interpreter."
        raise options.error(key, str(problem), hint=hint) from None
    return program._replace(interpreter=binary.run_by), binary


def _choose_platform(given: Table, binary: Binary) -> str:
    if "platform" in given:
        platform = given.choice("platform", platforms.PLATFORMS)
        if platform not in binary.platforms:
            raise given.error(
                "platform",
                "does not fit the executable",
                expected=f"a program for {platform}",
                found=binary.description,
                hint="Leave out --platform, which is then read from the executable.",
            )
        return platform
    # A script says nothing of the programs beside it, so it is taken to be for this machine.
    here = platforms.runnable_on(machine.this_machine())[0]
    if binary.is_script and here in binary.platforms:
        return here
    return binary.platforms[0]
