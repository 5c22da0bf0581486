"""`share`: write notes into `.daybook/notes`, to be reviewed and committed like code."""

import os

from daybook import limits, scopes
from daybook.capture import file_notes
from daybook.errors import DaybookError
from daybook.markdown import note_files, reading
from daybook.markdown.note_files import FOLDER
from daybook.markdown.reading import Unreadable
from daybook.recall import topics, views
from daybook.recall.private import Private, is_outside
from daybook.request import Request
from daybook.store import lookup, worktrees
from daybook.store.entries import Note
from daybook.store.indexes import cues
from daybook.store.log import Log, Row
from daybook.store.rewriting import forgotten
from daybook.system import files


def share(
    log: Log, request: Request, ids: list[str], *, confirmed: bool, dry_run: bool
) -> dict[str, object]:
    """Write notes to shared files. Sync first, so that the store knows what each file holds."""
    if not request.settings.read_shared:
        hint = "Run `daybook config --project read_shared on`."
        raise DaybookError("switched_off", "Shared notes are switched off here.", hint)
    named = [(id_, note) for id_ in ids for note in _named(log, request, id_)]
    chosen = {note.seq: note for id_, note in named if not id_.endswith("/")}
    in_bulk = [note for id_, note in named if id_.endswith("/")]
    if confirmed:
        query = "SELECT * FROM notes WHERE project = ? AND is_confirmed AND state = 'current'"
        in_bulk += log.notes(query, request.project)
    # A private file's note goes out only if it is named by itself.
    private = Private(log, request.workspace)
    left_out = {note.seq: note for note in in_bulk if private.reason(note)}
    chosen = {note.seq: note for note in in_bulk if note.seq not in left_out} | chosen
    broken = worktrees.passed_over(log, request.workspace.checkout.root)
    shared, passed_over = [], []
    for note in chosen.values():
        there = worktrees.file_of(log, note.identity)
        path = there["path"] if there else f"{FOLDER}/{_name_for(request, note)}"
        try:
            if path in broken:
                raise Unreadable(f"{broken[path]}, so fix or delete it first")
            status = _share_one(log, request, note, path, there, dry_run)
        except Unreadable as problem:
            passed_over.append({"file": path, "problem": str(problem)})
        else:
            shared.append({**views.heading(note), "file": path, "status": status})
    kept_back = [views.heading(note) for seq, note in left_out.items() if seq not in chosen]
    return {"dry_run": dry_run, "shared": shared, "passed_over": passed_over, "private": kept_back}


def _named(log: Log, request: Request, id_: str) -> list[Note]:
    """Find the notes that an id, a key, or a topic with a final slash names."""
    if id_.endswith("/"):
        found = topics.notes_below(log, request.project, id_)
    else:
        found = lookup.all_with_key(log, request.visible, id_) or [
            topics.require_note(log, request.visible, id_)
        ]
    own = [note for note in found if note.project == request.project]
    if not found:
        raise DaybookError("not_found", f"No note is below {id_}.", "See `daybook graph`.")
    if not own:
        message = f"{id_} is a note for all your projects, or of another one. Nothing was shared."
        raise DaybookError("invalid", message, "Write it again as a note of this project.")
    if any(note.state != "current" for note in own):
        raise DaybookError(
            "conflict", f"{id_} is not current. Nothing was shared.", f"See `daybook read {id_}`."
        )
    return own


def _name_for(request: Request, note: Note) -> str:
    key = lookup.normal_key(request.redactor.text(note.content["key"]))
    return note_files.name_for(note.kind, key)


def _share_one(
    log: Log, request: Request, note: Note, path: str, there: Row | None, dry_run: bool
) -> str:
    root = request.workspace.checkout.root
    if reading.has_link_below(root, path):
        raise Unreadable("is a link, or lies below one")
    if there and there["note"] == note.seq:
        written = reading.text_of(os.path.join(root, path))
        has_cues = set(note_files.parse(written, "").get("cues", [])) >= set(cues.of(log, note))
        if request.redactor.text(written) == written and has_cues:
            return "unchanged"
    elif there and lookup.note_at(log, there["note"]).state == "proposed":
        raise Unreadable("has a change that waits for you in `daybook review`")
    elif not there and os.path.lexists(os.path.join(root, path)) and not _is_forgotten(log, note):
        raise Unreadable("holds another note")
    text = _text_for(log, request, note)
    if not dry_run:
        _write(root, path, text)
        forgotten.unmark(log, note.project, note.content)
        worktrees.record(log, root, path, "", note.seq, None)
    return "changed" if there else "added"


def _is_forgotten(log: Log, note: Note) -> bool:
    return forgotten.is_marked(log, note.project, note.content)


def _text_for(log: Log, request: Request, note: Note) -> str:
    """Return a note's shared file, without its author, conversation or evidence."""
    content = note.content
    shown = {name: content[name] for name in ("key", *lookup.TEXTS, "paths") if name in content}
    shown |= {"cues": cues.of(log, note), "applies_to": scopes.of(content)}
    own_topic = content["key"].rpartition("/")[0]
    shown["about"] = [topic for topic in file_notes.topics_of(log, note) if topic != own_topic]
    if not is_outside(content.get("file", "/")):
        shown["from"] = content["file"]
    # The user may have added a text to the redactor since the note was written.
    redacted = request.redactor.value(shown) | {"kind": note.kind}
    text = note_files.dump(redacted)
    read_back = note_files.parse(reading.checked(text), "")
    if read_back.get("title") != redacted["title"] or len(text.encode()) > limits.MARKDOWN_BYTES:
        raise Unreadable("would not read back as this note")
    return text


def _write(root: str, path: str, text: str) -> None:
    """Write a shared file with the project's usual mode, and not owner-only."""
    folder = root
    for part in path.split("/")[:-1]:
        folder = os.path.join(folder, part)
        if not os.path.isdir(folder):
            os.mkdir(folder)
            os.chmod(folder, os.stat(root).st_mode & 0o7777)
    target = os.path.join(root, path)
    files.write_atomic(target, text.encode())
    os.chmod(target, os.stat(root).st_mode & 0o666)
