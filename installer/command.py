"""The `NAME` command, and the app's own copy of the launcher that it calls.

With that copy, a command keeps working when the toolkit that installed it is gone.
"""

import importlib.util
import io
import marshal
import os
from importlib.abc import InspectLoader
from typing import cast

from strongroom.installer.home import App
from strongroom.system import files, handover, machine, scripts
from strongroom.system.errors import StrongroomError
from strongroom.system.zipindex import BadZip
from strongroom.system.zipread import ZipReader
from strongroom.system.zipwrite import ZipWriter

LAUNCHER_MODULES = (
    "installer.launcher",
    "installer.home",
    "installer.integrity",
    "installer.invocation",
    "installer.store",
    "system.digests",
    "system.errors",
    "system.filelock",
    "system.files",
    "system.handover",
    "system.limits",
    "system.records",
    "system.trees",
)
_PACKAGES = ("strongroom", "strongroom/installer", "strongroom/system")
_UNCHECKED_BYTECODE = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)  # PEP 552
_START = """\
import sys
sys.path.insert(0, sys.argv.pop(1))
try:
    from strongroom.installer.launcher import main
except Exception:
    sys.stderr.write(f"strongroom: {sys.path[0]} is missing or damaged. Install the app again.\\n")
    sys.exit(126)
sys.exit(main(*sys.argv[1:]))"""


def choose_path(app: App, bin_dir: str | None, recorded: str | None) -> str | None:
    """Where the command goes. None if the same app in another home has that name."""
    if bin_dir is None and recorded:
        path = recorded
    else:
        folder = os.path.expanduser(bin_dir or machine.user_command_folder())
        path = os.path.join(os.path.abspath(folder), app.name)
    if not os.path.lexists(path) or is_ours(app, path):
        return path
    label = scripts.label_of(path)
    if label is None:
        raise StrongroomError(
            "path_taken",
            f"{path} exists, and Strongroom did not make it.",
            expected="a free name for the command",
            found="someone else's file",
            hint="Move that file away, or choose another folder with --bin-dir.",
        )
    return None if os.path.isdir(label) else path


def is_ours(app: App, path: str) -> bool:
    return scripts.label_of(path) == app.folder


def script(app: App) -> bytes:
    arguments = ["-I", "-S", "-c", _START, app.launcher, app.home, app.name]
    mend = "Install Python, then run this command again."
    return scripts.python_command(app.folder, handover.python_for_launching(), arguments, mend)


def is_current(app: App, path: str | None) -> bool:
    return _launcher_is_current(app) and (path is None or scripts.holds(path, script(app)))


def write(app: App, path: str | None) -> None:
    if not _launcher_is_current(app):
        files.write_atomic(app.launcher, _launcher_archive())
    if path:
        scripts.write(path, script(app))


def remove(app: App, path: str | None) -> None:
    if path and is_ours(app, path):
        files.remove_file(path)


def _loaders() -> dict[str, InspectLoader]:
    specs = [importlib.util.find_spec(f"strongroom.{module}") for module in LAUNCHER_MODULES]
    return {spec.name: cast(InspectLoader, spec.loader) for spec in specs if spec}


def _sources() -> dict[str, bytes]:
    sources = {f"{package}/__init__.py": b"" for package in _PACKAGES}
    for name, loader in _loaders().items():
        sources[f"{name.replace('.', '/')}.py"] = (loader.get_source(name) or "").encode()
    return sources


def _launcher_archive() -> bytes:
    # Another Python passes over this one's bytecode and takes the source.
    members = _sources()
    for name, loader in _loaders().items():
        code = marshal.dumps(loader.get_code(name))
        members[f"{name.replace('.', '/')}.pyc"] = _UNCHECKED_BYTECODE + code
    archive = io.BytesIO()
    with ZipWriter(archive.write, quick=True) as writer:
        for name, data in members.items():
            writer.add_bytes(name, data)
    return archive.getvalue()


def _launcher_is_current(app: App) -> bool:
    try:
        with open(files.open_unfollowed(app.launcher), "rb") as file:
            reader = ZipReader(file.fileno(), most_members=None)
            found = {member.name: b"".join(reader.read(member)) for member in reader.members}
    except (OSError, BadZip):
        return False
    is_for_this_python = found.get("strongroom/installer/launcher.pyc", b"").startswith(
        _UNCHECKED_BYTECODE
    )
    return is_for_this_python and _sources().items() <= found.items()
