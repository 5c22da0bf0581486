"""What Strongroom must know of a host: the files that it reads, and its command line.

A plugin's first launch imports this module before it answers, so `process` is loaded late.
"""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from strongroom.locks import versions
from strongroom.system import limits
from strongroom.system.native import programs

if TYPE_CHECKING:
    from strongroom.system.subprocesses.process import Child

OUR_FOLDER = "strongroom"  # A plugin's folder for all that is not the publisher's.
Document = dict[str, Any]


class HostError(Exception):
    """Says, in whole sentences, why the host could not do something."""

    def __init__(self, problem: str, *, fix: str | None = None, stderr: str = "") -> None:
        super().__init__(problem)
        self.fix = fix  # A command line that fixes it, where one is known.
        self.stderr = stderr  # All that the host said, where a command of its failed.


class HostMissing(HostError):
    """The host's command is not on PATH, so nothing is known of it."""


class ListedPlugin(NamedTuple):
    """A plugin as the host lists it."""

    id: str
    version: str | None
    enabled: bool
    folder: str | None
    errors: str = ""


class Host(ABC):
    """One host with one configuration folder. The class alone describes the host's formats."""

    name: str  # Its command, and its name in recipes and for --host.
    title: str
    oldest_version: str
    config_variable: str  # The variable that moves its configuration folder.
    events: tuple[str, ...]  # The hook events that it has.
    how_to_review_hooks: str
    allow_rule: str  # How to let its tools run unasked. It may hold {id}, {plugin} and {server}.
    manifest_folder: str  # In a plugin, the folder that holds this host's `plugin.json`.
    reserved_paths: tuple[str, ...]  # In a plugin, which a publisher's files may not take.
    plugin_root: str  # How a server's command line names the plugin's folder.
    hook_root_variable: str  # The variable that holds that folder for a hook.

    def __init__(self, config_dir: str | None, working_folder: str) -> None:
        self.config_dir = config_dir
        self._working_folder = working_folder  # It lies away from any project's own settings.

    # The files that the host reads.

    @staticmethod
    @abstractmethod
    def plugin_documents(
        about: Document, servers: Document, hooks: Document
    ) -> dict[str, Document]:
        """Return a plugin's manifests, by their paths in the plugin."""

    @staticmethod
    @abstractmethod
    def marketplace_documents(
        name: str, about: Document, folders: Mapping[str, str]
    ) -> dict[str, Document]:
        """Return a marketplace's manifests. `folders` has each plugin's, by its name."""

    @staticmethod
    @abstractmethod
    def windows_hook(script: str, arguments: Sequence[str]) -> Document:
        """Return the hook that runs one of the scripts in OUR_FOLDER on Windows."""

    @staticmethod
    def offering_setup(skill: str) -> Document:
        """Return the manifest's settings that make this file the skill that sets the plugin up."""
        return {}

    @staticmethod
    def passing_variables(names: Sequence[str]) -> Document:
        """Return the settings that let these variables reach an MCP server."""
        return {}

    @staticmethod
    def finding_plugin_root() -> Document:
        """Return the settings that a server needs for `plugin_root` to hold."""
        return {}

    @staticmethod  # noqa: B027 - most hosts need nothing here
    def enter_workspace() -> None:
        """Change to the user's project, if the host has started the server in another folder."""

    # The host's command line.

    @abstractmethod
    def marketplaces(self) -> dict[str, str]:
        """Return the folder of each marketplace, by its name."""

    @abstractmethod
    def plugins(self) -> list[ListedPlugin]: ...

    @abstractmethod
    def add_plugin(self, plugin_id: str) -> None: ...

    @abstractmethod
    def update_plugin(self, plugin_id: str) -> None: ...

    @abstractmethod
    def remove_plugin(self, plugin_id: str) -> None: ...

    @abstractmethod
    def hook_trust(self, plugin_id: str) -> str:
        """Return one of trusted, untrusted, modified and missing."""

    @abstractmethod
    def has_loaded_server(self, plugin: ListedPlugin, name: str) -> bool: ...

    def may_update(self, plugin: ListedPlugin, has_conversation: bool) -> bool:
        """Say whether an update now would leave the user's settings and conversations alone."""
        return True

    def add_marketplace(self, folder: str) -> None:
        self.call("plugin", "marketplace", "add", folder)

    def remove_marketplace(self, name: str) -> None:
        self.call("plugin", "marketplace", "remove", name)

    def folder_of_marketplace(self, name: str) -> str | None:
        """Return the folder that the host has registered for a marketplace, even if it is gone."""
        return self.marketplaces().get(name)

    def move_marketplace(self, name: str, folder: str) -> None:
        """Point a marketplace at another folder, and keep its plugins and their settings."""
        self.add_marketplace(folder)

    def configuration_folder(self) -> str:
        return self.config_dir or os.path.expanduser(f"~{os.sep}.{self.name}")

    def has_configuration(self) -> bool:
        return os.path.isdir(self.configuration_folder())

    def require_usable(self) -> None:
        if programs.find(self.name) is None:
            raise HostMissing(f"{self.title} was not found: there is no `{self.name}` on PATH.")
        said = self.call("--version").strip()
        version = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", said)
        if version is None or not versions.is_at_least(version[0], self.oldest_version):
            raise HostError(
                f"{self.title} is too old: expected {self.oldest_version} or newer, "
                f"found {said[:100]!r}. Upgrade it."
            )

    def start(self, *arguments: str) -> "Child":
        from strongroom.system.subprocesses import process

        environment = dict(os.environ)
        environment.pop(self.config_variable, None)
        if self.config_dir:
            environment[self.config_variable] = self.config_dir
        return process.Child(
            [self.name, *arguments],
            environment=environment,
            folder=self._working_folder,
            seconds=limits.HOST_SECONDS,
            output_bytes=limits.HOST_OUTPUT_BYTES,
        )

    def call(self, *arguments: str) -> str:
        from strongroom.system.subprocesses import process

        try:
            with self.start(*arguments) as child:
                done = child.finish()
        except (OSError, process.OverLimit) as error:
            raise self.failure(arguments, str(error)) from None
        if done.exit_code:
            raise self.failure(arguments, done.output_tail(), done.stderr)
        return done.stdout

    def records(self, *arguments: str, key: str | None = None) -> list[Document]:
        """Return the list of objects that a command prints with `--json`, or that `key` holds."""
        said = self.call(*arguments, "--json")
        try:
            value = json.loads(said)
            return [dict(each) for each in (value[key] if key else value)]
        except (ValueError, TypeError, LookupError):
            raise self.failure(arguments, f"an unknown answer, {said[:200]!r}") from None

    def failure(self, arguments: tuple[str, ...], said: str, stderr: str = "") -> HostError:
        return HostError(f"`{self.name} {' '.join(arguments)}` failed: {said}", stderr=stderr)
