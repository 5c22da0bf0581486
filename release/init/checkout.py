"""What Git knows of a project: where its top is, and which repository it is pushed to."""

import re
from pathlib import Path

from strongroom.installer.sources.forges import repositories
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.locks import urls
from strongroom.release.recipes.version_sources import NoVersion, ask_git
from strongroom.system.errors import StrongroomError

# An SSH address, in either of its forms. Its port is not the web server's.
_SSH = re.compile(r"ssh://(?:[^@/]+@)?([^:/]+)(?::[0-9]+)?/(.+)|(?:[^@/]+@)?([^:/]+):(?!//)/?(.+)")


def top_of(folder: Path) -> Path:
    """Return the nearest folder with a `.git`, or else the folder itself."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def origin_of(folder: Path) -> Repository | None:
    try:
        address = ask_git(folder, "config", "--get", "remote.origin.url").strip()
        if ssh := _SSH.fullmatch(address):
            address = "https://" + "/".join(filter(None, ssh.groups()))
        # The address may hold a token, which must not reach the recipe.
        return repositories.parse(urls.shown(address))
    except (NoVersion, StrongroomError):
        return None
