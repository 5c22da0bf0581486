"""Why a note may no longer hold: its files have changed, its branch is unmerged, a change waits."""

import json
import os
import time
from functools import lru_cache

from daybook import redact
from daybook.markdown import points, reading
from daybook.recall import views
from daybook.request import Request
from daybook.store import branches, fingerprints, lookup, worktrees
from daybook.store.entries import Content, Note
from daybook.store.log import Log
from daybook.store.projects import Workspace

_FILES_NAMED = 3
_CHANGE_SHOWN = 240


class Staleness:
    """For one request. Once `seconds` have passed, it stops looking, and calls no note stale."""

    def __init__(self, log: Log, workspace: Workspace, seconds: float = float("inf")) -> None:
        self._log = log
        self._workspace = workspace
        self._root = workspace.checkout.root
        self._deadline = time.monotonic() + seconds
        self._known: dict[int, list[str]] = {}
        self._warnings: dict[int, views.View] = {}

    def of(self, note: Note) -> list[str]:
        """Return each reason as a short sentence."""
        if note.seq not in self._known:
            # The paths of a note for all projects are those of the one where it was written.
            is_judged = note.project == self._workspace.project and note.state != "superseded"
            is_in_time = time.monotonic() < self._deadline
            self._known[note.seq] = self._reasons(note) if is_judged and is_in_time else []
        return self._known[note.seq]

    def warnings(self, note: Note) -> views.View:
        """Return what must be said wherever the note is shown."""
        if note.seq not in self._warnings:
            found: views.View = {"stale": reasons} if (reasons := self.of(note)) else {}
            for proposal in lookup.proposals_for(self._log, note):
                found["waiting_change"] = views.digest(proposal, _CHANGE_SHOWN)
            self._warnings[note.seq] = found
        return self._warnings[note.seq]

    def as_it_is_now(self, note: Note) -> Content:
        """Return what a confirmation records, so that only later changes make the note stale."""
        content = note.content
        return {
            "files": fingerprints.of_files(self._root, content.get("paths", [])),
            "source": self._source_now(content),
            "has_no_file": self._lacks_its_file(note),
            "dropped": self._log.get_memo(_dropped_memo(note)),
        }

    def changed_files(self, note: Note) -> list[dict[str, str]]:
        recorded = note.content | self._last_word_on(note)
        return fingerprints.changes(self._root, recorded["files"])

    def _reasons(self, note: Note) -> list[str]:
        content = note.content
        confirmed = self._last_word_on(note)
        files = (content | confirmed).get("files", {})
        changes = fingerprints.changes(self._root, files) if files else []
        reasons = [
            f"{each['path']} {'has changed' if each['change'] == 'modified' else 'is gone'}"
            for each in changes[:_FILES_NAMED]
        ]
        if changes[_FILES_NAMED:]:
            reasons.append(f"{len(changes) - _FILES_NAMED} more of its files differ")
        if self._lacks_its_file(note) and not confirmed.get("has_no_file"):
            reasons.append("its shared file is gone")
        if (note.is_confirmed or "line" in content) and (
            reason := self._reason_in_source(note, content, confirmed)
        ):
            reasons.append(reason)
        checkout = self._workspace.checkout
        work = None if confirmed else branches.work_of(checkout, content)
        if work and branches.is_unmerged(self._log, checkout, work):
            reasons.append(f"its branch {work.name} was never merged")
        return reasons

    def _reason_in_source(self, note: Note, content: Content, confirmed: Content) -> str:
        """Judge an imported note by its own point, whatever else has changed in its file."""
        name = content.get("file", "an imported export")
        imported = "line" in content and self._log.get_memo(_memo_of(note.project, name))
        if imported and (now := self._source_now(content)) not in (
            imported,
            confirmed.get("source"),
        ):
            if not now:
                return f"{name} is gone"
            said = _points_in(self._root, name, now)
            is_said = (content["title"], content.get("body", "")) in said
            return "" if is_said else f"{name} has changed since the import"
        is_dropped = self._log.get_memo(_dropped_memo(note)) not in (None, confirmed.get("dropped"))
        return f"{name} no longer says this" if is_dropped else ""

    def _last_word_on(self, note: Note) -> Content:
        if not note.is_confirmed:
            return {}
        query = (
            "SELECT content FROM confirmed CROSS JOIN entries ON entries.seq = act"
            " WHERE confirmed.seq = ? ORDER BY act DESC"
        )
        return dict(json.loads(self._log.value(query, note.seq)))

    def _lacks_its_file(self, note: Note) -> bool:
        is_kept = note.is_shared and note.is_confirmed
        return bool(is_kept) and worktrees.file_of(self._log, note.identity) is None

    def _source_now(self, content: Content) -> str:
        name = content.get("file", "")
        return fingerprints.of_files(self._root, [name]).get(name, "") if name else ""


def remember_source(log: Log, request: Request, name: str) -> None:
    """Record what an imported file held. One outside the checkout is not watched."""
    fingerprint = fingerprints.of_files(request.workspace.checkout.root, [name]).get(name)
    log.set_memo(_memo_of(str(request.project), name), fingerprint)


def remember_whether_said(log: Log, note: Note, is_said: bool) -> None:
    """Record whether an imported file still has a confirmed note. If not, the note is stale."""
    if is_said:
        log.set_memo(_dropped_memo(note), None)
    elif log.get_memo(_dropped_memo(note)) is None:
        log.set_memo(_dropped_memo(note), str(time.time_ns()))


def _dropped_memo(note: Note) -> str:
    return f"dropped {note.id}"


def _memo_of(project: str, name: str) -> str:
    return f"import {project} {name}"


@lru_cache(maxsize=64)
def _points_in(root: str, name: str, _fingerprint: str) -> set[tuple[str, str]]:
    """Return each point's title and body. One that the user's own texts masked is not found."""
    try:
        text = redact.load([]).text_keeping_lines(reading.text_of(os.path.join(root, name)))
        found = points.of_file(text, name)
    except reading.Unreadable:
        return set()
    return {(note["title"].strip(), note["body"].strip()) for _line, note in found}
