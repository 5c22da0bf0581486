"""The functions behind the `tools` commands. They are not public yet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from strongroom.api import advice
from strongroom.installer.launch import tools as launching
from strongroom.installer.launch.home import resolve_home
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.tools import projects
from strongroom.system.errors import ErrorContext
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.lifecycle.tools.clean import Cleaned
    from strongroom.lifecycle.tools.editing import Added, AddOptions, Removed
    from strongroom.lifecycle.tools.sbom import ToolsSbom
    from strongroom.lifecycle.tools.sync import Synced
    from strongroom.lifecycle.tools.upgrading import Outdated, Upgraded, UpgradeOptions


class Tools(NamedTuple):
    """The tools of the project in or above a folder."""

    folder: str | None
    home: str | None
    reporter: Reporter
    dry_run: bool = False

    def add(self, options: AddOptions) -> Added:
        from strongroom.lifecycle.tools import editing

        with _advising():
            project = projects.find_or_begin(self.folder)
            return editing.add(self._paths, project, options, self.reporter, dry_run=self.dry_run)

    def remove(self, names: Sequence[str]) -> Removed:
        from strongroom.lifecycle.tools import editing

        with _advising():
            return editing.remove(
                self._paths, self.project, names, self.reporter, dry_run=self.dry_run
            )

    def sync(self, names: Sequence[str], mirror: str | None) -> Synced:
        from strongroom.lifecycle.tools import sync

        with _advising():
            if self.dry_run:
                return sync.check(self._paths, self.project, names)
            return sync.sync(self._paths, self.project, names, mirror, self.reporter)

    def outdated(self, min_age: timedelta | None) -> Outdated:
        from strongroom.lifecycle.tools import upgrading

        return upgrading.outdated(self.project, min_age)

    def upgrade(self, options: UpgradeOptions) -> Upgraded:
        from strongroom.lifecycle.tools import upgrading

        advise = advice.for_sync if len(options.names) == 1 else advice.for_upgrade_of_several
        with advice.advising(advise), ErrorContext(projects.UNTOUCHED):
            return upgrading.upgrade(
                self._paths, self.project, options, self.reporter, dry_run=self.dry_run
            )

    def clean(self) -> Cleaned:
        from strongroom.lifecycle.tools import clean

        with ErrorContext("Every project still has the tools that it pins."):
            return clean.clean(self._paths, self.reporter, dry_run=self.dry_run)

    def sbom(self) -> ToolsSbom:
        from strongroom.lifecycle.tools import sbom

        with _advising():
            return sbom.sbom_of(self._paths, self.project, self.reporter)

    def run(self, command: str, arguments: list[str]) -> NoReturn:
        """Become one of the project's commands, after fetching its tool if need be."""
        from strongroom.lifecycle.tools import sync

        with _advising(f"{command} was not started."):
            runtime = sync.runtime_of(self._paths, self.project, command, self.reporter)
            launching.start(runtime, command, arguments)

    def execute(self, command: list[str]) -> int:
        """Sync, and become any command with the tools on PATH. This returns only on failure."""
        from strongroom.lifecycle.tools import sync

        with _advising(f"{command[0]} was not started."):
            project = self.project
            # In an agent's sandbox the home is read-only, so nothing is written where all is well.
            if launching.synced_tools(self._paths, project, needs_all=False) is None:
                for tool in sync.sync_runnable(self._paths, project, self.reporter)["tools"]:
                    if not tool["was_there"]:
                        self.reporter.note(f"Fetched {tool['name']} {tool['version']}")
        return launching.execute(project, command)

    @property
    def project(self) -> Project:
        return projects.find(self.folder)

    @property
    def _paths(self) -> ToolPaths:
        return ToolPaths(resolve_home(self.home))


@contextmanager
def _advising(untouched: str = projects.UNTOUCHED) -> Iterator[None]:
    with advice.advising(advice.for_sync), ErrorContext(untouched):
        yield
