"""Binding notes to a staged tree, and then to the commit that is made of it.

A binding is an observation of the kind `staged`, which cites the notes.
"""

import re
from typing import NamedTuple

from daybook.errors import DaybookError
from daybook.redact import Redactor
from daybook.repository import git
from daybook.repository.git import Checkout
from daybook.request import Request
from daybook.store import lookup, projects
from daybook.store.entries import Content, Entry
from daybook.store.log import Log
from daybook.store.projects import Workspace

_NOTES_SEARCHED = 500


class Commit(NamedTuple):
    sha: str
    tree: str
    parents: list[str]
    subject: str
    previous_head: str  # its first parent, or the commit that it amends; empty without a reflog


def prepare(log: Log, request: Request, ids: list[str], tree: str | None) -> Content:
    """Bind notes to a tree, by default the staged one. Call this in a transaction."""
    notes = [lookup.require_note(log, request.visible, id_, "prepare_commit") for id_ in ids]
    if any(note.state == "superseded" for note in notes):
        raise DaybookError("conflict", "prepare_commit names a superseded note. Nothing was done.")
    checkout = request.workspace.checkout
    if tree:
        _require_tree(checkout, tree)
    else:
        tree = _staged_tree(checkout)
    parent = git.ask(checkout.root, "rev-parse", "--quiet", "--verify", "HEAD") or ""
    wanted = {note.seq for note in notes}
    binding = _find_binding(log, request.project, parent, tree)
    if binding is None or wanted != {note.seq for note in _notes_of(log, binding)}:
        subject = f"tree {tree} on {parent or 'no commit'}"
        log.append(
            "observation",
            "staged",
            projects.ensure(log, request.workspace, request.redactor),
            {"subject": subject, "parent": parent, "tree": tree, **request.author.as_content()},
            session=request.author.session,
            links=[("cites", seq) for seq in wanted],
        )
    return {"parent": parent, "tree": tree, "notes": [note.id for note in notes]}


def require_prepared(log: Log, project: str | None, parent: str, tree: str) -> None:
    """Refuse a commit if no note is bound to its parent and tree. This is the Git gate."""
    binding = _find_binding(log, project, parent, tree)
    if binding and _notes_of(log, binding):
        return
    position = f"after {parent}" if parent else "as the first commit"
    raise DaybookError(
        "checkpoint_required",
        f"No note is bound to what this commit holds: tree {tree}, {position}.",
        "Write a note that says why, bind it, and commit again.\n"
        f"  An agent: memory_checkpoint, with prepare_commit [NOTE_ID] and tree {tree}\n"
        f"  A person: daybook checkpoint --prepare-commit NOTE_ID --tree {tree}",
    )


def record(log: Log, workspace: Workspace, redactor: Redactor, commit: Commit) -> None:
    """Append a commit that was just made, with links to the notes that explain it."""
    with log.transaction():
        project = projects.ensure(log, workspace, redactor)
        if _find_commit(log, project, commit.sha):
            return
        first_parent = commit.parents[0] if commit.parents else ""
        head = commit.previous_head or first_parent
        binding = _find_binding(log, project, head, commit.tree)
        if binding is None:
            binding = _find_binding(log, project, first_parent, commit.tree)
        if binding:
            cited = [binding, *_notes_of(log, binding)]
        else:
            branch = redactor.text(git.state_of(workspace.checkout).get("branch", ""))
            cited = _notes_written_on(log, project, head, branch)
        is_amendment = commit.previous_head not in commit.parents
        if is_amendment and (amended := _find_commit(log, project, commit.previous_head)):
            cited += _notes_of(log, amended)
        content = {
            "subject": f"{commit.sha} {redactor.text(commit.subject)}",
            "sha": commit.sha,
            "tree": commit.tree,
            "parents": commit.parents,
            "author": "git",
        }
        links = [("cites", row.seq) for row in cited]
        log.append("observation", "commit", project, content, links=links)


def _require_tree(checkout: Checkout, tree: str) -> None:
    is_whole_id = re.fullmatch("[0-9a-f]{40,64}", tree)
    if not is_whole_id or git.ask(checkout.root, "cat-file", "-t", tree) != "tree":
        raise DaybookError("invalid", "tree is not the whole id of a tree here.", field="tree")


def _staged_tree(checkout: Checkout) -> str:
    tree = git.ask(checkout.root, "write-tree") if checkout.common else None
    if not tree:
        raise DaybookError(
            "invalid",
            "Git could not say what is staged. Nothing was done.",
            "This needs a repository without open conflicts, and no other Git command at work.",
        )
    return tree


def _find_binding(log: Log, project: str | None, parent: str, tree: str) -> Entry | None:
    return log.entry(
        "SELECT * FROM entries INDEXED BY entries_by_tree WHERE kind = 'staged'"
        " AND json_extract(content, '$.tree') = ? AND json_extract(content, '$.parent') = ?"
        " AND project = ? ORDER BY seq DESC",
        tree,
        parent,
        project,
    )


def _find_commit(log: Log, project: str, sha: str) -> Entry | None:
    return log.entry(
        "SELECT * FROM entries INDEXED BY entries_by_sha WHERE kind = 'commit'"
        " AND json_extract(content, '$.sha') = ? AND project = ?",
        sha,
        project,
    )


def _notes_of(log: Log, entry: Entry) -> list[Entry]:
    return [row for row in lookup.targets_of(log, entry.seq, "cites") if row.type == "note"]


def _notes_written_on(log: Log, project: str, head: str, branch: str) -> list[Entry]:
    """Return the notes that were written while this branch stood at `head`."""
    git_state = {"head": head, "branch": branch} if head else {}
    newest = log.notes(
        "SELECT * FROM notes WHERE project = ? ORDER BY seq DESC LIMIT ?", project, _NOTES_SEARCHED
    )
    return [row for row in newest if row.state != "superseded" and row.content["git"] == git_state]
