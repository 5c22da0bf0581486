"""What the `tools` commands do."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, NoReturn, TypedDict

from strongroom.api import advice
from strongroom.api.arguments import PathLike, absolute, as_text, public_key
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.installer.launch.tools import Project, ToolPaths
    from strongroom.lifecycle.tools.clean import Cleaned
    from strongroom.lifecycle.tools.images import Copied
    from strongroom.lifecycle.tools.listing import Listed
    from strongroom.lifecycle.tools.locating import Located
    from strongroom.lifecycle.tools.mirroring import Mirrored
    from strongroom.lifecycle.tools.pins.editing import Added, Removed
    from strongroom.lifecycle.tools.pins.importing import Imported
    from strongroom.lifecycle.tools.pins.upgrading import Outdated, Upgraded
    from strongroom.lifecycle.tools.sbom import ToolsSbom
    from strongroom.lifecycle.tools.sync import Synced
    from strongroom.lifecycle.tools.vendoring import Vendored


class Environment(TypedDict):
    variables: dict[str, str]  # PATH, and those of the tools.


class Tools:
    """The tools of the project in or above a folder. Each method is the command of its name."""

    def __init__(
        self,
        project: PathLike | None = None,
        *,
        home: PathLike | None = None,
        reporter: Reporter | None = None,
        dry_run: bool = False,
    ) -> None:
        self._folder = os.fspath(project) if project else None
        self._home = os.fspath(home) if home else None
        self._reporter = reporter or Reporter()
        self._dry_run = dry_run

    def add(
        self,
        *sources: str,
        name: str | None = None,
        version: str | None = None,
        platforms: Sequence[str] = (),
        assets: Mapping[str, str] | None = None,
        commands: Mapping[str, str] | None = None,
        key: PathLike | None = None,
        replace_publisher: bool = False,
    ) -> Added:
        """Pin all of these, or none."""
        from strongroom.lifecycle.tools.pins import editing

        if not sources or (sources[1:] and (name or version or assets or commands or key)):
            message = "--name, --version, --asset, --command and --key go with one SOURCE."
            raise StrongroomError("usage", message, hint="Add that tool by itself.")
        given = public_key(key)
        options = (
            name,
            version,
            platforms,
            assets or {},
            commands or {},
            given.text if given else None,
        )
        wanted = [editing.AddOptions(each, *options, replace_publisher) for each in sources]
        with _advising():
            return editing.add(
                self._paths(), self._begun(), wanted, self._reporter, dry_run=self._dry_run
            )

    def import_list(
        self, file: PathLike | None = None, *, platforms: Sequence[str] = ()
    ) -> Imported:
        """Do what `tools import` does."""
        from strongroom.lifecycle.tools.pins import importing

        path = str(absolute(file)) if file else None
        with _advising():
            return importing.import_list(
                self._paths(),
                self._begun(),
                path,
                [*platforms],
                self._reporter,
                dry_run=self._dry_run,
            )

    def remove(self, *names: str) -> Removed:
        from strongroom.lifecycle.tools.pins import editing

        with _advising():
            return editing.remove(
                self._paths(), self._projects()[0], names, self._reporter, dry_run=self._dry_run
            )

    def lock(self) -> Upgraded:
        from strongroom.lifecycle.tools import projects
        from strongroom.lifecycle.tools.pins import locking

        with advice.advising(advice.for_lock), ErrorContext(projects.UNTOUCHED):
            return locking.lock(
                self._paths(), self._projects(), self._reporter, dry_run=self._dry_run
            )

    def sync(
        self, *names: str, mirror: PathLike | None = None, mirror_only: bool = False
    ) -> Synced:
        """With `dry_run`, this is `sync --check`."""
        from strongroom.lifecycle.tools import obtaining, sync

        with _advising():
            if self._dry_run:
                return sync.check(self._paths(), self._projects(), names)
            fetching = obtaining.Fetching(as_text(mirror), mirror_only)
            return sync.sync(self._paths(), self._projects(), names, fetching, self._reporter)

    def copy_to(
        self,
        prefix: PathLike,
        *names: str,
        mirror: PathLike | None = None,
        mirror_only: bool = False,
    ) -> Copied:
        """Do what `tools sync --prefix` does."""
        from strongroom.lifecycle import plain_copy
        from strongroom.lifecycle.tools import images, obtaining, projects

        with _advising():
            tools = obtaining.needed(projects.merged(self._projects()), names)
            return images.copy_all(
                self._paths(),
                tools,
                plain_copy.folder_of(os.fspath(prefix), self._paths().home),
                obtaining.Fetching(as_text(mirror), mirror_only),
                self._reporter,
                dry_run=self._dry_run,
            )

    def mirror(self, folder: PathLike) -> Mirrored:
        from strongroom.lifecycle.tools import mirroring, projects

        with _advising():
            tools = [
                tool for each in self._projects() for tool in projects.read(each).tools.values()
            ]
            return mirroring.fill(
                tools, str(absolute(folder)), self._reporter, dry_run=self._dry_run
            )

    def vendor(self) -> Vendored:
        from strongroom.lifecycle.tools import vendoring

        with _advising():
            return vendoring.vendor(self._projects()[0], dry_run=self._dry_run)

    def where(self, name: str) -> Located:
        from strongroom.lifecycle.tools import locating

        with _advising():
            return locating.where(self._paths(), self._projects(), name, self._reporter)

    def env(self) -> Environment:
        """Sync if need be, and return the variables that `exec` would set."""
        from strongroom.installer.launch import synced

        with _advising():
            return Environment(variables=synced.variables_of(self._paths(), self._synced()))

    def list(self) -> Listed:
        from strongroom.lifecycle.tools import listing

        return listing.list_tools(self._projects())

    def outdated(self, *, min_age: timedelta | None = None) -> Outdated:
        from strongroom.lifecycle.tools.pins import upgrading

        return upgrading.outdated(self._projects()[0], min_age)

    def upgrade(
        self,
        *names: str,
        min_age: timedelta | None = None,
        platforms: Sequence[str] = (),
        assets: Mapping[str, str] | None = None,
        commands: Mapping[str, str] | None = None,
        replace_publisher: bool = False,
    ) -> Upgraded:
        from strongroom.lifecycle.tools import projects
        from strongroom.lifecycle.tools.pins import upgrading

        options = upgrading.UpgradeOptions(
            names, min_age, replace_publisher, platforms, assets or {}, commands or {}
        )
        advise = advice.for_sync if len(names) == 1 else advice.for_upgrade_of_several
        with advice.advising(advise), ErrorContext(projects.UNTOUCHED):
            return upgrading.upgrade(
                self._paths(), self._projects()[0], options, self._reporter, dry_run=self._dry_run
            )

    def clean(self, *, forget_missing: bool = False) -> Cleaned:
        from strongroom.lifecycle.tools import clean

        with ErrorContext("Every project still has the tools that it pins."):
            return clean.clean(
                self._paths(), self._reporter, forget_missing=forget_missing, dry_run=self._dry_run
            )

    def sbom(self) -> ToolsSbom:
        from strongroom.lifecycle.tools import sbom

        with _advising():
            return sbom.sbom_of(self._paths(), self._projects()[0], self._reporter)

    def run(self, command: str, *arguments: str) -> NoReturn:
        """Become one of the project's commands, after fetching its tool if need be."""
        from strongroom.installer.launch import tools as launching
        from strongroom.lifecycle.tools import locating

        with _advising(f"{command} was not started."):
            runtime = locating.runtime_of(self._paths(), self._projects(), command, self._reporter)
            launching.start(runtime, command, [*arguments])

    def exec(self, command: str, *arguments: str) -> int:
        """Sync, and become any command with the tools on PATH. This returns only on failure."""
        from strongroom.installer.launch import synced

        with _advising(f"{command} was not started."):
            found = self._synced()
        return synced.execute(self._paths(), found, [command, *arguments])

    def _synced(self) -> Sequence[Project]:
        from strongroom.installer.launch import synced
        from strongroom.lifecycle.tools import sync

        found = self._projects()
        for project in found:
            # In an agent's sandbox the home is read-only, so nothing is written where all is well.
            if synced.synced_tools(self._paths(), project, needs_all=False) is None:
                for tool in sync.sync_runnable(self._paths(), project, self._reporter)["tools"]:
                    if not tool["was_there"]:
                        self._reporter.note(f"Fetched {tool['name']} {tool['version']}")
        return found

    def _projects(self) -> Sequence[Project]:
        """Return the project, and then those that it inherits from."""
        from strongroom.lifecycle.tools import projects

        return projects.find(self._folder).with_those_above(self._paths())

    def _begun(self) -> Project:
        from strongroom.lifecycle.tools import projects

        return projects.find_or_begin(self._folder).with_those_above(self._paths())[0]

    def _paths(self) -> ToolPaths:
        from strongroom.installer.launch.home import resolve_home
        from strongroom.installer.launch.tools import ToolPaths

        return ToolPaths(resolve_home(self._home))


@contextmanager
def _advising(untouched: str | None = None) -> Iterator[None]:
    from strongroom.lifecycle.tools import projects

    with advice.advising(advice.for_sync), ErrorContext(untouched or projects.UNTOUCHED):
        yield
