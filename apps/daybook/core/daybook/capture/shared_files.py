"""`sync`: make the shared notes follow the files in this worktree's `.daybook/notes`."""

import hashlib
import os
import stat
import time
from collections import Counter

from daybook import limits
from daybook.capture import file_notes
from daybook.kinds import SHARED_FILE
from daybook.markdown import note_files, reading
from daybook.markdown.note_files import FOLDER
from daybook.markdown.reading import Unreadable
from daybook.recall import views
from daybook.request import Request
from daybook.store import lookup, projects, worktrees
from daybook.store.indexes import index
from daybook.store.log import Log, Row
from daybook.system import files

_UNFINISHED = ""  # as the digest of a listing, which then fits none
_LOOK_AGAIN = ""  # as a file's stamp
_TOO_MANY = "too many"


def sync(log: Log, request: Request, seconds: float = float("inf")) -> tuple[Request, Counter[str]]:
    """Return the request with its project, and what became of the files. It needs a transaction.

    Those that `seconds` leave no time for are counted as `waiting`, and are read the next time.
    """
    workspace = request.workspace
    root = workspace.checkout.root
    counts: Counter[str] = Counter()
    if workspace.project not in (None, projects.of_folder(log, workspace)):
        return request, counts  # The conversation is visiting another project's folder.
    stamps = _stamps_in(root) if request.settings.read_shared else {}
    is_settled = all(stamps.values())
    listing = hashlib.sha256(repr(stamps).encode()).hexdigest() if is_settled else _UNFINISHED
    before = worktrees.listing_of(log, root, workspace.project)
    if (before is None and not stamps) or (is_settled and before == listing):
        return request, counts

    deadline = time.monotonic() + seconds
    project = projects.ensure(log, workspace, request.redactor)
    request = request.with_project(project)
    worktrees.set_listing(log, root, project, _UNFINISHED)
    worktrees.enter(log, root, project)
    known = worktrees.files_of(log, root)
    for path in known.keys() - stamps.keys():
        worktrees.drop(log, root, path)
        counts["removed"] += 1
    for path, stamp in sorted(stamps.items()):
        old = known.get(path)
        if old and stamp and old["stamp"] == stamp:
            continue
        if time.monotonic() > deadline:
            counts["waiting"] += 1
        else:
            counts[_read(log, request, path, stamp, old)] += 1
    # A file that was passed over as another's twin may be the only one by now.
    if not counts["waiting"]:
        for path, old in worktrees.files_of(log, root).items():
            if old["problem"] and old["stamp"] == _LOOK_AGAIN:
                _read(log, request, path, stamps[path], old)
        worktrees.set_listing(log, root, project, listing)
    return request, counts


def report(log: Log, request: Request, counts: Counter[str]) -> dict[str, object]:
    root = request.workspace.checkout.root
    held = [row["note"] for row in worktrees.files_of(log, root).values() if row["note"]]
    notes = [lookup.note_at(log, seq) for seq in held]
    overtaken = [
        head
        for note in notes
        if note.state == "superseded" and not lookup.retirement_of(log, note)
        for head in lookup.heads(log, note.identity)
        if head.state == "current"
    ]
    return {
        "notes": len(held),
        **{name: counts[name] for name in ("added", "changed", "removed")},
        "proposals": [views.heading(note) for note in notes if note.state == "proposed"],
        "newer_here": list(map(views.heading, overtaken)),
        "passed_over": passed_over(log, request),
    }


def passed_over(log: Log, request: Request) -> list[dict[str, str]]:
    found = worktrees.passed_over(log, request.workspace.checkout.root)
    return [
        {"file": request.redactor.text(path), "problem": problem} for path, problem in found.items()
    ]


def _stamps_in(root: str) -> dict[str, str]:
    """Return each file's stamp, by its path from the checkout's root."""
    if reading.has_link_below(root, FOLDER):
        return {FOLDER: "link"}
    folder = os.path.join(root, FOLDER)
    found = reading.walk(folder, limits.FILES_AT_ONCE) if os.path.isdir(folder) else []
    if len(found) > limits.FILES_AT_ONCE:
        return {FOLDER: _TOO_MANY}
    return {
        f"{FOLDER}/{name}": files.stamp_of(status)
        for name, status in found
        if _may_hold_notes(name, status)
    }


def _may_hold_notes(name: str, status: os.stat_result) -> bool:
    # A file's name may be any bytes, and the store holds only UTF-8.
    if not name.isascii() and name.encode(errors="replace").decode() != name:
        return False
    lower = name.lower()
    return stat.S_ISLNK(status.st_mode) or (lower.endswith(".md") and lower != "readme.md")


def _read(log: Log, request: Request, path: str, stamp: str, old: Row | None) -> str:
    """Return what became of the file. One that cannot be read keeps the note that it had."""
    root = request.workspace.checkout.root
    had = old["note"] if old else None
    try:
        if path == FOLDER:
            raise Unreadable(
                f"has more than {limits.FILES_AT_ONCE:,} files"
                if stamp == _TOO_MANY
                else "is a link"
            )
        note = note_files.parse(
            reading.text_of(os.path.join(root, path)), path.removeprefix(f"{FOLDER}/")
        )
        origin = note.pop("from", "")[: limits.PATH]
        arrival = file_notes.checked(request, note)
    except Unreadable as problem:
        worktrees.record(log, root, path, stamp, had, str(problem))
        return "passed over"
    if file_notes.is_forgotten(log, request, note, arrival):
        worktrees.record(log, root, path, stamp, None, None)
        return "forgotten"
    twin = worktrees.file_of(log, arrival.identity_in(request.project))
    if twin and twin["path"] != path:
        problem_text = f"has the key and the kind of {request.redactor.text(twin['path'])}"
        worktrees.record(log, root, path, _LOOK_AGAIN, None, problem_text)
        return "passed over"
    source = {"author": SHARED_FILE, **({"file": origin} if origin else {})}
    revision = file_notes.revision_with(log, request, arrival) or file_notes.append(
        log, request, arrival, source
    )
    index.add_cues(log, revision, arrival.content.get("cues", []), {"author": SHARED_FILE})
    worktrees.record(log, root, path, stamp, revision.seq, None)
    if had is None:
        return "added"
    return "unchanged" if had == revision.seq else "changed"
