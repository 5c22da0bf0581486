"""A release's marketplace: a plugin that carries its locks and installs itself at first launch."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from strongroom.hosts import manifests, quoting
from strongroom.hosts.host import OUR_FOLDER, Document, Host
from strongroom.hosts.manifests import MARK, Calls, File
from strongroom.locks import minisign, urls
from strongroom.locks.lock import Lock
from strongroom.locks.plugin import Plugin
from strongroom.release import output
from strongroom.release.site import embedded
from strongroom.release.site.embedded import Embedded
from strongroom.release.site.install_scripts import entry_scripts
from strongroom.sbom import notices
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.filesystem import digests, names

FOLDER = "marketplace"
# A host may strip these from a server's environment, and the first launch needs them.
_NEEDED_VARIABLES = (
    *("STRONGROOM_HOME", "XDG_DATA_HOME", "PWD", "STRONGROOM_PYTHON"),
    *("STRONGROOM_DOWNLOAD_SECONDS", "NETRC"),
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
# This is a shell script, since one more start of Python would slow every hook.
HOOK_SH = rb"""#!/bin/sh
# Run an app's hook if the app is installed. This never installs, and never fails by itself.
case ${XDG_DATA_HOME-} in /*) data=$XDG_DATA_HOME ;; *) data=$HOME/.local/share ;; esac
[ ! -d /System/Library/CoreServices ] || data="$HOME/Library/Application Support"
home=${STRONGROOM_HOME:-$data/strongroom}
case $home in \~/*) home=$HOME/${home#??} ;; esac
hook=$home/apps/$1/hook
shift
[ ! -x "$hook" ] || exec "$hook" "$@"
"""
_HOOK_CMD = r"""@echo off
rem Run the app's hook if the app is installed. This never installs, and never fails by itself.
setlocal DisableDelayedExpansion
set "strongroom_hook=%STRONGROOM_HOME%\apps\<NAME>\hook.exe"
if not defined STRONGROOM_HOME set "strongroom_hook=%LOCALAPPDATA%\strongroom\apps\<NAME>\hook.exe"
if not exist "%strongroom_hook%" exit /b 0
"%strongroom_hook%" %*
"""
_SERVER_SCRIPT, _HOOK_SCRIPT = "run server.cmd", "run hook.cmd"


def write(folder: Path, locks: Sequence[Lock], installer: Embedded) -> None:
    """Write `folder/marketplace`, from the cores, locks and signatures that `folder` holds.

    No one command line starts a server everywhere, so Windows has a plugin of its own.
    """
    first = locks[0]
    assert first.plugin
    suited = {
        first.name: [lock for lock in locks if lock.suits_posix],
        manifests.windows_name(first.name): [lock for lock in locks if lock.suits_windows],
    }
    plugins = {
        name: _plugin(folder, name, suited[name], installer) for name in suited if suited[name]
    }
    whole = manifests.marketplace_files(first.name, first.name, first.plugin, plugins)
    for name, file in whole.items():
        path = _made_room_for(folder / FOLDER / name)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.is_program else 0o644)


def _plugin(
    folder: Path, listed_as: str, locks: Sequence[Lock], installer: Embedded
) -> dict[str, File]:
    """Return one plugin's files. Its cores are large, so they are copied into place at once."""
    first = locks[0]
    assert first.plugin
    contents, listing = _from_core(folder, first, first.plugin)
    for name, content in installer.files().items():
        contents[f"{OUR_FOLDER}/{name}"] = File(content)
    contents |= {
        f"{OUR_FOLDER}/{notices.FILE_NAME}": File(installer.notices),
        ".gitattributes": File(b"* -text\n"),  # A converted line end would break a signature.
    }
    if listed_as == first.name:
        program = f"{OUR_FOLDER}/{embedded.FILE_NAME}"
        calls = posix_calls(first.name, [program, "--serve"], OUR_FOLDER, first.plugin.pass_env)
        contents[f"{OUR_FOLDER}/hook.sh"] = File(HOOK_SH)
        server = entry_scripts.for_posix(embedded.FILE_NAME, "--serve")
        contents[f"{OUR_FOLDER}/server.sh"] = File(server)
    else:
        calls = _windows_calls(first.plugin)
        server = entry_scripts.for_windows(embedded.FILE_NAME, "--serve")
        contents[f"{OUR_FOLDER}/{_SERVER_SCRIPT}"] = File(server)
        hook = _HOOK_CMD.replace("<NAME>", first.name).replace("\n", "\r\n")
        contents[f"{OUR_FOLDER}/{_HOOK_SCRIPT}"] = File(hook.encode())
    cores = []
    for lock in locks:
        path = output.lock_path(folder, lock.platform)
        for file in filter(Path.exists, (path, Path(f"{path}{minisign.SUFFIX}"))):
            contents[f"{OUR_FOLDER}/locks/{file.name}"] = File(file.read_bytes())
        if carries_core(lock):
            cores.append(f"{OUR_FOLDER}/{unquote(lock.archive.url)}")
            copy = _made_room_for(_plugin_in(folder, listed_as) / cores[-1])
            shutil.copyfile(folder / lock.core_name, copy)
    contents |= manifests.plugin_files(
        first.name, first.version, first.plugin, calls, contents, listed_as
    )
    contents[MARK] = manifests.json_file(
        {
            **listing,
            "format": 1,
            "name": first.name,
            "version": first.version,
            "release": digests.sha256_of(lock.identity().encode() for lock in locks),
            "cores": [lock.archive.sha256 for lock in locks],
            "files": sorted([*contents, *cores]),
        }
    )
    return contents


def carries_core(lock: Lock) -> bool:
    """Return True if the plugin must include the core, because the lock's address is relative."""
    return not urls.is_url(lock.archive.url) and not names.objection(unquote(lock.archive.url))


def files_in(out: Path, name: str) -> set[Path]:
    """List what the release that is there now put into its plugins, by their own lists."""
    found = set()
    for plugin in (_plugin_in(out, name), _plugin_in(out, manifests.windows_name(name))):
        with suppress(OSError, ValueError, LookupError, TypeError):
            listed = json.loads((plugin / MARK).read_bytes())["files"]
            found |= {plugin / each for each in listed if not names.objection(each)}
    return found


def remove_stale(paths: set[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
        for parent in path.parents:
            if not parent.is_dir() or any(parent.iterdir()):
                break
            parent.rmdir()


def _plugin_in(out: Path, name: str) -> Path:
    return out / FOLDER / manifests.plugin_folder(name)


def _made_room_for(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _from_core(folder: Path, lock: Lock, plugin: Plugin) -> tuple[dict[str, File], dict[str, Any]]:
    """Return the plugin's static files and its list of tools."""
    prefix = f"{plugin.from_}/"
    static = {}
    listing = {}
    with (folder / lock.core_name).open("rb") as core:
        for entry in zip_entries.read_entries(core):
            if entry.name == plugin.tools:
                listing = json.loads(b"".join(entry.content))
            elif plugin.from_ and entry.type == "file" and entry.name.startswith(prefix):
                file = File(b"".join(entry.content), entry.is_executable)
                static[entry.name.removeprefix(prefix)] = file
    return static, listing


def posix_calls(
    name: str, serving: Sequence[str], hook_folder: str, variables: Sequence[str]
) -> Calls:
    """Return the calls of a plugin that installs its own app.

    `serving` is a Python program in the plugin, with its arguments. `hook_folder` holds `hook.sh`.
    """

    def server(host: type[Host]) -> Document:
        program, *arguments = serving
        words = ["-I", "-S", f"{host.plugin_root}/{program}", *arguments, host.name]
        return {"command": "python3", "args": words} | _server_settings(host, variables)

    def hook(host: type[Host], arguments: Sequence[str]) -> Document:
        # Without braces, the shell expands the variable, and the host does not paste the path in.
        script = f'"${host.hook_root_variable}/{hook_folder}/hook.sh"'
        words = quoting.shell_words(name, *arguments)
        return {"command": f"test ! -f {script} || exec sh {script} {words}"}

    return Calls(server, hook)


def _windows_calls(plugin: Plugin) -> Calls:
    def server(host: type[Host]) -> Document:
        script = f"{host.plugin_root}\\{OUR_FOLDER}\\{_SERVER_SCRIPT}"
        call = {"command": quoting.CMD, "args": quoting.cmd_words(script, [host.name])}
        variables = [*plugin.pass_env, "LOCALAPPDATA"]
        return call | _server_settings(host, variables)

    def hook(host: type[Host], arguments: Sequence[str]) -> Document:
        return host.windows_hook(_HOOK_SCRIPT, arguments)

    return Calls(server, hook)


def _server_settings(host: type[Host], variables: Sequence[str]) -> Document:
    passed = dict.fromkeys([*variables, host.config_variable, *_NEEDED_VARIABLES])
    return host.finding_plugin_root() | host.passing_variables(list(passed))
