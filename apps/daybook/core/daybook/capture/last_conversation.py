"""Where the last conversation stopped, summed up from its observations with no model."""

import json
import os
import re
from itertools import filterfalse, islice
from typing import Any

from daybook import journal
from daybook.checkpoints import commands
from daybook.recall import views
from daybook.recall.views import View
from daybook.repository import git
from daybook.request import Request
from daybook.store.entries import Content, Entry
from daybook.store.indexes import signatures
from daybook.store.log import Log
from daybook.store.rewriting import forgotten
from daybook.store.rewriting.masking import Masking

_SESSIONS_LOOKED_AT = 5
_PROMPTS_LOOKED_AT = 500
_OBSERVATIONS_READ = 400
_QUIET_SECONDS = 3600  # after which a conversation that was never closed counts as over
_SHOWN = 3
_FILES_SHOWN = 6
_PROMPT_LENGTH, _COMMAND_LENGTH = 160, 80
_COMMIT_LINE = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_MESSAGE = re.compile(r"""\s-\w*m\s*(?:"\$\(cat <<\S+\s+|["'])?([^"'\n]+)""")
_LABELS = {
    "asked": "Asked",
    "changed": "Changed",
    "failing": "Still failed",
    "erring": "Printed an error when last run",
    "committed": "Committed",
}
Summary = dict[str, Any]


def summaries(log: Log, request: Request) -> list[Summary]:
    """Sum up the last conversation. If it only talked or still runs, an earlier one follows."""
    found: list[Summary] = []
    has_met_an_end = False
    for session in _latest_sessions(log, request):
        summary = _summary_of(log, request, session)
        has_worked = bool(summary.keys() & {"changed", "failing", "erring", "committed"})
        summary["is_last"] = not (summary["is_running"] or has_met_an_end)
        has_met_an_end |= not summary["is_running"]
        is_first = all(each["is_running"] != summary["is_running"] for each in found)
        if summary.keys() & _LABELS and (is_first or (has_worked and not summary["is_running"])):
            found.append(summary)
        if has_worked and not summary["is_running"]:
            break
    return sorted(found, key=lambda each: each["is_running"])


def as_lines(found: list[Summary], characters: int) -> list[str]:
    lines = []
    for summary in found:
        which = "The last conversation" if summary["is_last"] else "An earlier conversation"
        if summary["is_running"]:
            which = "Another conversation, which may still be running"
        lines.append(f"{which} ({summary['host']}, {summary['ended'][:16].replace('T', ' ')} UTC)")
        lines += [
            f"- {label}: {'; '.join(summary[name])}"
            for name, label in _LABELS.items()
            if name in summary
        ]
    # The longest lines give way first, so that each part keeps some room.
    longest = characters
    while longest > 0 and sum(min(len(line), longest) + 1 for line in lines) > characters:
        longest -= 10
    return (
        [views.clipped(line, longest) for line in lines] if longest >= _COMMAND_LENGTH // 2 else []
    )


def _latest_sessions(log: Log, request: Request) -> list[str]:
    """List the latest conversations, starting with those in this worktree."""
    prompts = log.rows(
        "SELECT session FROM entries INDEXED BY entries_by_kind WHERE project = ?"
        " AND kind = 'prompt' AND session IS NOT ? ORDER BY seq DESC LIMIT ?",
        request.project,
        request.author.session,
        _PROMPTS_LOOKED_AT,
    )
    sessions = list(dict.fromkeys(row["session"] for row in prompts))[: 4 * _SESSIONS_LOOKED_AT]
    root = request.workspace.checkout.root

    def is_elsewhere(session: str) -> bool:
        row = log.row("SELECT folder FROM conversations WHERE session = ? AND agent = ''", session)
        folder = os.path.expanduser(row["folder"] or "") if row else ""
        return os.path.isdir(folder) and git.checkout_of(folder).root != root

    here = list(islice(filterfalse(is_elsewhere, sessions), _SESSIONS_LOOKED_AT))
    return here or sessions[:_SESSIONS_LOOKED_AT]


def _summary_of(log: Log, request: Request, session: str) -> Summary:
    """Summarise a conversation. Another host's prompts, commands and output are left out."""
    project = str(request.project)
    own = (
        "FROM entries INDEXED BY observations_by_session"
        " WHERE type = 'observation' AND session = ? AND project = ?"
    )
    rows = log.entries(
        f"SELECT * {own} ORDER BY seq DESC LIMIT ?", session, project, _OBSERVATIONS_READ
    )[::-1]
    by_the_user = "kind = 'prompt' AND json_extract(content, '$.agent') IS NULL"
    first = log.entries(f"SELECT * {own} AND {by_the_user} ORDER BY seq LIMIT 1", session, project)
    host = json.loads(rows[-1].text).get("author")
    is_quoted = request.author.may_be_told(host)
    masking = Masking(log, request.redactor)
    prompts: list[Entry] = []
    changed: dict[str, None] = {}
    failed: dict[str, Entry] = {}
    committed: list[str] = []
    for row in [*first, *rows]:
        content = row.content
        if row.kind == "prompt" and "agent" not in content:
            prompts.append(row)
        elif row.kind == "edit":
            changed |= dict.fromkeys(content["paths"])
        elif row.kind == "command":
            _follow_command(row, content, failed, committed)

    def quoted(chosen: list[Entry]) -> list[View]:
        told = [each for each in chosen if is_quoted and not forgotten.is_silenced(log, each)]
        return [masking.again(each, each.content) for each in told]

    paths = list(changed)
    more = [f"{len(paths) - _FILES_SHOWN} more"] if paths[_FILES_SHOWN:] else []
    asked = [_one_line(each["text"], _PROMPT_LENGTH) for each in quoted(prompts[:1] + prompts[-1:])]
    errors = quoted(list(failed.values())[-_SHOWN:])
    parts = {
        "asked": list(dict.fromkeys(asked)),
        "changed": paths[-_FILES_SHOWN:] + more,
        "failing": [_with_error(each) for each in errors if each.get("failed")],
        "erring": [_with_error(each) for each in errors if not each.get("failed")],
        "committed": (committed or _commits_between(log, project, rows[0], rows[-1]))[-_SHOWN:],
    }
    is_open = "SELECT 1 FROM conversations WHERE session = ? AND agent = '' AND closed IS NULL"
    is_recent = rows[-1].time > journal.now(seconds_ago=_QUIET_SECONDS)
    return {
        "host": host,
        "ended": rows[-1].time,
        "is_running": is_recent and log.row(is_open, session) is not None,
        **{name: each for name, each in parts.items() if each},
    }


def _follow_command(
    row: Entry, content: Content, failed: dict[str, Entry], committed: list[str]
) -> None:
    """Update the lists of failed commands and commits with one command.

    A failure stands until its program runs again, with any flags, or the work is committed. Codex
    gives no status, so there it is only known that an error was printed.
    """
    command, output = content["command"], content["output"]
    has_failed = content.get("failed") or (False if content.get("author") == "claude" else None)
    program = commands.program_of(command)
    failed.pop(program, None)
    if commands.has_committed(command, output, has_failed):
        failed.clear()
        said, message = _COMMIT_LINE.search(output), _MESSAGE.search(command)
        text = f"{said[1][:7]} {said[2]}" if said else (message[1] if message else "a commit")
        committed.append(_one_line(text, _COMMAND_LENGTH))
    elif commands.kind_of_command(command, output, has_failed) == "failure":
        failed[program] = row


def _with_error(content: Content) -> str:
    errors = signatures.error_lines(content["output"])
    reason = f" -> {_one_line(errors[-1], _COMMAND_LENGTH)}" if errors else ""
    return _one_line(content["command"], _COMMAND_LENGTH) + reason


def _commits_between(log: Log, project: str, first: Entry, last: Entry) -> list[str]:
    """List the commits between two entries. Git's hook records them without a conversation."""
    query = (
        "SELECT content FROM entries WHERE project = ? AND kind = 'commit' AND seq BETWEEN ? AND ?"
    )
    subjects = (
        json.loads(row[0])["subject"].partition(" ")
        for row in log.rows(query, project, first.seq, last.seq)
    )
    return [_one_line(f"{sha[:7]} {subject}", _COMMAND_LENGTH) for sha, _, subject in subjects]


def _one_line(text: str, length: int) -> str:
    return views.clipped(" ".join(text.split()), length)
