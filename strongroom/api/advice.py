"""The advice that depends on the command. Lower layers only say what kind of error it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from strongroom.system.errors import StrongroomError

# An option of `tools upgrade` gets past these, and its options are for one tool at a time.
_NEED_AN_OPTION = (
    "selection_required",
    "unsupported_platform",
    "publisher_changed",
    "digest_mismatch",
)


@contextmanager
def advising(advise: Callable[[StrongroomError], str | None]) -> Iterator[None]:
    """Add the command's own advice to the hint of any error."""
    try:
        yield
    except StrongroomError as error:
        if more := advise(error):
            error.hint += f" {more}"
        raise


def for_install(error: StrongroomError) -> str | None:
    from strongroom.installer.sources.source import Unreachable

    if isinstance(error, Unreachable):
        return "Or fetch the file elsewhere, and install the offline bundle or pass --archive."
    return None


def for_sync(error: StrongroomError) -> str | None:
    """Advise on a pinned file that could not be fetched."""
    from strongroom.installer.sources.forges import repositories
    from strongroom.installer.sources.source import NotFound, Unreachable
    from strongroom.installer.sources.spool import NotAsPinned

    if isinstance(error, Unreachable):
        return "Or name a folder or a server that has the file, in STRONGROOM_MIRROR."
    if isinstance(error, NotAsPinned):
        return f"If they replaced it on purpose, pin the new file with {pin_again(error.subject)}."
    if isinstance(error, NotFound) and "/releases/download/" in error.address:
        server, owner, name = error.address.partition("/releases/download/")[0].rsplit("/", 2)
        repository = repositories.Repository(server, f"{owner}/{name}")
        if not repository.github:
            return f"If it is private, and you know that server, {repository.log_in}."
    return None


def for_upgrade_of_several(error: StrongroomError) -> str | None:
    if error.subject and error.code in _NEED_AN_OPTION:
        return f"For that, run `strongroom tools upgrade {error.subject}` alone."
    return None


def pin_again(tool: str | None) -> str:
    return f"`strongroom tools add {tool} --replace-publisher`"
