"""The hosts that Strongroom knows. To add one, write a subclass of `Host` and list it here."""

from strongroom.hosts.host import Host
from strongroom.hosts.known import claude, codex

_KNOWN: tuple[type[Host], ...] = (
    codex.Codex,
    claude.Claude,
)
HOSTS = {host.name: host for host in _KNOWN}
