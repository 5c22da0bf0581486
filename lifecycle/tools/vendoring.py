"""`tools vendor`: put the embedded installer into a project, for clones that have only Python."""

import os
import zipfile
from typing import TypedDict

from strongroom.installer.installed import toolkit
from strongroom.installer.launch.tools import Project
from strongroom.lifecycle.tools import projects
from strongroom.release.site import embedded
from strongroom.release.site.install_scripts import entry_scripts
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files


class Vendored(TypedDict):
    changed: bool
    dry_run: bool
    files: list[str]
    version: str


def vendor(project: Project, *, dry_run: bool) -> Vendored:
    contents = {
        embedded.FILE_NAME: (embedded.build().archive, 0o644),
        "strongroom": (entry_scripts.for_posix(embedded.FILE_NAME), 0o755),
        "strongroom.cmd": (entry_scripts.for_windows(embedded.FILE_NAME), 0o644),
    }
    wanted = {os.path.join(project.folder, name): each for name, each in contents.items()}
    for path in filter(os.path.lexists, wanted):
        if not _is_ours(path):
            message = f"{path} is there, and `tools vendor` did not write it."
            raise StrongroomError("path_taken", message, hint="Move it away.")
    wanted |= _attributes(project)
    outdated = [
        path
        for path, (content, _mode) in wanted.items()
        if not os.path.lexists(path) or files.read_unfollowed(path) != content
    ]
    for path in () if dry_run else outdated:
        projects.write_into(project, path, *wanted[path])
    return Vendored(
        changed=bool(outdated), dry_run=dry_run, files=list(wanted), version=embedded.VERSION
    )


def _attributes(project: Project) -> dict[str, tuple[bytes, int]]:
    """Return a .gitattributes that keeps Git from changing the scripts' line ends."""
    path = os.path.join(project.folder, ".gitattributes")
    if files.is_link(path):
        return {}  # Git does not read it.
    text = files.read_unfollowed(path) if os.path.lexists(path) else b""
    for line in (b"/strongroom -text", b"/strongroom.cmd -text", b"/strongroom.pyz binary"):
        if line not in text.splitlines():
            text += (b"\n" if text[-1:] not in (b"", b"\n") else b"") + line + b"\n"
    return {path: (text, 0o644)}


def _is_ours(path: str) -> bool:
    if files.is_link(path) or not os.path.isfile(path):
        return False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return toolkit.ABOUT in archive.namelist()
    return entry_scripts.PURPOSE.encode() in files.read_unfollowed(path)
