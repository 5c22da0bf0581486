"""The certificate authorities that this system trusts."""

import os
import ssl
import sys
from contextlib import suppress


def tls_context() -> ssl.SSLContext:
    # Python reads Windows' store itself. truststore would ask Windows for the verdict, which no
    # test can check: Wine's accepts a chain that leads to no authority. On Linux it is needed only
    # to find the system's file, which it would read again for each connection.
    is_found = sys.platform == "linux" and ssl.get_default_verify_paths().cafile is not None
    if sys.platform == "win32" or is_found:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        return context
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # On macOS the system judges a certificate, and knows nothing of OpenSSL's two variables.
    file, folder = os.environ.get("SSL_CERT_FILE", ""), os.environ.get("SSL_CERT_DIR", "")
    if sys.platform == "darwin":
        for path in [file, *_files_in(folder)]:
            with suppress(OSError):  # OpenSSL too passes over what is missing or is no certificate.
                context.load_verify_locations(path)
    return context


def _files_in(folders: str) -> list[str]:
    """List the certificates in folders. The system's verifier sees only loaded files."""
    return [
        os.path.join(folder, name)
        for folder in filter(os.path.isdir, folders.split(os.pathsep))
        for name in sorted(os.listdir(folder))
    ]
