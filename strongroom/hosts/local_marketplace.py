"""The marketplace that `install` registers: manifests, static files and calls to the launcher.

Nothing in it depends on the core's version, since a host's trust in hooks covers every byte.
"""

import os
import sys
from collections.abc import Sequence
from functools import partial

from strongroom.hosts import manifests, quoting
from strongroom.hosts.host import OUR_FOLDER, Document, Host
from strongroom.hosts.manifests import Calls, File
from strongroom.installer.installed.entry_points import launcher_files
from strongroom.installer.installed.state import Release
from strongroom.installer.launch import integrity, invocation
from strongroom.installer.launch.home import App
from strongroom.locks.plugin import Plugin
from strongroom.system.filesystem import digests, files, trees
from strongroom.system.native import disk

_WINDOWS_HOOK = "run hook.exe"


def name_of(app: App) -> str:
    return f"{app.name}-local"


def contents(app: App, release: Release, plugin: Plugin) -> tuple[str, dict[str, File]]:
    """Return the plugin's version, which is a digest of its files, and the marketplace's files."""
    static = _static_files(app, release, plugin)
    static[manifests.MARK] = manifests.json_file({"format": 1, "name": app.name})
    if sys.platform == "win32":
        calls = _windows_calls(app, plugin)
        static[f"{OUR_FOLDER}/{_WINDOWS_HOOK}"] = File(launcher_files.hook_script(app, None))
    else:
        calls = _calls(app, plugin)
    unversioned = static | manifests.plugin_files(app.name, "", plugin, calls, static)
    digest = digests.sha256_of(repr(each).encode() for each in sorted(unversioned.items()))
    version = f"1.0.0-h{digest[:12]}"
    whole = static | manifests.plugin_files(app.name, version, plugin, calls, static)
    return version, manifests.marketplace_files(name_of(app), app.name, plugin, {app.name: whole})


def write(app: App, wanted: dict[str, File]) -> bool:
    """Bring the marketplace up to date, and say whether that changed it.

    This goes file by file, since a host fails on a marketplace that is gone for a moment.
    """
    files.ensure_private_folder(app.marketplace)
    stale = differences(app, wanted)
    for name in stale:
        path = os.path.join(app.marketplace, name)
        if name not in wanted or os.path.isdir(path):
            trees.remove(path)
    for folder in sorted(_folders_of(wanted)):
        files.ensure_private_folder(os.path.join(app.marketplace, folder))
    for name, file in wanted.items():
        if name in stale:
            mode = files.PRIVATE_PROGRAM if file.is_program else files.PRIVATE_FILE
            files.write_atomic(os.path.join(app.marketplace, name), file.content, mode)
    return bool(stale)


def differences(app: App, wanted: dict[str, File]) -> list[str]:
    """List what is missing, changed or in the way, parents first."""
    found = dict(trees.walk(app.marketplace)) if files.is_own_folder(app.marketplace) else {}
    folders = _folders_of(wanted)
    different = []
    for name in sorted(found.keys() | wanted.keys()):
        path = os.path.join(app.marketplace, name)
        if name not in found or files.is_link(path):
            is_right = False
        elif name in wanted and os.path.isfile(path):
            is_program = os.access(path, os.X_OK) if disk.HAS_MODES else wanted[name].is_program
            is_right = wanted[name] == File(files.read_unfollowed(path), is_program)
        else:
            is_right = "__pycache__" in name.split("/") or (name in folders and os.path.isdir(path))
        if not is_right:
            different.append(name)
    return different


def _folders_of(wanted: dict[str, File]) -> set[str]:
    parts = [name.split("/") for name in wanted]
    return {"/".join(each[:depth]) for each in parts for depth in range(1, len(each))}


def _static_files(app: App, release: Release, plugin: Plugin) -> dict[str, File]:
    runtime = app.runtime(release.runtime)
    integrity.require_intact(runtime)
    if not plugin.from_:
        return {}
    prefix = f"{plugin.from_}/"
    static = {}
    for name, entry in integrity.read_receipt(runtime)["files"].items():
        inner_name = name.removeprefix(prefix)
        if name.startswith(prefix) and not manifests.is_reserved(inner_name):
            content = files.read_unfollowed(runtime.path_of(name))
            static[inner_name] = File(content, entry["executable"])
    return static


def _calls(app: App, plugin: Plugin) -> Calls:
    def hook(_host: type[Host], arguments: Sequence[str]) -> Document:
        script = quoting.shell_words(app.hook_script)
        line = quoting.shell_words(app.hook_script, *arguments)
        return {"command": f"test ! -x {script} || exec {line}"}

    line = quoting.shell_words(app.run_script, *(plugin.mcp or ()))
    return Calls(partial(_server, plugin, "/bin/sh", ["-c", f"exec {line}"]), hook)


def _windows_calls(app: App, plugin: Plugin) -> Calls:
    def hook(host: type[Host], arguments: Sequence[str]) -> Document:
        return host.windows_hook(_WINDOWS_HOOK, arguments)

    arguments = [invocation.plain_word(word) for word in plugin.mcp or ()]
    return Calls(partial(_server, plugin, app.run_script, arguments), hook)


def _server(plugin: Plugin, program: str, arguments: list[str], host: type[Host]) -> Document:
    call = {"command": program, "args": arguments, "env": {"STRONGROOM_HOST": host.name}}
    return call | host.passing_variables(plugin.pass_env)
