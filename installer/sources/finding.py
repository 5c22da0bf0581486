"""Find the lock that a user means: a file, or the right one in a folder."""

import os
from collections.abc import Iterator, Sequence

from strongroom.installer.sources.source import Offer, Source
from strongroom.locks import minisign, platforms
from strongroom.system import machine
from strongroom.system.archives import registry
from strongroom.system.errors import StrongroomError


def best_lock(source: Source) -> Offer:
    """Return the lock that suits this machine best."""
    runnable = platforms.runnable_on(machine.this_machine())
    offer = next(all_locks(source, runnable), None)
    if offer is None:
        raise source.no_lock_error(runnable[0])
    return offer


def script_lock(source: Source, file: Source) -> Offer:
    """Offer a lock that is here already, with any signature beside it, as that source's."""
    found = best_lock(file)
    signature = found.location.with_suffix(minisign.SUFFIX).read_if_there("signature_invalid")
    name = os.path.basename(found.location.address)
    location = source.child(name) if source.is_folder() else source
    return Offer(found.data, location, source.address, signature)


def all_locks(source: Source, wanted: Sequence[str]) -> Iterator[Offer]:
    """Yield the lock that the source names, or else its lock for each wanted platform."""
    if is_archive(source):
        raise StrongroomError(
            "usage",
            f"{source.shown} is an archive, and only a lock says what may be installed.",
            hint="Name the release's folder or a lock in it. For a bundle, extract it and run its "
            "install script. For a release on a forge, name its repository.",
        )
    return source.find_locks(wanted)


def is_archive(source: Source) -> bool:
    return registry.of_file_name(source.shown) is not None and not os.path.isdir(source.address)
