"""How a connection is made: through which proxy, and trusting which certificate authorities."""

import ipaddress
import os
import re
import ssl
import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit

from strongroom.system import limits, tls

with warnings.catch_warnings():
    # The embedded installer leaves out charset_normalizer, since it decodes no reply as text.
    warnings.filterwarnings("ignore", "Unable to find acceptable character detection")
    import requests

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")


class BadSetting(Exception):
    """A variable that cannot be used. The text never holds a password."""

    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(problem)
        self.hint = hint


class Session(requests.Session):
    """Makes one request to one address. The caller follows redirects, and gives any login."""

    def __init__(self, url: str, *, shares_connections: bool) -> None:
        super().__init__()
        self._url = url
        self._shares_connections = shares_connections
        self.trust_env = False  # Otherwise a `default` entry in netrc would go to every server.
        # Plain HTTP is for this machine alone, so it must not travel to a proxy.
        if urlsplit(url).scheme == "https":
            adapter = _shared_adapter if shares_connections else _Adapter
            self.mount("https://", adapter(_tls_context()))
            if proxy := _proxy_for(url):
                self.proxies = {"https": _checked(proxy)}

    def close(self) -> None:
        if not self._shares_connections:
            super().close()

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Return None, since requests would otherwise read a redirect's whole body."""

    def open(
        self, method: str, headers: Mapping[str, str], body: Iterable[bytes] | None
    ) -> requests.Response:
        """Send the request, and return the reply with its body unread."""
        request = requests.Request(method, self._url, dict(headers)).prepare()
        request.url = self._url  # requests quotes it anew, which can break a signed address.
        request.body = body  # Set only now, it keeps the caller's Content-Length.
        return self.send(
            request, stream=True, allow_redirects=False, timeout=limits.SILENCE_SECONDS
        )


class _Adapter(requests.adapters.HTTPAdapter):
    """Checks certificates with a context of ours, which has the system's authorities too."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self._context = context

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, settings = super().build_connection_pool_key_attributes(request, True, cert)
        return host, {**settings, "ssl_context": self._context}

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Do nothing, since requests would add certifi's authorities to the context each time."""


def _shared_adapter(context: ssl.SSLContext) -> _Adapter:
    """Return the adapter that keeps connections open, which saves a TLS handshake for each file.

    A forked process gets its own, since two processes cannot share a connection. So does each
    period of time, since a router may drop an idle connection without telling either end.
    """
    return _adapter_for(context, os.getpid(), time.monotonic() // limits.KEPT_CONNECTION_SECONDS)


@lru_cache(maxsize=1)
def _adapter_for(context: ssl.SSLContext, _process: int, _period: float) -> _Adapter:
    return _Adapter(context)


def _checked(proxy: str) -> str:
    """Return a proxy's address as requests takes it, or raise BadSetting."""
    # Desktops write plain `socks`, and mean version 5 with names looked up by the proxy.
    address = re.sub("^socks://", "socks5h://", proxy if "://" in proxy else f"http://{proxy}")
    with suppress(ValueError):
        parts = urlsplit(address)
        # Asking for the port refuses a bad one, such as the start of a password that has a slash.
        if parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0:
            return address
    raise BadSetting("the proxy's address is not valid", "Check HTTPS_PROXY and ALL_PROXY.")


def _tls_context() -> ssl.SSLContext:
    """Trust the system's authorities, and beside them the named bundle or else Mozilla's."""
    import certifi

    named = [name for name in _BUNDLE_VARIABLES if os.environ.get(name)]
    bundle = os.environ[named[0]] if named else certifi.where()
    if not os.path.exists(bundle):
        problem = f"there are no certificates at {bundle}"
        raise BadSetting(problem, f"Check {' and '.join(_BUNDLE_VARIABLES)}.")
    return _context_with(bundle, *map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")))


@cache
def _context_with(bundle: str, *_system_settings: str | None) -> ssl.SSLContext:
    """Create a TLS context. It is cached, since loading certificates costs more than a request."""
    context = tls.tls_context()
    try:
        if os.path.isdir(bundle):
            context.load_verify_locations(capath=bundle)
        else:
            context.load_verify_locations(bundle)
    except OSError:
        problem = f"the certificates at {bundle} cannot be read"
        raise BadSetting(problem, f"Check {' and '.join(_BUNDLE_VARIABLES)}.") from None
    return context


def _proxy_for(url: str) -> str | None:
    """Ask the variables and, on Windows and macOS, the system's own settings."""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    parts = urlsplit(url)
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return None if _is_in_a_network(parts.hostname or "", proxies.get("no", "")) else proxy


def _is_in_a_network(host: str, no_proxy: str) -> bool:
    """Return True if NO_PROXY has a network, such as 10.0.0.0/8, that holds the host."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):  # The host or the entry is a name.
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    return False
