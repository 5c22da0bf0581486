"""Point a Python's libraries away from the folder that they were made in."""

import re

# What OpenSSL looks for below its folder, and where a user's machine has that. A system's own
# openssl.cnf may not suit another OpenSSL, so the folder itself leads nowhere.
_OPENSSL_PLACES = {
    b"": b"/dev/null",
    b"/cert.pem": b"/etc/ssl/cert.pem",
    b"/certs": b"/etc/ssl/certs",
}
_OPENSSL_FOLDER = rb'OPENSSLDIR: "(/[^"\0]+)"'
_TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"
# Any user of a Mac can create a folder below one of these.
_OPEN_TO_ALL = re.compile(rb"(/private)?(/tmp|/var/tmp|/var/folders)/|/Users/Shared/|/Volumes/")


def folder_open_to_all(program: bytes) -> str | None:
    """Return OpenSSL's folder, if a program has one that another user could create."""
    found = re.search(_OPENSSL_FOLDER, program)
    return found[1].decode(errors="replace") if found and _OPEN_TO_ALL.match(found[1]) else None


def applied(program: bytes, *, is_for_linux: bool) -> bytes:
    """Point OpenSSL and ncurses away from the publisher's folder, which conda writes into them.

    On a user's machine that folder holds nothing, and if it lies below /tmp, anyone there could
    fill it with certificates of their own, or with a configuration.
    """
    openssl = re.search(_OPENSSL_FOLDER, program)
    if openssl and not openssl[1].startswith(b"/etc/"):
        for ending, place in _OPENSSL_PLACES.items():
            program = _replaced(program, openssl[1] + ending, place)
    if b"TERMINFO_DIRS\0" in program:
        for folder in set(re.findall(rb"\0(/[^\0:]+/share/terminfo)(?=\0)", program)):
            program = _replaced(program, folder, _TERMINFO)
        # Conda files a terminal under its first letter's code, and Linux under the letter.
        if is_for_linux:
            program = _replaced(program, b"%s/./%02x/%s", b"%s/./%c/%s")
    return program


def _replaced(program: bytes, old: bytes, new: bytes) -> bytes:
    """Replace a C string wherever the new one fits. Conda leaves many spare zeros after its own."""

    def padded(found: re.Match[bytes]) -> bytes:
        return new.ljust(len(found[0]), b"\0") if len(new) < len(found[0]) else found[0]

    return re.sub(rb"(?<=\0)%s\0+" % re.escape(old), padded, program)
