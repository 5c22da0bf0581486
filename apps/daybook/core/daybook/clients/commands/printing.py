"""Text for a terminal, where a note's control codes must stay text."""

import re
import sys
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from daybook.clients import streams
from daybook.errors import DaybookError
from daybook.protocol.reference import View

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
TEXTS = (
    "body",
    "symptom",
    "fix",
    "outcome",
    "work",
    "text",
    "command",
    "output",
    "reason",
    "subject",
)
LINKS = ("about", "supersedes", "superseded_by", "proposal", "cites", "cited_by")
LISTS = ("paths", "applies_to", "cues", *LINKS)


def escape_controls(text: str) -> str:
    """Write control codes as escapes, so that a terminal shows them and does not obey them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str) -> None:
    output = streams.standard_output()
    output.write(f"{escape_controls(text)}\n".encode(sys.stdout.encoding, "backslashreplace"))
    output.flush()


def complain(error: DaybookError) -> None:
    remark(_failure(error))


def remark(text: str, end: str = "\n") -> None:
    """Tell the user something beside the command's own output."""
    if sys.stderr:
        print(escape_controls(text), end=end, file=sys.stderr, flush=True)


def _failure(error: DaybookError) -> str:
    lines = [f"daybook: {error.message}"]
    current: Any = error.details.get("current")
    if current:  # A conflict shows the note that is in the way.
        lines += entry(current)
    if error.hint:
        lines.append(f"Next: {error.hint}")
    return "\n".join(lines)


def headline(view: View) -> str:
    state = "retired" if view.get("retired") else view.get("state")
    if view.get("absent"):
        state = "not in this worktree"
    elif view.get("never_accepted"):
        state = "turned down" if view.get("retired") else "never accepted"
    marks = [view["kind"], view.get("trust"), state]
    marks += [name for name in ("closed", "stale") if name in view]
    marks += [f"only on {view['only_on_branch']}"] if "only_on_branch" in view else []
    shown = ", ".join(mark for mark in marks if mark not in (None, "current"))
    line = f"[{shown}]  {view['id']}"
    if "title" in view:
        title = " ".join(view["title"].split())
        return f"{view['key']}: {title}  {line}" if view["key"] else f"{title}  {line}"
    return f"{view['key']}/  {line}" if "key" in view else line


def settings(values: View) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, bool):
            yield f"{name} {'on' if value else 'off'}"
        else:
            yield f"{name} {value or 'none'}"


def origin(source: View) -> str:
    text = f"{source.get('author', 'the user')}, {source['time']}"
    if "file" in source:
        text += f", of {source['file']}" + (f":{source['line']}" if "line" in source else "")
    if git := source.get("git"):
        text += f" on {git['branch']} at {git['head'][:8]}"
    if source["scope"] == "user":
        text += ", for every project"
    return text


def waiting_change(view: View) -> Iterator[str]:
    if change := view.get("waiting_change"):
        said = " | ".join(
            " ".join(change[name].split()) for name in ("title", *TEXTS) if name in change
        )
        yield f"    a change waits: {said}"
        yield f"    This note is current until you run: daybook confirm {change['id']}"


def entry(view: View) -> Iterator[str]:
    yield headline(view)
    yield from waiting_change(view)
    if "withheld" in view:
        yield f"    {view['withheld']}"
    for name in filter(view.get, TEXTS):
        yield indent(view[name] if name == "body" else f"{name}: {view[name]}", "    ")
    for name in filter(view.get, LISTS):
        yield f"    {name.replace('_', ' ')}: {', '.join(view[name])}"
    for each in view.get("changed_files", []):
        yield f"    {each['change']} since: {each['path']}"
    named = tuple(f"{each['path']} " for each in view.get("changed_files", []))
    yield from (
        f"    stale: {reason}" for reason in view.get("stale", []) if not reason.startswith(named)
    )
    for revision in view.get("revisions", []):
        if revision["id"] != view["id"] and "only_on_branch" in revision:
            yield f"    on the branch {revision['only_on_branch']}: {revision['id']}"
    if "shared" in view:
        yield f"    shared in: {view['shared']}"
    if "topics" in view:
        yield from (f"    {topic}/" for topic in view["topics"])
        for note in view["notes"]:
            yield f"    {headline(note)}"
            yield from (f"    {line}" for line in waiting_change(note))
        if view["left_out"]:
            yield f"    and {view['left_out']:,} more"
    elif "source" in view:
        yield f"    from: {origin(view['source'])}"


def files_with_copies(copies: View) -> Iterator[str]:
    """List the project's files that still hold what was erased or masked."""
    yield from (f"    {path}, and its history in Git" for path in copies["shared_files"])
    yield from (f"    {path}, which it was imported from" for path in copies["imported_files"])


def passed_over(result: View) -> Iterator[str]:
    return (f"Passed over: {each['file']} {each['problem']}." for each in result["passed_over"])
