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
def advising(advise: Callable[[StrongroomError], str]) -> Iterator[None]:
    """Give any error the hint that `advise` returns for it."""
    try:
        yield
    except StrongroomError as error:
        error.hint = advise(error)
        raise


def for_install(error: StrongroomError) -> str:
    from strongroom.installer.sources.source import Unreachable

    if isinstance(error, Unreachable):
        elsewhere = "Or fetch the file elsewhere, and install the offline bundle or pass --archive."
        return f"{error.hint} {elsewhere}"
    return error.hint


def for_sync(error: StrongroomError) -> str:
    """Advise on a pinned file that could not be fetched."""
    from strongroom.installer.sources.forges import repositories
    from strongroom.installer.sources.source import NotFound, Unreachable
    from strongroom.installer.sources.spool import NotAsPinned

    if isinstance(error, Unreachable):
        return f"{error.hint} Or name a folder or a server that has the file, in STRONGROOM_MIRROR."
    if isinstance(error, NotAsPinned):
        return f"{error.hint} If they replaced it on purpose, run {pin_again(error.subject)}."
    if isinstance(error, NotFound) and "/releases/download/" in error.address:
        server, owner, name = error.address.partition("/releases/download/")[0].rsplit("/", 2)
        repository = repositories.Repository(server, f"{owner}/{name}")
        if not repository.github:
            return f"{error.hint} If it is private, and you trust that server, {repository.log_in}."
    return error.hint


def for_upgrade_of_several(error: StrongroomError) -> str:
    if error.subject and error.code in _NEED_AN_OPTION:
        return f"Go on with `strongroom tools upgrade {error.subject}` alone. {error.hint}"
    return error.hint


def pin_again(tool: str | None) -> str:
    return f"`strongroom tools add {tool} --replace-publisher`"


def for_lock(error: StrongroomError) -> str:
    """`tools lock` takes no flags, so send its user to the command that does."""
    if error.subject and error.code in _NEED_AN_OPTION:
        return f"Go on with `strongroom tools add {error.subject}@VERSION`. {error.hint}"
    if error.subject and error.code == "no_such_version":
        edit = f"Correct the `version` of {error.subject} in strongroom-tools.toml"
        return f"{edit}, then run `strongroom tools lock` again."
    return for_sync(error)
