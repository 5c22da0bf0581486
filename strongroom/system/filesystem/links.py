"""Follow links within a tree of names, as a filesystem would, without touching the disk."""

from collections.abc import Container, Mapping

from strongroom.system import limits


class BadLink(Exception):
    """Says which link is wrong and how, as a sentence without its full stop."""


class Resolver:
    """`links` holds each link's target, which is relative to the link's folder."""

    def __init__(
        self, files: Container[str], folders: Container[str], links: Mapping[str, str]
    ) -> None:
        self._files = files
        self._folders = folders
        self._links = links
        self._resolved: dict[str, str] = {}

    def find_file(self, name: str) -> str | None:
        """Return the real name of the file that a path leads to, if it leads to one."""
        real = self._walk("", name, 0)
        return real if real is not None and real in self._files else None

    def target_of(self, link: str, depth: int = 0) -> str:
        """Return the real name of the file or folder that a link leads to. "" is the top."""
        if link not in self._resolved:
            target = self._links[link]
            if depth >= limits.LINK_HOPS:
                raise BadLink(f"the link {link[:300]!r} is part of a loop, or of too long a chain")
            real = None
            if target and not target.startswith("/") and "\\" not in target:
                real = self._walk(link.rpartition("/")[0], target, depth + 1)
            if real is None:
                raise BadLink(
                    f"the link {link[:300]!r} leads to {target[:300]!r}, "
                    "which is no file within it, nor a folder"
                )
            self._resolved[link] = real
        return self._resolved[link]

    def _walk(self, folder: str, path: str, depth: int) -> str | None:
        """Return None for a path that leaves the tree at any step, or that leads to nothing."""
        current = folder
        for part in path.split("/"):
            if current in self._files:
                return None
            if part in ("", "."):
                continue
            if part == "..":
                if not current:
                    return None
                current = current.rpartition("/")[0]
                continue
            current = f"{current}/{part}" if current else part
            if current in self._links:
                current = self.target_of(current, depth)
            elif current not in self._files and current not in self._folders:
                return None
        return current
