"""A release server on loopback, over HTTP or TLS, whose replies a test can script.

It is a proxy too, which takes every CONNECT to one other simulator and to nowhere else.
"""

import datetime
import ipaddress
import select
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOSTS = [
    "localhost",
    "github.com",
    "api.github.com",
    "uploads.github.com",
    "cdn.example.test",
    "git.example.test",
    # The publishers of the tools that have short names.
    *("nodejs.org", "go.dev", "dl.google.com", "raw.githubusercontent.com", "api.adoptium.net"),
    *("ziglang.org", "releases.hashicorp.com", "dl.k8s.io", "get.helm.sh", "archive.apache.org"),
    "services.gradle.org",
]


class Authority:
    """A company's own certificate authority, and a server certificate from it."""

    def __init__(self, folder):
        own_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        names = [*map(x509.DNSName, HOSTS), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        self.certificate = folder / "authority.pem"
        self.certificate.write_bytes(
            _certify("authority", own_key, own_key, x509.BasicConstraints(True, None))
        )
        self.server = folder / "server.pem"
        private = server_key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        self.server.write_bytes(
            private + _certify("server", server_key, own_key, x509.SubjectAlternativeName(names))
        )


def _certify(name, key, issuer_key, extension):
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={who}") for who in (name, "authority"))
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    return (
        builder.add_extension(extension, False)
        .sign(issuer_key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )


class Simulator:
    def __init__(self, folder, authority=None):
        self.folder = folder
        self.requests = []
        self.tunnel_to = None
        self.stopped = threading.Event()
        self._scripts = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.simulator = self
        self._server.handle_error = lambda *_: None  # clients hang up on purpose
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(authority.server)
            self._server.socket = context.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_port
        self.url = f"{'https' if authority else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, ending, *replies):
        """Answer paths with this ending by each reply in turn, and then by the last for good."""
        self._scripts[ending] = list(replies)

    def asked(self, ending=".zip"):
        return [
            request for request in self.requests if request.path.partition("?")[0].endswith(ending)
        ]

    def next_reply(self, path):
        for ending, replies in self._scripts.items():
            if path.endswith(ending):
                return replies.pop(0) if len(replies) > 1 else replies[0]
        return honest

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True  # Or each small reply waits 40 ms for an acknowledgement.

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.simulator = self.server.simulator
        self.simulator.requests.append(self)
        self.simulator.next_reply(self.path.partition("?")[0])(self)

    do_POST = do_PATCH = do_DELETE = do_GET

    def do_CONNECT(self):
        simulator = self.server.simulator
        simulator.requests.append(self)
        with (
            socket.create_connection(("127.0.0.1", simulator.tunnel_to.port)) as onward,
            suppress(OSError),
        ):
            onward.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self.begin(200)
            other = {self.connection: onward, onward: self.connection}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                other[end].sendall(data)

    def content(self):
        path = self.simulator.folder / unquote(self.path.partition("?")[0]).lstrip("/")
        return path.read_bytes() if path.is_file() else None

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()


def honest(request, content=None, stop_after=None, **headers):
    content = request.content() if content is None else content
    if content is None:
        return request.begin(404)
    first, last = request.headers.get("Range", "bytes=0-")[6:].split("-")
    start, stop = int(first), int(last) + 1 if last else len(content)
    if start and start >= len(content):
        return request.begin(416)
    if start:
        headers["Content_Range"] = f"bytes {start}-{stop - 1}/{len(content)}"
    request.begin(206 if start else 200, Content_Length=stop - start, **headers)
    return request.wfile.write(content[start:stop][:stop_after])


def serving(content, **headers):
    return lambda request: honest(request, content, **headers)


def dropping_after(count):
    return lambda request: honest(request, stop_after=count)


def stalling_after(count):
    return lambda request: (honest(request, stop_after=count), request.simulator.stopped.wait())


def answering(status, body=b"", **headers):
    """Without a length, so that closing the connection ends the body."""
    return lambda request: (request.begin(status, **headers), request.wfile.write(body))


def redirecting(url):
    return answering(302, Location=url)


def endless(start, piece, pause=0.0):
    def reply(request):
        request.wfile.write(start)
        while not request.simulator.stopped.wait(pause):
            request.wfile.write(piece)

    return reply
