"""`sbom`: an installed app's SBOM, as its lock pins it."""

import os
from typing import TypedDict

from strongroom.installer.installed import state as states
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App
from strongroom.sbom import check
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files


class Sbom(TypedDict):
    name: str
    version: str
    path: str
    sbom: check.Object


def sbom_of(app: App) -> Sbom:
    active = states.require(app).active
    lock, runtime = active.lock, app.runtime(active.runtime)
    pinned = next((item for item in lock.evidence if item.kind == "sbom"), None)
    if pinned is None:
        raise StrongroomError(
            "usage",
            f"The lock of {app.name} pins no SBOM.",
            hint="Ask the publisher for a release with one.",
        )
    path = os.path.join(runtime.files, pinned.path)
    is_file = os.path.isfile(path) and not files.is_link(path)
    data = files.read_unfollowed(path) if is_file else b""
    if digests.sha256_of([data]) != pinned.sha256:
        raise integrity.changed(runtime, f"{pinned.path} is missing or has other content")
    return Sbom(name=app.name, version=lock.version, path=path, sbom=check.parse_checked(data))
