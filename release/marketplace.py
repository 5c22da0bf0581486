"""A release's marketplace: a plugin that carries its locks and installs itself at first launch."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from strongroom.hosts import manifests
from strongroom.hosts.manifests import MARK, OURS, Calls, File
from strongroom.installer import layout
from strongroom.locks import minisign, urls
from strongroom.locks.lock import Lock
from strongroom.locks.plugin import Plugin
from strongroom.release import embedded, pack
from strongroom.release.embedded import Embedded
from strongroom.sbom import notices
from strongroom.system import digests, names

FOLDER = "marketplace"
# Codex strips these from a server's environment, and the first launch needs them.
_NEEDED_VARIABLES = (
    *("STRONGROOM_HOME", "XDG_DATA_HOME", "CODEX_HOME", "PWD", "STRONGROOM_DOWNLOAD_SECONDS"),
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
# In the shell, since one more start of Python would slow every hook.
_HOOK_SH = rb"""#!/bin/sh
# Run an app's hook if the app is installed. This never installs, and never fails by itself.
case ${XDG_DATA_HOME-} in /*) data=$XDG_DATA_HOME ;; *) data=$HOME/.local/share ;; esac
[ ! -d /System/Library/CoreServices ] || data="$HOME/Library/Application Support"
home=${STRONGROOM_HOME:-$data/strongroom}
case $home in \~/*) home=$HOME/${home#??} ;; esac
hook=$home/apps/$1/hook
shift
[ ! -x "$hook" ] || exec "$hook" "$@"
"""


def write(folder: Path, locks: Sequence[Lock], installer: Embedded) -> None:
    """Into `folder/marketplace`, from the cores, locks and signatures that `folder` holds."""
    first = locks[0]
    assert first.plugin
    contents, listing = _from_core(folder, first, first.plugin)
    contents |= {
        f"{OURS}/{embedded.FILE_NAME}": File(installer.archive),
        f"{OURS}/{notices.FILE_NAME}": File(installer.notices),
        f"{OURS}/hook.sh": File(_HOOK_SH),
        ".gitattributes": File(b"* -text\n"),  # a converted line end would break a signature
    }
    cores = {}
    for lock in locks:
        path = pack.lock_path(folder, lock.platform)
        for file in filter(Path.exists, (path, Path(f"{path}{minisign.SUFFIX}"))):
            contents[f"{OURS}/locks/{file.name}"] = File(file.read_bytes())
        if carries_core(lock):
            cores[f"{OURS}/{unquote(lock.archive.url)}"] = folder / lock.core_name
    calls = _calls(first.name, first.plugin)
    contents |= manifests.plugin_files(first.name, first.version, first.plugin, calls)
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
    whole = manifests.marketplace_files(first.name, first.name, first.plugin, contents)
    for name, file_ in whole.items():
        path = _made_room_for(folder / FOLDER / name)
        path.write_bytes(file_.content)
        path.chmod(0o755 if file_.is_program else 0o644)
    for name, core in cores.items():
        shutil.copyfile(core, _made_room_for(_plugin_in(folder, first.name) / name))


def carries_core(lock: Lock) -> bool:
    """A relative address leads nowhere from a host's cache, unless the core comes along."""
    return not urls.is_url(lock.archive.url) and not names.objection(unquote(lock.archive.url))


def files_in(out: Path, name: str) -> set[Path]:
    """What the release that is there now put into the plugin, by its own list."""
    plugin = _plugin_in(out, name)
    try:
        listed = json.loads((plugin / MARK).read_bytes())["files"]
        return {plugin / each for each in listed if not names.objection(each)}
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def remove_stale(paths: set[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # it stops at the first folder that holds something
            for parent in path.parents:
                parent.rmdir()


def _plugin_in(out: Path, name: str) -> Path:
    return out / FOLDER / manifests.plugin_folder(name)


def _made_room_for(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _from_core(folder: Path, lock: Lock, plugin: Plugin) -> tuple[dict[str, File], dict[str, Any]]:
    prefix = f"{plugin.from_}/"
    with (folder / lock.core_name).open("rb") as core:
        found = layout.read_layout(core.fileno())
        static = {
            name.removeprefix(prefix): File(
                b"".join(found.reader.read(member)), bool(member.mode & 0o100)
            )
            for name, member in found.files.items()
            if plugin.from_ and name.startswith(prefix)
        }
        tools = b"".join(found.reader.read(found.files[plugin.tools])) if plugin.tools else b"{}"
    return static, json.loads(tools)


def _calls(name: str, plugin: Plugin) -> Calls:
    def server(host: str) -> dict[str, Any]:
        root = "." if host == "codex" else "${CLAUDE_PLUGIN_ROOT}"
        installer = f"{root}/{OURS}/{embedded.FILE_NAME}"
        call = {"command": "python3", "args": ["-I", "-S", installer, "--serve", host]}
        variables = list(dict.fromkeys([*plugin.pass_env, *_NEEDED_VARIABLES]))
        return call | ({"cwd": ".", "env_vars": variables} if host == "codex" else {})

    # Without braces, the shell expands the variable, and a host does not paste the path in.
    script = f'"$CLAUDE_PLUGIN_ROOT/{OURS}/hook.sh"'
    return Calls(
        server,
        lambda args: f"test ! -f {script} || exec sh {script} {manifests.shell_words(name, *args)}",
    )
