"""Which servers are GitHub's or Gitea's, and which token belongs to each.

Only the user's environment names a server, so no lock can choose where a token goes.
"""

import os
import re
from typing import NamedTuple

PUBLIC = "https://github.com"
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_ONLY_FOR_PUBLIC = "GITHUB_COM_TOKEN"
_ENTERPRISE_API = "/api/v3"
GITEA_API = "/api/v1"
GITEA_TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN")
_GITEA_SERVERS = ("GITEA_SERVER_URL", "FORGEJO_SERVER_URL")


class Server(NamedTuple):
    address: str
    api: str
    token_variables: tuple[str, ...]  # The first that is set counts.
    is_enterprise: bool = False

    def token(self) -> str | None:
        return token_in(self.token_variables)


def token_in(variables: tuple[str, ...]) -> str | None:
    """Return the first token that can go into a header."""
    tokens = (os.environ.get(name, "").strip() for name in variables)
    return next((token for token in tokens if re.fullmatch(r"[!-~]+", token)), None)


_PUBLIC_SERVER = Server(PUBLIC, "https://api.github.com", ("GH_TOKEN", "GITHUB_TOKEN"))


def server_of(url: str) -> Server | None:
    for server in _named_servers():
        if url.lower().startswith(f"{server.address}/"):
            return server
    return None


def default_server() -> Server:
    """Return the server that `github:OWNER/REPO` means."""
    return _named_servers()[0]


def _named_servers() -> list[Server]:
    """List the GitHub servers that the variables of GitHub Actions and of `gh` name."""
    api = os.environ.get("GITHUB_API_URL", "").rstrip("/")
    runners = os.environ.get("GITHUB_SERVER_URL", "").rstrip("/").lower() or _server_behind(api)
    is_own_server = runners.startswith("https://") or api.endswith(GITEA_API)
    if runners == _PUBLIC_SERVER.address or not is_own_server:
        servers = [_PUBLIC_SERVER._replace(api=api or _PUBLIC_SERVER.api)]
        if stand_in := re.match(r"https?://[^/]+", api.lower()):  # It may serve the files too.
            servers.append(servers[0]._replace(address=stand_in[0]))
    else:
        # On an enterprise's runner, GITHUB_TOKEN is that server's, and github.com must not see it.
        variables = (*_ENTERPRISE_TOKENS, "GITHUB_TOKEN")
        servers = [
            Server(runners, api or runners + _ENTERPRISE_API, variables, is_enterprise=True),
            _PUBLIC_SERVER._replace(token_variables=("GH_TOKEN",)),
        ]
    host = os.environ.get("GH_HOST", "").lower()
    if re.fullmatch(r"[\w-]+\.ghe\.com", host):
        # `gh` gives these servers github.com's variables, so github.com must not see them.
        its_own = (*_PUBLIC_SERVER.token_variables, *_ENTERPRISE_TOKENS)
        servers = [
            each._replace(token_variables=(_ONLY_FOR_PUBLIC,)) if each.address == PUBLIC else each
            for each in servers
        ]
        servers.append(Server(f"https://{host}", f"https://api.{host}", its_own, True))
    elif host:
        address = f"https://{host}"
        servers.append(Server(address, address + _ENTERPRISE_API, _ENTERPRISE_TOKENS, True))
    return servers


def _server_behind(api: str) -> str:
    for path in (_ENTERPRISE_API, GITEA_API):
        if api.endswith(path):
            return api.removesuffix(path).lower()
    if re.fullmatch(r"https://api\.[\w-]+\.ghe\.com", api):
        return api.replace("//api.", "//").lower()
    return PUBLIC  # Any other address is a stand-in for github.com's own API.


def gitea_token_for(url: str) -> str | None:
    """Return the user's token, if the address is on the Gitea or Forgejo server that they named."""
    for server_variable, token_variable in zip(_GITEA_SERVERS, GITEA_TOKENS, strict=True):
        server = os.environ.get(server_variable, "").strip().rstrip("/").lower()
        if server and url.lower().startswith(f"{server}/"):
            return token_in((token_variable,))
    return None
