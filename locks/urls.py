"""Check 3: which addresses may be asked for a lock or a core."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from strongroom.system.errors import StrongroomError

_GITHUB_RELEASE = re.compile(r"/([\w.-]+)/([\w.-]+)/releases/download/(.+)/([^/]+)")
_GITHUB_DOMAINS = ("github.com", "githubusercontent.com")
_CREDENTIAL_NAME = re.compile(
    r"(?i).*(token|secret|passw(or)?d|credential|signature|api[_-]?key|access[_-]?key).*"
    r"|sig|key|auth|authorization|jwt|pass|pwd"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}


class GitHubAsset(NamedTuple):
    owner: str
    repository: str
    tag: str
    name: str


def is_url(text: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", text) is not None


def shown(url: str) -> str:
    """Return the address without the parts that may hold a secret: user, query and fragment."""
    return re.sub(r"(?<=//)[^/]*@", "", re.split(r"[?#]", url, maxsplit=1)[0])


def require_no_credential(url: str, file: str) -> None:
    """Refuse to write an address into a file that is shared, if its query holds a credential."""
    names = [name for name, _value in parse_qsl(url.partition("?")[2])]
    if name := next(filter(_CREDENTIAL_NAME.fullmatch, names), None):
        raise StrongroomError(
            "insecure_url",
            f"The address {shown(url)} has a credential in it, and {file} is meant to be shared.",
            found=f"{name}= in its query",
            hint="Use the address without it, and put a login for that server into ~/.netrc.",
        )


def require_secure(url: str, *, coming_from: str | None = None) -> None:
    """Require HTTPS, or HTTP to this machine. `coming_from` is the address that redirected."""
    try:
        parts = urlsplit(url)
        host = parts.hostname
        _port = parts.port  # reading it raises ValueError for a bad port
    except ValueError:
        host = None
    # Parsers disagree about where a host ends if it holds a backslash or a space.
    if not host or re.search(r"[\\\s]", parts.netloc):
        raise _insecure(url, "is not a web address", "an https:// address with a host")
    if "@" in parts.netloc:
        raise _insecure(url, "has a user name or password in it", "an address without them")
    if parts.scheme == "https":
        return
    if parts.scheme != "http" or not _is_loopback(host):
        raise _insecure(url, "is not HTTPS", "https://, or http:// to this machine alone")
    if coming_from and urlsplit(coming_from).scheme == "https":
        raise _insecure(url, "is a redirect from HTTPS to plain HTTP", "https:// at every hop")


def require_core_address(url: str) -> None:
    """Require a secure address that, if it is on GitHub, belongs to a tagged release.

    GitHub's other addresses may give a different file later.
    """
    require_secure(url)
    host = f".{urlsplit(url).hostname}".rstrip(".")
    is_on_github = any(host.endswith(f".{domain}") for domain in _GITHUB_DOMAINS)
    if is_on_github and not github_asset(url):
        raise _insecure(
            url,
            "is on GitHub, but is not a tagged release's address",
            "https://github.com/OWNER/REPO/releases/download/TAG/FILE",
        )


def github_asset(url: str) -> GitHubAsset | None:
    """Parse the address of a file in a tagged GitHub release. Return None for any other."""
    parts = urlsplit(url)
    match = _GITHUB_RELEASE.fullmatch(parts.path)
    if not match or (parts.scheme, parts.netloc.lower()) != ("https", "github.com"):
        return None
    asset = GitHubAsset(*map(unquote, match.groups()))
    has_dot_segment = any(each in (".", "..") for each in unquote(parts.path).split("/"))
    if parts.query or has_dot_segment or asset.tag == "latest":
        return None
    return asset


def is_github_repository(address: str) -> bool:
    """Say whether this is a repository on github.com, which can be nothing else."""
    page = r"(?i)https://github\.com/[\w.-]+/[\w.-]+(/?|@.+|/releases(/latest|/tag/.+)?/?)"
    return re.fullmatch(page, address) is not None


def may_be_repository(address: str) -> bool:
    """Say whether an address has the form of a repository's, which a site's may have too."""
    path = urlsplit(address).path.partition("@")[0]
    is_plain = not re.search(r"[?#]|/releases/.*download|\.toml$", address)
    return is_plain and re.search(r"/[\w.-]+/[\w.-]+/?$", path, re.ASCII) is not None


def origin(url: str) -> str:
    """Return the scheme and host. On GitHub, which many publishers share, add the repository."""
    parts = urlsplit(url)
    host = parts.netloc.lower().removesuffix(f":{_DEFAULT_PORTS[parts.scheme]}")
    is_github = host in ("github.com", "raw.githubusercontent.com")
    repository = "/".join(parts.path.lower().split("/")[:3]) if is_github else ""
    return urlunsplit((parts.scheme, host, repository, "", ""))


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _insecure(url: str, problem: str, expected: str) -> StrongroomError:
    return StrongroomError(
        "insecure_url",
        f"The address {shown(url)} {problem}.",
        expected=expected,
        found=shown(url),
        hint="Use, or ask the publisher for, an address of the expected form.",
    )
