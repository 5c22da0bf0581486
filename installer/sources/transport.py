"""One HTTP request. Each redirect is checked, and a deadline ends any wait."""

import os
import socket
import ssl
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from concurrent.futures import TimeoutError as WaitTimeout
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import urllib3
from urllib3 import BaseHTTPResponse

from strongroom.installer.sources import connections, logins
from strongroom.locks import urls
from strongroom.system import limits, preloading

_REDIRECTS = (301, 302, 303, 307, 308)
_MAY_NEED_A_LOGIN = (401, 403, 404)  # Forges answer 404 for what is private.
_TUNNEL_NEEDS_A_LOGIN = ("Tunnel connection failed: 407", "Tunnel connection failed: 401")
_READ_BYTES = 256 * limits.KIB
JSON = "application/json"  # Only calls to an API ask for it.


class Failure(Exception):
    """A transfer that did not work. Its text never holds a token or a query string.

    `status` is 0 if the server gave no answer.
    `retry` says whether another attempt may help, and `wait` how many seconds to wait first.
    """

    def __init__(
        self, cause: str, *, retry: bool, hint: str = "", status: int = 0, wait: float = 0
    ) -> None:
        super().__init__(cause)
        self.retry = retry
        self.hint = hint or "Run the command again."
        self.status = status
        self.wait = wait


class Request(NamedTuple):
    url: str
    accept: str = "*/*"
    token: str | None = None  # sent to the origin of `url`, and to no other
    needs_token: bool = False  # Otherwise a token that is refused is left out.


class Content(NamedTuple):
    """What a request sends."""

    type: str
    size: int
    pieces: Iterable[bytes]


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # Their case does not matter.
    hops: list[str]
    body: Iterator[bytes]

    @property
    def allows_ranges(self) -> bool:
        return self.status == 206 or self.headers.get("Accept-Ranges") == "bytes"


@contextmanager
def get(
    request: Request, byte_range: str | None, deadline: float, known_hops: Sequence[str] = ()
) -> Iterator[Reply]:
    """Follow redirects and yield the final reply, whatever its status.

    `byte_range` is such as "100-" or "100-199". `deadline` is on the monotonic clock.
    With `known_hops`, from an earlier reply to this request, the last of them is asked at once.
    """
    hops = list(known_hops) or [request.url]
    urls.require_secure(request.url)
    while True:
        with _logged_in(request, hops, byte_range, deadline) as response:
            location = response.headers.get("Location")
            if response.status not in _REDIRECTS or not location:
                with _cut_at(deadline, response):
                    body = _body(response, hops[-1], deadline)
                    yield Reply(response.status, response.headers, hops, body)
                return
        if len(hops) > limits.REDIRECTS:
            raise Failure(f"more than {limits.REDIRECTS} redirects", retry=False)
        with suppress(ValueError):  # What cannot be joined is refused as it is.
            location = urljoin(hops[-1], location)
        urls.require_secure(location, coming_from=hops[-1])
        hops.append(location)


@contextmanager
def send(
    method: str, request: Request, content: Content | None, deadline: float
) -> Iterator[Reply]:
    """Make a call to an API. A redirect is not followed, since it would change the call."""
    urls.require_secure(request.url)
    headers = _headers_for(request, request.url)
    if content:
        headers |= {"Content-Type": content.type, "Content-Length": str(content.size)}
    body = content.pieces if content else None
    with (
        _opened(request.url, headers, deadline, method, body) as response,
        _cut_at(deadline, response),
    ):
        answer = _body(response, request.url, deadline)
        yield Reply(response.status, response.headers, [request.url], answer)


def _headers_for(request: Request, url: str) -> dict[str, str]:
    headers = {"Accept": request.accept, "Accept-Encoding": "identity", "User-Agent": "strongroom"}
    if request.token and urls.origin(url) == urls.origin(request.url):
        headers["Authorization"] = f"Bearer {request.token}"
    return headers


@contextmanager
def _logged_in(
    request: Request, hops: list[str], byte_range: str | None, deadline: float
) -> Iterator[BaseHTTPResponse]:
    """Yield the reply of the last hop, having given a token or a login where one belongs."""
    url = hops[-1]
    headers = _headers_for(request, url)
    if byte_range:
        headers["Range"] = f"bytes={byte_range}"
    # A login waits until it is needed, since a stale one would get a public file refused.
    with _opened(url, headers, deadline) as response:
        status = response.status
        login = None
        if status in _MAY_NEED_A_LOGIN and "Authorization" not in headers:
            login = _login_for(hops, status)
        if login is None:
            yield response
            return
    with _opened(url, {**headers, "Authorization": login}, deadline) as response:
        if response.status == 401:
            cause = f"the server refused the login for {urlsplit(url).hostname}"
            hint = f"Correct it in {logins.netrc_path()}."
            raise Failure(cause, retry=False, hint=hint, status=status)
        yield response


def _login_for(hops: list[str], status: int) -> str | None:
    try:
        return logins.authorization_for(hops)
    except connections.BadSetting as error:
        cause = f"the server answered {status}, and {error}"
        raise Failure(cause, retry=False, hint=error.hint, status=status) from None


@contextmanager
def _opened(
    url: str,
    headers: Mapping[str, str],
    deadline: float,
    method: str = "GET",
    body: Iterable[bytes] | None = None,
) -> Iterator[BaseHTTPResponse]:
    """Yield one reply, with its body unread. Its connection is kept only if all of that is read."""
    try:
        # A kept connection may have been closed by the server, and only a GET can be repeated.
        session = connections.Session(url, shares_connections=method == "GET")
    except connections.BadSetting as error:
        raise Failure(str(error), retry=False, hint=error.hint) from None
    with session, closing(_send(session, method, url, headers, body, deadline)) as response:
        yield response
        if response.headers.get("Content-Length") == "0" and not response.chunked:
            response.drain_conn()


def _send(
    session: connections.Session,
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: Iterable[bytes] | None,
    deadline: float,
) -> BaseHTTPResponse:
    answer: Future[BaseHTTPResponse] = Future()

    def ask() -> None:
        try:
            response = session.open(method, headers, body).raw
        except Exception as error:
            answer.set_exception(error)
        else:
            answer.set_result(response)

    # Ask in a thread, since a socket's timeout does not cover name lookups or trickled headers.
    threading.Thread(target=ask, daemon=True).start()
    preloading.load_until(answer.done)
    try:
        return answer.result(max(0.0, deadline - time.monotonic()))
    except WaitTimeout:
        raise _too_slow() from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise _explain(error, url) from None


@contextmanager
def _cut_at(deadline: float, response: BaseHTTPResponse) -> Iterator[None]:
    """Shut the connection down at the deadline, which ends a read that is blocked."""

    def cut() -> None:
        with suppress(OSError, ValueError, RuntimeError):  # it has just ended by itself
            response.shutdown()

    timer = threading.Timer(deadline - time.monotonic(), cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _body(response: BaseHTTPResponse, url: str, deadline: float) -> Iterator[bytes]:
    while True:
        try:
            # read1 gives what has arrived, so a dropped connection loses none of it.
            piece = response.read1(_READ_BYTES, decode_content=False)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            if time.monotonic() >= deadline:
                raise _too_slow() from None
            raise _explain(error, url) from None
        if time.monotonic() >= deadline:
            raise _too_slow()
        if not piece:
            return
        yield piece


def _too_slow() -> Failure:
    return Failure(
        "the time for this download ran out",
        retry=False,
        hint="Run the command again. STRONGROOM_DOWNLOAD_SECONDS sets the time allowed.",
    )


def _cause_of(error: BaseException) -> BaseException | None:
    wrapped = (argument for argument in error.args if isinstance(argument, BaseException))
    return error.__cause__ or error.__context__ or next(wrapped, None)


def _explain(error: BaseException, url: str) -> Failure:
    """Turn a library's error into a Failure with advice."""
    # Avoid the libraries' own texts: they quote whole URLs, and a signed URL is a secret.
    host = urlsplit(url).netloc
    causes = [error]
    while cause := _cause_of(causes[-1]):
        causes.append(cause)
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Failure(
                f"the certificate of {host} is not trusted ({cause.verify_message})",
                retry=False,
                hint="If your company inspects TLS, add its certificate authority to the system, "
                "or name its file in SSL_CERT_FILE or REQUESTS_CA_BUNDLE.",
            )
    root = causes[-1]
    reason = str(root) if isinstance(root, OSError) and len(causes) > 1 else type(root).__name__
    kinds = [type(cause) for cause in causes]
    is_tunnel_refused = reason.startswith(_TUNNEL_NEEDS_A_LOGIN)
    if is_tunnel_refused or any(kind.__name__ == "SOCKS5AuthError" for kind in kinds):
        hint = (
            "Give it in HTTPS_PROXY or ALL_PROXY, as SCHEME://USER:PASSWORD@HOST:PORT, with any "
            "of :/?#@% in the password written as a %XX escape."
        )
        return Failure("the proxy needs a login, or another one", retry=False, hint=hint)
    is_socks_error = any(kind.__module__ == "socks" for kind in kinds)
    if is_socks_error or urllib3.exceptions.ProxyError in kinds:
        hint = "Check HTTPS_PROXY and ALL_PROXY."
        if isinstance(root, socket.gaierror) and is_socks_error:
            hint = f"With socks5h:// in place of socks5://, the proxy looks the name up. {hint}"
        return Failure(f"the proxy failed ({reason})", retry=True, hint=hint)
    # urllib3 files a refused connection and an unknown name under this one too.
    if any(issubclass(kind, urllib3.exceptions.ConnectTimeoutError) for kind in kinds):
        has_proxy = any(name.lower() in ("https_proxy", "all_proxy") for name in os.environ)
        advice = "" if has_proxy else " If you need a proxy: HTTPS_PROXY is not set here."
        hint = f"Check the network, then run the command again.{advice}"
        return Failure(f"no connection to {host} ({reason})", retry=True, hint=hint)
    return Failure(f"the transfer from {host} broke off ({reason})", retry=True)
