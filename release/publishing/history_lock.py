"""Let one job at a time change the history on a forge.

A forge has no locks. So each job makes a draft, which only those who may publish can see, and the
oldest such draft has the turn.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from strongroom.installer.sources.forges.client import Forge, ForgeRelease
from strongroom.installer.sources.transport import Failure
from strongroom.system import limits
from strongroom.system.filesystem import files
from strongroom.system.report import Reporter

_TAG = "strongroom-lock-"
_TITLE = "Strongroom is publishing"
_NOTES = "This draft keeps two jobs from publishing at once. If none is running, delete it."
_SECONDS_BETWEEN_LOOKS = 2.0


@contextmanager
def held(forge: Forge, history_id: str, reporter: Reporter) -> Iterator[None]:
    """Wait for the turn. A lock for the same `history_id` is from a killed run, and is removed."""
    own_start = f"{_TAG}{history_id}-"
    own = forge.create_draft(own_start + files.unique_suffix(), _TITLE, _NOTES, True)
    try:
        waited_for, since = None, time.monotonic()
        while ahead := _first_ahead(forge, own):
            if ahead.id != waited_for:
                waited_for, since = ahead.id, time.monotonic()
                if not ahead.tag.startswith(own_start):
                    reporter.note(f"Waiting for another job. If there is none, delete {ahead.page}")
            is_abandoned = time.monotonic() - since > limits.HISTORY_LOCK_SECONDS
            if is_abandoned or ahead.tag.startswith(own_start):
                forge.delete_draft(ahead)
            else:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        yield
    finally:
        with suppress(Failure):  # The next run removes it.
            forge.delete_draft(own)


def is_lock(release: ForgeRelease) -> bool:
    return release.is_draft and release.tag.startswith(_TAG)


def _first_ahead(forge: Forge, own: ForgeRelease) -> ForgeRelease | None:
    ahead = (each for each in forge.releases() if is_lock(each) and each.id < own.id)
    return min(ahead, key=lambda each: each.id, default=None)
