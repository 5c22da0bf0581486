"""Who sent a request to the broker, from where, and with which settings."""

from collections.abc import Mapping
from typing import NamedTuple

from daybook import limits, redact, settings
from daybook.redact import Redactor
from daybook.settings import Settings
from daybook.store import projects
from daybook.store.log import Log
from daybook.store.projects import Visible, Workspace
from daybook.system.places import Places


class Author(NamedTuple):
    name: str = "command line"  # or "agent", or the host's name
    session: str | None = None  # the host's id of the conversation
    agent: str = ""  # the id of a subagent; empty for the main conversation

    def may_be_told(self, host: object) -> bool:
        """Say whether prompts, commands and output that a host saw may be quoted to it unasked."""
        return self.name in (host, "command line")

    def as_content(self) -> dict[str, str]:
        """Return the fields that name the author in an entry's content."""
        if self.agent:
            return {"author": self.name, "agent": self.agent}
        return {"author": self.name}


class Request(NamedTuple):
    """It never changes. A step that learns more about the caller returns a new one."""

    places: Places
    variables: Mapping[str, str]  # what the client passed on of its environment
    settings: Settings
    redactor: Redactor
    workspace: Workspace
    author: Author = Author()

    @property
    def project(self) -> str | None:
        return self.workspace.project

    @property
    def visible(self) -> Visible:
        return self.workspace.visible

    @property
    def work(self) -> str:
        """The ticket that the caller's notes belong to, if its environment names one."""
        return self.variables.get("DAYBOOK_WORK", "").strip()[: limits.KEY]

    def with_own_settings(self, log: Log) -> "Request":
        """Read the settings again, once the caller's project is known."""
        own, redactor = _settings_for(log, self.places, self.workspace, self.variables)
        return self._replace(settings=own, redactor=redactor)

    def with_project(self, project: str | None) -> "Request":
        return self._replace(workspace=self.workspace._replace(project=project))

    def with_author_name(self, name: str) -> "Request":
        return self._replace(author=self.author._replace(name=name))


def load(log: Log, places: Places, folder: str, variables: Mapping[str, str]) -> Request:
    """Describe a request from `folder`. Its author is not known until its payload is read."""
    workspace = projects.locate(log, folder, variables.get("DAYBOOK_PROJECT", "").strip())
    return Request(places, variables, *_settings_for(log, places, workspace, variables), workspace)


def _settings_for(
    log: Log, places: Places, workspace: Workspace, variables: Mapping[str, str]
) -> tuple[Settings, Redactor]:
    involved = (workspace.parent, projects.of_folder(log, workspace), workspace.project)
    names = [project for project in dict.fromkeys(involved) if project]
    return (
        settings.load([places.settings, *map(places.settings_of, names)], variables),
        redact.load([places.literals, *map(places.literals_of, names)]),
    )
