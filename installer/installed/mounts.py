"""Refuse to delete or move a folder in which another filesystem is mounted."""

from collections.abc import Iterable

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees


def require_none_in(paths: Iterable[str]) -> None:
    if points := [point for path in paths for point in trees.mounts_in(path)]:
        raise StrongroomError(
            "unsafe_home",
            "Another filesystem is mounted in a folder that this would delete or move.",
            found=", ".join(points),
            hint="Unmount it, then run the command again.",
        )
