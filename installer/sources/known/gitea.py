"""The files of a release on the Gitea or Forgejo server that the user has a token for."""

from strongroom.installer.sources.forges import servers
from strongroom.installer.sources.known.web import WebSource


class GiteaSource(WebSource):
    @staticmethod
    def accepts(address: str) -> bool:
        return "/releases/download/" in address and servers.gitea_token_for(address) is not None

    def _token(self) -> str | None:
        """Return the token to send at once. Without it, the server shows its sign-in page."""
        return servers.gitea_token_for(self.address)
