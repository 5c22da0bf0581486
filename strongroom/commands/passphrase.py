"""A passphrase from a file, the environment or the terminal. Never from an argument."""

import os
from collections.abc import Callable

from strongroom.installer.launch.home import resolve_home
from strongroom.system import libraries
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents
from strongroom.system.handover import PASSPHRASE_VARIABLE
from strongroom.system.native import programs


def given(file: str | None) -> str | None:
    """Return a passphrase that needs no asking: a file's first line, or the variable."""
    if file is None:
        return os.environ.get(PASSPHRASE_VARIABLE) or None
    return documents.first_line(file)


def given_or_asked(file: str | None, *, is_new: bool) -> str | None:
    return given(file) or (ask(is_new=is_new) if programs.has_terminal() else None)


def for_key(key: str | None, file: str | None) -> Callable[[], str]:
    """Return a function that gets a secret key's passphrase, naming the key if it must ask."""

    def get() -> str:
        if (passphrase := given(file)) or not programs.has_terminal():
            return passphrase or ""
        return ask(is_new=False, prompt=f"Passphrase for {key}: ")

    return get


def obtain(file: str | None, *, is_new: bool) -> str:
    """Return the passphrase from wherever it is given, asking for it as the last resort."""
    # Check this first, or the user would be asked again after a hand-over to the full toolkit.
    libraries.require("cryptography")
    return _required(given_or_asked(file, is_new=is_new))


def for_repository(
    file: str | None, home: str | None, address: str, *, may_create: bool
) -> str | None:
    """Return the repository's password, or None if restic's own variables have it."""
    from strongroom.lifecycle.backups import restic

    # This comes first, so that nobody types a password only to learn that restic is missing.
    is_known = restic.Repository(resolve_home(home), address, None).is_known()
    if file is None and any(map(os.environ.get, restic.PASSWORD_VARIABLES)):
        return None
    return _required(given_or_asked(file, is_new=may_create and not is_known))


def _required(passphrase: str | None) -> str:
    if not passphrase:
        hint = (
            "Type one at a terminal, name a file with --passphrase-file, or set "
            f"{PASSPHRASE_VARIABLE}."
        )
        raise StrongroomError("usage", "This needs a passphrase, and none was given.", hint=hint)
    return passphrase


def ask(*, is_new: bool, prompt: str = "Passphrase: ") -> str:
    from getpass import getpass

    try:
        passphrase = getpass(prompt)
        if is_new and passphrase and getpass("The same again: ") != passphrase:
            raise StrongroomError(
                "usage", "The two passphrases differ.", hint="Run the command again."
            )
    except EOFError:
        raise KeyboardInterrupt from None
    return passphrase
