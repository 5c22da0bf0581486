"""`import`: make notes of documents, and keep them in step when a document is imported again."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from daybook import limits, scopes
from daybook.capture import file_notes, from_exports, notes
from daybook.capture.file_notes import Arrival
from daybook.capture.notes import Receipt
from daybook.kinds import IMPORT
from daybook.markdown import exports, points, reading
from daybook.markdown.note_files import Draft
from daybook.markdown.reading import Unreadable
from daybook.recall import staleness
from daybook.recall.loaded_files import imported_files
from daybook.recall.private import private_files
from daybook.request import Request
from daybook.store import fingerprints, lookup
from daybook.store.entries import Content, Note
from daybook.store.indexes import index
from daybook.store.log import Log
from daybook.store.rewriting import forgotten

_ALIKE = 0.4  # The share of their words that a point and its edited form have in common.
_MOST_COMPARED = 200
_LONGEST_PREFIX = 40
_PREFIXES = {
    r"(.*/)?\.cursor/rules/": "cursor/",
    r"\.serena/memories/": "serena/",
    r"\.claude/rules/": "claude/",
    r"\.github/instructions/": "copilot/",
    points.RECORDS_FOLDER: "adr/",
}


class _Arriving(NamedTuple):
    line: int
    arrival: Arrival


def import_files(log: Log, request: Request, paths: list[str]) -> dict[str, object]:
    """Call this in a transaction. A file that cannot be read is named, and changes no note."""
    receipts: list[Receipt] = []
    passed_over = []
    private = set(private_files(request.workspace, [_name_of(request, each) for each in paths]))
    for path in paths:
        name = _name_of(request, path)
        try:
            if not os.path.isabs(name) and reading.has_link_below(
                request.workspace.checkout.root, name
            ):
                raise Unreadable("is a link, or lies below one")
            receipts += _import_file(
                log, request, path, request.redactor.text(name), is_private=name in private
            )
        except Unreadable as problem:
            passed_over.append({"file": request.redactor.text(name), "problem": str(problem)})
    added = {receipt["title"] for receipt in receipts if receipt["status"] == "added"}
    for name in imported_files(log, request.project) if added else ():
        path = os.path.join(request.workspace.checkout.root, os.path.expanduser(name))
        if not os.path.lexists(path) and name not in {each["file"] for each in receipts}:
            receipts += _Document(log, request, name).end_what_moved(added)
    return {"notes": receipts, "passed_over": passed_over}


def _name_of(request: Request, path: str) -> str:
    root = os.path.join(request.workspace.checkout.root, "")
    return path.removeprefix(root).replace(os.sep, "/") if path.startswith(root) else path


def _import_file(
    log: Log, request: Request, path: str, name: str, *, is_private: bool
) -> list[Receipt]:
    text = reading.text_of(
        path, limits.EXPORT_BYTES if _may_be_export(path) else limits.MARKDOWN_BYTES
    )
    if name.lower().endswith(".json"):
        return from_exports.bring_in(log, request, name, exports.of_json(text))
    if exports.is_markdown_export(text):
        return from_exports.bring_in(log, request, name, exports.of_markdown(text))
    arriving = _points_of(request, text, name)
    if request.redactor.has_own_texts:  # The user may have added one since they forgot a point.
        unmasked = _points_of(file_notes.without_own_texts(request), text, name)
        project = str(request.project)
        gone = {line for line, each in unmasked if forgotten.is_marked(log, project, each.content)}
        arriving = [each for each in arriving if each.line not in gone]
    receipts = list(_Document(log, request, name, is_private=is_private).bring_in_step(arriving))
    staleness.remember_source(log, request, name)
    return receipts


def _points_of(request: Request, text: str, name: str) -> list[_Arriving]:
    prefix = _prefix_of(name)
    # A secret may span lines or stand in a heading, so it is masked before the text is cut up.
    found = points.of_file(request.redactor.text_keeping_lines(text), name)
    if len(found) > limits.POINTS_IN_A_FILE:
        raise Unreadable(f"has more than {limits.POINTS_IN_A_FILE:,} points")
    arriving = []
    for line, note in found:
        key = f"{prefix}/{note['key']}"[: limits.KEY - 8]
        patterns = scopes.in_file(name, note.get("applies_to", []))
        placed = note | {"key": key, "paths": _files_named(request, note), "applies_to": patterns}
        arriving.append(_Arriving(line, file_notes.checked(request, placed)))
    return arriving


def _may_be_export(path: str) -> bool:
    if path.lower().endswith(".json"):
        return True
    if not os.path.isfile(path) or os.path.islink(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return b"# Daybook: " in file.read(16)


def _prefix_of(name: str) -> str:
    """Return the topic of a document's notes, which is the same in every clone."""
    if os.path.isabs(name) or name.startswith("~"):
        name = "/".join(
            name.replace(os.sep, "/").split("/")[
                -2 if "/memory/" in name.replace(os.sep, "/") else -1 :
            ]
        )
    for folder, short in _PREFIXES.items():
        name = re.sub(f"^{folder}", short, name)
    parts = re.sub(r"(?i)\.(md|mdc|markdown|txt)$", "", name).split("/")
    return "/".join(
        dict.fromkeys(
            points.slug(part, most_words=8)[:_LONGEST_PREFIX] or "notes" for part in parts[-3:]
        )
    )


def _files_named(request: Request, note: Draft) -> list[str]:
    named = index.paths_named_in(f"{note['title']}\n{note['body']}")
    return sorted(fingerprints.of_files(request.workspace.checkout.root, named))


class _Document:
    """The notes that earlier imports made of one file, to be matched with what it says now."""

    def __init__(self, log: Log, request: Request, name: str, *, is_private: bool = False) -> None:
        self._privacy = {"privacy": "private"} if is_private else {}
        self._log = log
        self._request = request
        self._name = name
        self._tried: Counter[str] = Counter()
        earlier = log.rows(
            "SELECT seq FROM entries INDEXED BY notes_by_file WHERE project = ?"
            " AND json_extract(content, '$.file') = ? ORDER BY seq",
            request.project,
            name,
        )
        self._earlier = [row["seq"] for row in earlier]
        revisions = (lookup.note_at(log, seq) for seq in self._earlier)
        # For each key, the revision that the file last gave. The user may have replaced it since.
        self._unmatched = {_key_of(each): each for each in revisions if not each.is_absent}

    def bring_in_step(self, arriving: list[_Arriving]) -> Iterator[Receipt]:
        by_text: dict[tuple[str, str], list[str]] = {}
        for key, note in self._unmatched.items():
            by_text.setdefault(_texts_of(note.content), []).append(key)
        edited = []
        for each in arriving:
            keys = by_text.get(_texts_of(each.arrival.content))
            if keys:
                own_key = each.arrival.content["key"]
                keys.remove(key := own_key if own_key in keys else keys[0])
                yield self._keep(each, self._unmatched.pop(key))
            elif not forgotten.is_marked(
                self._log, str(self._request.project), each.arrival.content
            ):
                edited.append(each)
        by_key = [(each, self._unmatched.pop(each.arrival.content["key"], None)) for each in edited]
        for each, predecessor in by_key:
            yield self._write(each, predecessor or self._most_alike(each.arrival))
        yield from filter(None, map(self._end, self._unmatched.values()))
        said = {_texts_of(each.arrival.content) for each in arriving}
        for note in (lookup.note_at(self._log, seq) for seq in self._earlier):
            if note.is_confirmed:
                is_said = _texts_of(note.content) in said
                staleness.remember_whether_said(self._log, note, is_said)

    def end_what_moved(self, titles: set[str]) -> Iterator[Receipt]:
        """Retire this deleted file's points, if their titles have just come from other files."""
        for note in self._unmatched.values():
            if note.content["title"] in titles and (receipt := self._end(note)):
                yield receipt

    def _keep(self, arriving: _Arriving, note: Note) -> Receipt:
        has_come_back = lookup.retirement_of(self._log, note) and not file_notes.is_retired_by_user(
            self._log, note
        )
        if has_come_back:
            return self._write(arriving, note)
        return file_notes.receipt_of(note, "unchanged", self._name, arriving.line)

    def _write(self, arriving: _Arriving, predecessor: Note | None) -> Receipt:
        line, arrival = arriving
        key = _key_of(predecessor) if predecessor else self._free_key(arrival)
        arrival = arrival._replace(content=arrival.content | {"key": key})
        replaced = []
        if predecessor and predecessor.kind != arrival.kind:
            replaced = lookup.heads(self._log, predecessor.identity)
        source = {"author": IMPORT, "file": self._name, "line": line, **self._privacy}
        note = file_notes.append(self._log, self._request, arrival, source, replaced)
        return file_notes.receipt_of(
            note,
            "changed" if replaced and note.state == "current" else file_notes.status_of(note),
            self._name,
            line,
        )

    def _free_key(self, arrival: Arrival) -> str:
        """Return a key that neither another point nor one of the user's own notes has."""
        key = str(arrival.content["key"])
        while True:
            self._tried[key] += 1
            choice = key if self._tried[key] == 1 else f"{key}-{self._tried[key]}"
            if not lookup.all_with_key(self._log, self._request.visible, choice):
                return choice

    def _most_alike(self, arrival: Arrival) -> Note | None:
        """Find the earlier note that a point is an edit of, since an edit may change its key."""
        words = _words_of(arrival.content)
        scores = {}
        for key, note in list(self._unmatched.items())[-_MOST_COMPARED:]:
            theirs = _words_of(note.content)
            if note.state != "superseded" and words | theirs:
                scores[key] = len(words & theirs) / len(words | theirs)
        best = max(scores, key=lambda key: scores[key], default=None)
        return self._unmatched.pop(best) if best and scores[best] >= _ALIKE else None

    def _end(self, note: Note) -> Receipt | None:
        """Retire a note whose point is gone, unless the user has confirmed it."""
        if note.state == "superseded":
            return None
        if note.is_confirmed:
            return file_notes.receipt_of(note, "gone from its file", self._name, None)
        self._log.append(
            "act",
            "retirement",
            note.project,
            {"author": IMPORT},
            links=notes.supersedes_links([note]),
        )
        return file_notes.receipt_of(
            lookup.note_at(self._log, note.seq), "retired", self._name, None
        )


def _key_of(note: Note) -> str:
    return str(note.content["key"])


def _texts_of(content: Content) -> tuple[str, str]:
    return content["title"], content.get("body", "")


def _words_of(content: Content) -> set[str]:
    return set(re.findall(r"\w+", " ".join(_texts_of(content)).lower()[:2000]))
