"""The operations on settings, the redactor's own texts, and projects."""

import json
from collections.abc import Mapping

from daybook import privacy_copy, settings
from daybook.broker.resources import Resources, Result
from daybook.capture import forgetting
from daybook.redact import load as load_redactor
from daybook.redact import texts
from daybook.request import Request
from daybook.store import projects
from daybook.store.log import Log
from daybook.store.rewriting import masking, merging
from daybook.system.places import Places


def list_or_adopt(resources: Resources, request: Request, adopt: str | None) -> Result:
    log, meaning, places = resources
    merged: Mapping[str, object] = {}
    if adopt:
        projects.require(log, adopt)
        # What was private in this checkout stays so, and that is settled before any note moves.
        if old := projects.locate(log, request.workspace.folder, override="").project:
            privacy_copy.carry_over(places, old, adopt)
        merged = merging.adopt(log, request.workspace.folder, adopt)
        keep_privacy(log, places)
        meaning.wake_indexer()
    return {"projects": projects.listing(log), "current": adopt or request.project, **merged}


def config(
    resources: Resources, request: Request, name: str | None, value: str, for_project: bool = False
) -> Result:
    log, _meaning, places = resources
    if name and for_project:
        request = _with_project(resources, request)
        settings.save(places.settings_of(str(request.project)), name, value, is_for_a_project=True)
    elif name:
        settings.save(places.settings, name, value)
    if name:
        keep_privacy(log, places)
    own = settings.names_in(places.settings_of(request.project)) if request.project else []
    return {"settings": request.with_own_settings(log).settings._asdict(), "of_this_project": own}


def redact(
    resources: Resources,
    request: Request,
    literal: str,
    for_project: bool = False,
    remove: bool = False,
) -> Result:
    """Add one of the user's texts, and mask it in what is stored. Or take it off the list."""
    log, _meaning, places = resources
    project = _with_project(resources, request).project if for_project else None
    path = places.literals_of(project) if project else places.literals
    (texts.remove if remove else texts.add)(path, literal)
    keep_privacy(log, places)
    masked = [] if remove else masking.mask_stored(log, load_redactor([path]), project)
    query = "SELECT * FROM notes WHERE id IN (SELECT value FROM json_each(?)) AND +project = ?"
    notes = log.notes(query, json.dumps(masked), request.project)
    copies = forgetting.files_with(log, {note.seq: note for note in notes})
    return {"file": path, "removed": remove, "already_in": masked, "copies": copies}


def keep_privacy(log: Log, places: Places) -> None:
    privacy_copy.keep(places, log.rows("SELECT digest, project, identity FROM folders"))


def restore_privacy(log: Log, places: Places) -> None:
    """Give a store that was reset, or restored from an older backup, the user's last settings."""
    has_new_texts, folders = privacy_copy.apply(places)
    for row in folders:
        if not log.row("SELECT 1 FROM entries WHERE id = ?", row[1]):
            log.rows("INSERT OR IGNORE INTO folders VALUES (?, ?, ?)", *row)
    if has_new_texts and not log.damage:
        for (project,) in log.rows("SELECT id FROM entries WHERE kind = 'project'"):
            redactor = load_redactor([places.literals, places.literals_of(project)])
            masking.mask_stored(log, redactor, project)
    keep_privacy(log, places)


def _with_project(resources: Resources, request: Request) -> Request:
    with resources.log.transaction():
        return request.with_project(
            projects.ensure(resources.log, request.workspace, request.redactor)
        )
