"""A repository on GitHub or Gitea, and the addresses at which its releases serve their files."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from strongroom.installer.sources.forges import servers
from strongroom.installer.sources.forges.servers import Server
from strongroom.locks import urls
from strongroom.system.errors import StrongroomError

_ADDRESS = re.compile(
    r"(?P<server>https?://[^?#{}]+)/(?P<name>[\w.-]+/[\w.-]+?)(\.git)?/*", re.ASCII
)
HISTORY_TAG = "history-"  # It starts the tag of a release that holds only the history.


class Repository(NamedTuple):
    server: str
    name: str  # OWNER/REPO

    @property
    def address(self) -> str:
        return f"{self.server}/{self.name}"

    @property
    def github(self) -> Server | None:
        """Its GitHub server: github.com, or one that the user's environment names."""
        server = servers.server_of(self.address)
        # Gitea's own runners set GitHub's variables, but to Gitea's API.
        return None if server is None or server.api.endswith(servers.GITEA_API) else server

    @property
    def log_in(self) -> str:
        """How to log in for reading, as the end of a sentence."""
        if server := self.github:
            return f"set {' or '.join(server.token_variables)} to a token that may read it"
        return f"set GITEA_SERVER_URL to {self.server}, and GITEA_TOKEN to a token that may read it"

    @property
    def latest(self) -> str:
        return f"{self.address}/releases/{'latest/download' if self.github else 'download/latest'}/"

    @property
    def core_template(self) -> str:
        return self.folder_of("v{version}") + "{archive}"

    def folder_of(self, tag: str) -> str:
        return f"{self.address}/releases/download/{tag}/"

    def tag_in(self, address: str, file: str) -> str | None:
        """Return the tag, if the address is that of such a file in one of its releases."""
        start = re.escape(f"{self.address}/releases/download/")
        found = re.fullmatch(f"(?i:{start})([^?#]+)/([^/?#]+)", address)
        return unquote(found[1]) if found and unquote(found[2]) == file else None


def parse(address: str) -> Repository:
    found = _ADDRESS.fullmatch(address.strip())
    is_on_github = found and found["server"].lower().startswith(f"{servers.PUBLIC}/")
    if found is None or is_on_github:
        raise StrongroomError(
            "usage",
            f"{urls.shown(address)} is not the address of a repository.",
            expected="https://SERVER/OWNER/REPO",
            hint="Copy it from the repository's front page.",
        )
    repository = Repository(found["server"], found["name"])
    urls.require_secure(repository.address)
    return repository
