"""Read a file that a repository may have put there. No link is followed."""

import os
import re
import stat

from daybook import limits


class Unreadable(Exception):
    """Says why a file is passed over, as the end of a sentence about it."""


def text_of(path: str, most_bytes: int = limits.MARKDOWN_BYTES) -> str:
    """Read a file, with LF line ends. The caller has checked that no parent is a link."""
    try:
        found = os.lstat(path)
        if is_link(found):
            raise Unreadable("is a link")
        if not stat.S_ISREG(found.st_mode):
            raise Unreadable("is not a file")
        if found.st_size > most_bytes:
            raise Unreadable(f"is larger than {most_bytes // limits.MIB} MiB")
        with open(path, "rb") as file:
            text = file.read(most_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable("is binary, or is not saved as UTF-8") from None
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None
    return checked(text)


def checked(text: str) -> str:
    if "\0" in text:
        raise Unreadable("is binary, or is not saved as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if all(re.search(f"(?m)^{mark}{{7}}( |$)", text) for mark in "<=>"):
        raise Unreadable("has a merge conflict")
    return text


def is_link(found: os.stat_result) -> bool:
    """Return True for a link, or for a junction on Windows."""
    is_junction = getattr(found, "st_reparse_tag", 0) == getattr(
        stat, "IO_REPARSE_TAG_MOUNT_POINT", -1
    )
    return stat.S_ISLNK(found.st_mode) or is_junction


def has_link_below(root: str, relative: str) -> bool:
    """Say whether any part of a path within a folder is a link."""
    path = root
    for part in relative.split("/"):
        path = os.path.join(path, part)
        if os.path.lexists(path) and is_link(os.lstat(path)):
            return True
    return False


def walk(folder: str, most: int) -> list[tuple[str, os.stat_result]]:
    """List all but the folders below one, by their names from there. Hidden ones are left out."""
    found: list[tuple[str, os.stat_result]] = []
    unlisted = [""]
    while unlisted and len(found) <= most:
        prefix = unlisted.pop()
        try:
            with os.scandir(os.path.join(folder, prefix)) as entries:
                for entry in entries:
                    if entry.name.startswith(".") or entry.name == "node_modules":
                        continue
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode) and not is_link(status):
                        unlisted.append(f"{prefix}{entry.name}/")
                    else:
                        found.append((prefix + entry.name, status))
        except (FileNotFoundError, PermissionError):
            continue  # Git may be changing branches just now.
    return found
