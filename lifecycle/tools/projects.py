"""Find a project, and hold it for one command."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from strongroom.installer.launch.home import make_home
from strongroom.installer.launch.tools import FILE_NAME, Project, ToolPaths
from strongroom.locks import tools_file
from strongroom.locks.table import did_you_mean
from strongroom.locks.tools_file import Tool
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.report import Reporter

UNTOUCHED = f"{FILE_NAME} and the synced tools are as they were."


class ToolsFile(NamedTuple):
    """A project's file, as it was read or as it is about to be written."""

    data: bytes
    tools: dict[str, Tool]

    def named(self, names: Iterable[str]) -> list[Tool]:
        """Find tools by their names, or by the name of one of their commands."""
        by_command = {
            name: tool for tool in reversed(self.tools.values()) for name in tool.command_names
        }
        known = by_command | self.tools
        for name in names:
            if name not in known:
                raise StrongroomError(
                    "not_installed",
                    f"This project has no tool named {name}{did_you_mean(name, known)}.",
                    found=", ".join(self.tools) or None,
                    hint="See them with `strongroom tools list`. "
                    "Change an inherited one in its own folder.",
                )
        return list({known[name].name: known[name] for name in names}.values())


def find(start: str | None) -> Project:
    project = Project.around(_folder(start))
    if project is None:
        raise StrongroomError(
            "usage",
            f"There is no {FILE_NAME} in {_folder(start)}, or above it.",
            hint="Go to the project's folder, or start one with `strongroom tools add SOURCE`.",
        )
    return project


def find_or_begin(start: str | None) -> Project:
    """Find the project. A new one goes into the named folder, or the top of the Git checkout."""
    folder = _folder(start)
    if start:
        return Project(folder)
    top = folder
    while not os.path.lexists(os.path.join(top, ".git")) and os.path.dirname(top) != top:
        top = os.path.dirname(top)
    is_checkout = os.path.lexists(os.path.join(top, ".git")) and top != os.path.realpath(
        os.path.expanduser("~")
    )
    found = Project.around(folder)
    # A file above the checkout would not be committed with it.
    if found and (not is_checkout or files.is_within(found.folder, top)):
        return found
    return Project(top if is_checkout else folder)


def _folder(start: str | None) -> str:
    if start and not os.path.isdir(start):
        raise StrongroomError("usage", f"{start} is not a folder.", hint="Correct --project.")
    return os.path.realpath(start or ".")


def read(project: Project) -> ToolsFile:
    data = project.read() if os.path.lexists(project.file) else b""
    return ToolsFile(data, dict(_parsed(data, project.file)))


_parsed = lru_cache(maxsize=8)(tools_file.parse)  # A command reads its file several times.


def merged(found: Sequence[Project]) -> ToolsFile:
    """Return a project's tools with those that it inherits. Its own come first, and win."""
    tools: dict[str, Tool] = {}
    for project in found:
        tools |= {name: tool for name, tool in read(project).tools.items() if name not in tools}
    return ToolsFile(b"", tools)


def shared_out(found: Sequence[Project], names: Sequence[str]) -> list[tuple[Project, list[str]]]:
    """Give each name to the nearest project that has it. With no names, list every project."""
    left = [tool.name for tool in merged(found).named(names)]
    shares = []
    for project in found:
        own = read(project).tools
        shares.append((project, [name for name in left if name in own]))
        left = [name for name in left if name not in own]
    return [(project, own_names) for project, own_names in shares if own_names or not names]


@contextmanager
def held(
    tool_paths: ToolPaths, project: Project, reporter: Reporter, *, dry_run: bool = False
) -> Iterator[ToolsFile]:
    """Take the project's turn, and keep `clean` away until its plan names what it needs."""
    contents = read(project)  # A file that is refused leaves nothing in the home.
    if dry_run:
        yield contents
        return
    make_home(tool_paths.home)
    for folder in (tool_paths.folder, tool_paths.projects, tool_paths.runtimes, tool_paths.work):
        files.ensure_private_folder(folder)
    with (
        waiting_for(tool_paths.lock, reporter, shared=True),
        waiting_for(lock_path(tool_paths, project.identifier()), reporter),
    ):
        yield read(project)


@contextmanager
def about_tool(name: str) -> Iterator[None]:
    """Record in any error which tool it is about."""
    try:
        yield
    except StrongroomError as error:
        error.subject = name
        raise


def write_into(project: Project, path: str, data: bytes, mode: int) -> None:
    """Write one of the project's committed files. Root leaves it to the folder's owner."""
    with files.AtomicFile(path, mode) as target:
        target.file.write(data)
        if sys.platform != "win32" and os.geteuid() == 0:
            owned = os.stat(project.folder)
            os.fchown(target.file.fileno(), owned.st_uid, owned.st_gid)


def lock_path(tool_paths: ToolPaths, project_id: str) -> str:
    return os.path.join(tool_paths.projects, f"{project_id}.lock")


@contextmanager
def waiting_for(path: str, reporter: Reporter, *, shared: bool = False) -> Iterator[None]:
    lock = FileLock(path)
    if not lock.acquire(shared=shared, seconds=1):
        reporter.note("Waiting for another command to finish with these tools")
        lock.acquire(shared=shared)
    try:
        yield
    finally:
        lock.release()
