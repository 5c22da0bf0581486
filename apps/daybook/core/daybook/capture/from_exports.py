"""Import what `daybook export` wrote. Its notes keep their keys, and what ended there ends here."""

from daybook.capture import file_notes, notes
from daybook.capture.file_notes import Arrival, receipt_of
from daybook.capture.notes import Receipt
from daybook.kinds import IMPORT
from daybook.markdown.exports import Exported
from daybook.recall import staleness
from daybook.request import Request
from daybook.store import lookup
from daybook.store.entries import Note
from daybook.store.indexes import index
from daybook.store.log import Log


def bring_in(log: Log, request: Request, name: str, found: list[Exported]) -> list[Receipt]:
    arrivals = [(each, file_notes.checked(request, each.note)) for each in found]
    ended = _ended_there(log, request, [arrival for each, arrival in arrivals if each.has_ended])
    receipts = []
    for each, arrival in arrivals:
        if each.has_ended or file_notes.is_forgotten(log, request, each.note, arrival):
            continue
        known = file_notes.revision_with(log, request, arrival)
        here = ended.pop(arrival.identity_in(request.project), None)
        # It may have gone back to an earlier text there. Or this export is the older one.
        has_gone_back = (
            known is not None
            and known.state == "superseded"
            and here is not None
            and here.content.get("exported_revision", each.revision) < each.revision
        )
        if known and not known.is_absent and not has_gone_back:
            index.add_cues(log, known, arrival.content.get("cues", []), {"author": IMPORT})
            receipts.append(receipt_of(known, "unchanged", name, each.line))
        else:
            source = {"author": IMPORT, "file": name, "line": each.line}
            source["privacy"] = "private" if each.is_private else "open"
            source["exported_revision"] = each.revision
            note = file_notes.append(log, request, arrival, source)
            receipts.append(receipt_of(note, file_notes.status_of(note), name, each.line))
    return receipts + [_end(log, note, name) for note in ended.values()]


def _ended_there(log: Log, request: Request, arrivals: list[Arrival]) -> dict[str, Note]:
    """Return the notes that are current here with a text that has ended there, by identity."""
    return {
        note.identity: note
        for arrival in arrivals
        for note in lookup.heads(log, arrival.identity_in(request.project))
        if note.state == "current" and lookup.has_same_text(note, arrival.content)
    }


def _end(log: Log, note: Note, name: str) -> Receipt:
    """Retire a note that an export has ended. One that the user confirmed only turns stale."""
    if note.is_confirmed:
        staleness.remember_whether_said(log, note, is_said=False)
        return receipt_of(note, "retired there, and confirmed here", name, None)
    links = notes.supersedes_links([note])
    log.append("act", "retirement", note.project, {"author": IMPORT}, links=links)
    return receipt_of(lookup.note_at(log, note.seq), "retired", name, None)
