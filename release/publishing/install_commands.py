"""The commands that `publish` prints for users to paste."""

from collections.abc import Iterable
from urllib.parse import quote

from strongroom.installer.sources.forges.repositories import Repository
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.release.site.install_scripts import install_script, posix


def for_public(lock: Lock, scripts: Iterable[str], *, is_latest: bool) -> list[str]:
    """Return the install commands. The `updates` address has only the latest version's scripts."""
    lock = lock if is_latest else lock._replace(updates=None)
    return [
        install_script.line_for(name, lock) for name in install_script.SCRIPTS if name in scripts
    ]


def for_private(
    public: list[str], lock: Lock, tag: str, repository: Repository, key: PublicKey | None
) -> list[str]:
    """Return commands that can log in. GitHub serves no private file to `curl`, even with one."""
    if repository.github:
        host = repository.address.partition("//")[2]
        bundles = f"'{lock.name}-*-bundle.zip'"
        first = [f"gh release download {quote(tag, safe='+/')} --repo {host} --pattern {bundles}"]
    else:
        first = [
            line.replace("curl -fsSL", "curl --netrc -fsSL")
            for line in public
            if posix.FILE_NAME in line
        ]
    pin = f" --key {key.text}" if key else ""
    return [*first, f"strongroom install {repository.latest}{pin}"]
