"""A marketplace with one plugin, in the files that each host reads."""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from strongroom.hosts.host import OUR_FOLDER, Document, Host
from strongroom.hosts.known.registry import HOSTS
from strongroom.locks.plugin import Plugin

MARK = f"{OUR_FOLDER}/plugin.json"  # A plugin with this file is one of ours.
# A repository that is its own plugin has these instead, since it may use OUR_FOLDER for code.
REPOSITORY_FOLDER = ".strongroom-plugin"
REPOSITORY_MARK = f"{REPOSITORY_FOLDER}/plugin.json"
SETUP_SKILL = "skills/setup/SKILL.md"  # A host may offer this one to a new user.


class File(NamedTuple):
    content: bytes
    is_program: bool = False


class Calls(NamedTuple):
    """How a given host starts the app's server, and a hook with given arguments."""

    server: Callable[[type[Host]], Document]
    hook: Callable[[type[Host], Sequence[str]], Document]


def is_reserved(name: str) -> bool:
    """Say whether a publisher's file would take the place of one that is generated."""
    reserved = [".gitattributes", OUR_FOLDER]
    for host in HOSTS.values():
        reserved += host.reserved_paths
    return any(f"{name.lower()}/".startswith(f"{path}/") for path in reserved)


def windows_name(name: str) -> str:
    return f"{name}-windows"


def plugin_files(
    name: str,
    version: str,
    plugin: Plugin,
    calls: Calls,
    static: Container[str],
    listed_as: str | None = None,
) -> dict[str, File]:
    """Return the generated files. `static` holds the paths of the plugin's other files."""
    about = {"name": listed_as or name, "version": version, **_about(name, plugin)}
    documents: dict[str, Document] = {}
    for host in HOSTS.values():
        servers = {} if plugin.mcp is None else {name: calls.server(host)}
        hooks = _hooks(plugin, host, calls)
        setup = host.offering_setup(SETUP_SKILL) if SETUP_SKILL in static else {}
        its_documents = host.plugin_documents(
            about | setup, {"mcpServers": servers}, {"hooks": hooks}
        )
        assert its_documents.keys().isdisjoint(documents), "two hosts may not share a file"
        documents |= its_documents
    return {path: json_file(document) for path, document in documents.items()}


def marketplace_files(
    marketplace: str, name: str, plugin: Plugin, plugins: Mapping[str, Mapping[str, File]]
) -> dict[str, File]:
    """Return a marketplace's files. `plugins` has each plugin's files, by its listed name."""
    contents = {}
    for listed_as, its_files in plugins.items():
        for path, file in its_files.items():
            contents[f"{plugin_folder(listed_as)}/{path}"] = file
    folders = {listed_as: f"./{plugin_folder(listed_as)}" for listed_as in plugins}
    for host in HOSTS.values():
        documents = host.marketplace_documents(marketplace, _about(name, plugin), folders)
        contents |= {path: json_file(document) for path, document in documents.items()}
    return contents


def repository_files(
    name: str, version: str, plugin: Plugin, calls: Calls, static: Container[str], folder: str
) -> dict[str, File]:
    """Return the manifests that make a repository a marketplace, and itself the one plugin.

    `static` holds the paths of the files in `folder`. Nothing takes a host's default place, where
    it would also configure the conversations of whoever works on the repository.
    """
    about = _about(name, plugin)
    documents: dict[str, Document] = {REPOSITORY_MARK: {"format": 1, "name": name}}
    for host in HOSTS.values():
        servers = f"{host.manifest_folder}/mcp.json"
        hooks = f"{host.manifest_folder}/hooks.json"
        setup = host.offering_setup(f"{folder}/{SETUP_SKILL}") if SETUP_SKILL in static else {}
        documents[servers] = {"mcpServers": {name: calls.server(host)}}
        documents[hooks] = {"hooks": _hooks(plugin, host, calls)}
        documents[f"{host.manifest_folder}/plugin.json"] = {
            "name": name,
            "version": version,
            **about,
            "skills": f"./{folder}/skills",
            "hooks": f"./{hooks}",
            "mcpServers": f"./{servers}",
            **setup,
        }
        documents |= host.marketplace_documents(name, about, {name: "./"})
    return {path: json_file(document) for path, document in documents.items()}


def plugin_folder(name: str) -> str:
    return f"plugins/{name}"


def json_file(document: Document) -> File:
    return File(json.dumps(document, indent=2).encode() + b"\n")


def _about(name: str, plugin: Plugin) -> Document:
    return {
        "description": plugin.description or f"The {name} plugin",
        "author": {"name": plugin.author or f"The publisher of {name}"},
    }


def _hooks(plugin: Plugin, host: type[Host], calls: Calls) -> dict[str, list[Document]]:
    events: dict[str, list[Document]] = {}
    for event, hooks in plugin.hooks_of(host.name, host.events).items():
        for hook in hooks:
            handler = {"type": "command", **calls.hook(host, hook.args)}
            if hook.timeout:
                handler["timeout"] = hook.timeout
            group: Document = {"matcher": hook.matcher} if hook.matcher else {}
            group["hooks"] = [handler]
            events.setdefault(event, []).append(group)
    return events
