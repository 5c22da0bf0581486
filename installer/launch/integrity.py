"""Compare a runtime with its receipt. The launcher imports this module.

`stamps.json` is a cache of the receipt: the launch plan, and each path's inode and change
time when it was last seen to be right. A program can put a modification time back, but
not a change time, so only paths with other stamps need hashing.
"""

import os
import stat

from strongroom.installer.launch.home import Runtime
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.native import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from strongroom.installer.launch.shapes import LaunchPlan, Receipt, Stamps

RECEIPT_FORMAT = 2  # Format 2 adds `links`.
_STAMPS_FORMAT = 1
_SHOWN_CHANGES = 5
_COMPARED_BITS = ~stat.S_ISGID if disk.HAS_MODES else ~0o7777
_EXPOSING_BITS = 0o077 | stat.S_ISUID


class Fixable(StrongroomError):
    """No byte is known to have changed: only a mode, or an empty folder is gone."""


class OnlyAdded(StrongroomError):
    """Files were added, but all that was installed is still there. No download is needed."""


def require_intact(runtime: Runtime) -> "LaunchPlan":
    """Return the launch plan, having hashed only the files whose stamps changed."""
    plan, _new_cache = _compare(runtime, _read_cache(runtime))
    return plan


def require_intact_for_launch(runtime: Runtime) -> "LaunchPlan":
    """Check as `require_intact` does, and save the new stamps so that the next launch is quick."""
    try:
        plan, new_cache = _compare(runtime, _read_cache(runtime))
    except Fixable:
        # A mode that lets other users in stays, since its owner should hear of it.
        fix_modes(runtime, leaves_exposed=True)
        plan, new_cache = _compare(runtime, None)
    if new_cache:
        try:  # noqa: SIM105 - contextlib is slow to import
            records.write(runtime.stamps, new_cache, compact=True)
        except OSError:
            pass  # On a full or read-only disk, the next launch hashes again.
    return plan


def checked_stamps(runtime: Runtime) -> "Stamps":
    """Check as `require_intact` does, and return the `paths` with the `stamps` that were right."""
    cache = _read_cache(runtime)
    _plan, new_cache = _compare(runtime, cache)
    checked = new_cache or cache
    assert checked is not None
    return checked


def require_every_digest(runtime: Runtime) -> "LaunchPlan":
    """Return the launch plan, having hashed every file."""
    plan, _new_cache = _compare(runtime, None)
    return plan


def _compare(runtime: Runtime, cache: "Stamps | None") -> "tuple[LaunchPlan, Stamps | None]":
    """Return the launch plan, and a new cache if the old one no longer fits."""
    if cache and _stamps_of(runtime, cache["paths"]) == cache["stamps"]:
        return cache["launch"], None
    receipt = read_receipt(runtime)
    # Take the stamps before hashing, so that a change meanwhile shows at the next launch.
    new_cache = stamps_record(runtime, receipt)
    lasting, added, fixable = _changes(runtime, receipt, _unchanged_paths(cache, new_cache))
    if changes := lasting + added + fixable:
        shown = changes[:_SHOWN_CHANGES]
        if len(changes) > len(shown):
            shown.append(f"{len(changes) - len(shown)} more")
        kind = OnlyAdded if added else Fixable
        raise changed(runtime, "; ".join(shown), StrongroomError if lasting else kind)
    return receipt["launch"], new_cache


def stamps_record(runtime: Runtime, receipt: "Receipt") -> "Stamps":
    paths = _paths_of(receipt)
    try:
        stamps = disk.stamps_to_keep(runtime.folder, paths)
    except OSError:
        stamps = []
    return {"format": _STAMPS_FORMAT, "launch": receipt["launch"], "paths": paths, "stamps": stamps}


def unchanged_paths(runtime: Runtime, receipt: "Receipt") -> set[str]:
    """Return the paths, such as `files/bin/demo`, whose stamps show that they need no hashing."""
    return _unchanged_paths(_read_cache(runtime), stamps_record(runtime, receipt))


def read_receipt(runtime: Runtime) -> "Receipt":
    receipt: Receipt | None = None
    try:
        if files.is_own_folder(runtime.folder):
            receipt = records.read(runtime.receipt, RECEIPT_FORMAT)
    except PermissionError as error:
        raise changed(runtime, f"{error.filename} cannot be read", Fixable) from None
    except (StrongroomError, OSError) as error:
        if getattr(error, "code", None) == "newer_format":
            raise
    parts = (("launch", dict), ("files", dict), ("folders", list))
    if not receipt or not all(isinstance(receipt.get(key), kind) for key, kind in parts):
        raise changed(runtime, "the receipt is missing or damaged")
    return receipt


def changed(
    runtime: Runtime, what: str, kind: type[StrongroomError] = StrongroomError
) -> StrongroomError:
    return kind(
        "runtime_changed",
        f"The runtime in {runtime.folder} has changed since it was installed.",
        expected="the files in its receipt",
        found=what,
        hint=f"{runtime.how_to_repair} Files that were added or changed go to a recovery copy, "
        "and no data is lost.",
    )


def fix_modes(runtime: Runtime, *, leaves_exposed: bool = False) -> None:
    """Give each path the mode in the receipt, and make missing folders again, as far as we may.

    This proves nothing, so a check must follow.
    """
    from strongroom.system.filesystem import trees

    try:
        expected = _expected(read_receipt(runtime))
        if not files.is_real_folder(runtime.files):
            return
        root = os.path.realpath(runtime.files)
        for name, found in trees.walk(runtime.files):
            mode, _sha256 = expected.pop(name, (0, None))
            is_same_kind = stat.S_IFMT(found.st_mode) == stat.S_IFMT(mode)
            is_left = leaves_exposed and found.st_mode & _EXPOSING_BITS
            if is_same_kind and not is_left and (found.st_mode ^ mode) & _COMPARED_BITS:
                os.chmod(runtime.path_of(name), stat.S_IMODE(mode))
        for name, (mode, _sha256) in sorted(expected.items()):
            path = os.path.join(root, os.path.normpath(name))
            if stat.S_ISDIR(mode) and os.path.realpath(path) == path:  # No link is on the way.
                files.make_private_folder(path)
    except (StrongroomError, OSError):
        pass  # The check names what is left.


def _read_cache(runtime: Runtime) -> "Stamps | None":
    try:
        cache: Stamps | None = records.read(runtime.stamps, _STAMPS_FORMAT)
    except (StrongroomError, OSError):
        return None
    return cache if cache and {"launch", "paths", "stamps"} <= cache.keys() else None


def _paths_of(receipt: "Receipt") -> list[str]:
    names = [*receipt["folders"], *receipt["files"], *receipt.get("links", ())]
    return ["receipt.json", "files", *(f"files/{name}" for name in names)]


def _stamps_of(runtime: Runtime, paths: list[str]) -> list[int]:
    """Return one number for each path, or an empty list if any path is gone."""
    try:
        return disk.stamps(runtime.folder, paths)
    except OSError:
        return []


def _unchanged_paths(old: "Stamps | None", new: "Stamps") -> set[str]:
    if old is None:
        return set()
    known = dict(zip(old["paths"], old["stamps"], strict=False))
    stamps = zip(new["paths"], new["stamps"], strict=False)
    unchanged = {path for path, stamp in stamps if stamp and known.get(path) == stamp}
    # The old stamps count only as long as the receipt is the same.
    return unchanged if "receipt.json" in unchanged else set()


def _expected(receipt: "Receipt") -> dict[str, tuple[int, str | None]]:
    """Return the mode and the digest of each file and folder."""
    expected: dict[str, tuple[int, str | None]]
    expected = dict.fromkeys(receipt["folders"], (stat.S_IFDIR | files.PRIVATE_FOLDER, None))
    for name, entry in receipt["files"].items():
        mode = files.PRIVATE_PROGRAM if entry["executable"] else files.PRIVATE_FILE
        expected[name] = (stat.S_IFREG | mode, entry["sha256"])
    return expected


def _changes(
    runtime: Runtime, receipt: "Receipt", unchanged: set[str]
) -> tuple[list[str], list[str], list[str]]:
    """Return three lists: what needs the archive, what was added, and what `fix_modes` can undo."""
    from strongroom.installer.launch import writable
    from strongroom.system.filesystem import digests, litter, trees

    if not files.is_real_folder(runtime.files):
        return ["its files are missing"], [], []
    expected = _expected(receipt)
    links = dict(receipt.get("links", {}))
    lasting: list[str] = []
    added: list[str] = []
    fixable: list[str] = []
    own_paths = writable.names_in(receipt["launch"])
    not_entered = set(own_paths)
    try:
        for name, found in trees.walk(runtime.files, not_entered):
            if name in own_paths:
                continue
            if name in links:
                target = links.pop(name)
                if not stat.S_ISLNK(found.st_mode) or os.readlink(runtime.path_of(name)) != target:
                    lasting.append(f"{name} is no longer a link to {target}")
                continue
            mode, sha256 = expected.pop(name, (0, None))
            if not mode and runtime.takes_additions:
                not_entered.add(name)
                continue
            if not mode:
                is_draft = any(writable.is_draft_of(name, each) for each in own_paths)
                if stat.S_ISDIR(found.st_mode) or not (is_draft or litter.is_litter(name)):
                    added.append(f"{name} was added")
                continue
            if (found.st_mode ^ mode) & _COMPARED_BITS:
                change = f"{name} is {stat.filemode(found.st_mode)}, not {stat.filemode(mode)}"
                if stat.S_IFMT(found.st_mode) != stat.S_IFMT(mode):
                    lasting.append(change)
                    continue
                fixable.append(change)
            needs_hashing = sha256 and f"files/{name}" not in unchanged
            if needs_hashing and digests.sha256_of_file(runtime.path_of(name)) != sha256:
                lasting.append(f"{name} has other content")
    except PermissionError as error:
        return lasting, added, [*fixable, f"{error.filename} cannot be read"]
    except FileNotFoundError as error:
        return [*lasting, f"{error.filename} cannot be read"], added, fixable
    for name, (mode, _sha256) in expected.items():
        if stat.S_ISDIR(mode):
            fixable.append(f"{name} is missing")
        else:
            lasting.append(f"{name} is missing")
    return lasting + [f"{name} is missing" for name in links], added, fixable
