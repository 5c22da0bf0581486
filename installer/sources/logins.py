"""Logins from the user's netrc file, each for the one host that it names."""

import codecs
import netrc
import os
from collections.abc import Sequence
from urllib.parse import urlsplit

import urllib3

from strongroom.installer.sources.connections import BadSetting
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

_USUAL_PATHS = ("~/.netrc", "~/_netrc")  # The second is the custom on Windows.


def netrc_path() -> str:
    if chosen := os.environ.get("NETRC"):
        return os.path.expanduser(chosen)
    usual = [os.path.normpath(os.path.expanduser(path)) for path in _USUAL_PATHS]
    return next(filter(os.path.isfile, usual), usual[0])


def authorization_for(hops: Sequence[str]) -> str | None:
    """Return the header that logs in at the last of these addresses, if there is a login for it."""
    target = urlsplit(hops[-1])
    # An entry names no port, so it counts for the one at which its host was first met.
    first = next(hop for hop in map(urlsplit, hops) if hop.hostname == target.hostname)
    if (first.scheme, first.port or 443) != (target.scheme, target.port or 443):
        return None
    login = _logins().get(target.hostname or "")
    if login is None:
        return None
    return urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8")["authorization"]


def has_login_for(url: str) -> bool:
    try:
        return authorization_for([url]) is not None
    except BadSetting:
        return False


def _logins() -> dict[str, str]:
    """Return `user:password` by host. A `default` entry would go to any server, and is left out."""
    path = netrc_path()
    if not os.path.isfile(path):
        return {}
    try:
        data = documents.read(path, "usage")
        documents.decode(data, path, "usage")  # This names a wrong encoding.
        # netrc would take a byte order mark for a word, so it gets the file from behind that.
        descriptor = os.open(path, os.O_RDONLY)
        os.lseek(descriptor, len(data) - len(data.removeprefix(codecs.BOM_UTF8)), os.SEEK_SET)
        entries = netrc.netrc(descriptor)  # type: ignore[arg-type]
    except netrc.NetrcParseError as error:
        # The library's own text quotes a word from the file, which may be a password.
        problem = f"{path} cannot be read near line {error.lineno}"
        raise BadSetting(problem, "An entry is: machine HOST login USER password WORD") from None
    except StrongroomError as error:
        raise BadSetting(error.summary.removesuffix("."), error.hint) from None
    except OSError as error:
        raise BadSetting(f"{path} cannot be read ({error.strerror})", "Check its mode.") from None
    return {
        host.lower(): f"{user}:{password or ''}"
        for host, (user, _account, password) in entries.hosts.items()
        if host != "default"
    }
