"""The commands that write and find notes."""

import json
import re
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator
from typing import Any

from daybook import limits
from daybook.clients import streams
from daybook.clients.commands import printing
from daybook.clients.commands.command import (
    Command,
    Result,
    ask,
    calling_agent,
    flag,
    option,
    require_terminal,
)
from daybook.errors import DaybookError
from daybook.kinds import NOTE_KINDS
from daybook.protocol import reference
from daybook.system import native

_TEXT_FIELDS = ("key", "title", "body", "symptom", "fix", "outcome", "work")
_LIST_FIELDS = {
    "cues": ("--cue", "a word that a later request may use; with --key alone, it is added"),
    "paths": ("--path", "a file that it is about"),
    "about": ("--about", "a topic"),
    "supersedes": ("--supersedes", "the key or id of a note that it replaces"),
    "cites": ("--cites", "the id of its evidence"),
}
_FIELD = re.compile(r"(notes|add_cues)\[0\](\.(?P<name>\w+)(\[\d+\])?)?")
_NOT_INHERITED = ("body", "symptom", "fix", "outcome", "paths")
_LOGGED_KINDS = (
    *NOTE_KINDS,
    "prompt",
    "command",
    "edit",
    "staged",
    "commit",
    "confirmation",
    "retirement",
    "cues",
    "waiver",
    "capture_incomplete",
)


def _note(options: Namespace) -> Result:
    if options.key and options.cues and not (options.title or options.body or options.file):
        return _write_from_options(add_cues=[{"key": options.key, "cues": options.cues}])
    if options.confirm:
        require_terminal("confirm a note")
    if options.file:
        result = ask("memory_note", notes=_notes_in_file(options.file))
    else:
        result = _write_one(options)
    is_typed = native.has_terminal() and not (options.file or calling_agent())
    if is_typed if options.confirm is None else options.confirm:
        confirmed = ask("confirm", ids=[each["id"] for each in result["receipts"]])["notes"]
        for receipt, note in zip(result["receipts"], confirmed, strict=True):
            receipt |= {"trust": note["trust"], "state": note["state"]}
            receipt["status"] = receipt["status"].replace("proposed", "created")
    return result


def _write_one(options: Namespace) -> Result:
    """Write the note that the options give. Its key and kind default to the replaced note's."""
    replaced = _replaced_note(options.supersedes or [])
    note = _note_in_options(options)
    note["key"] = options.key or replaced.get("key")
    note["kind"] = options.kind or replaced.get("kind", "fact")
    if not (note["key"] and options.title):
        needed = "--title" if note["key"] else "--key and --title"
        raise DaybookError("usage", f"A note needs {needed}.", "See `daybook note --help`.")
    result = _write_from_options(notes=[note])
    dropped = [name for name in _NOT_INHERITED if replaced.get(name) and note[name] is None]
    if dropped:
        result["receipts"][0]["dropped"] = dropped
    return result


def _replaced_note(ids: list[str]) -> Result:
    """Return the note that --supersedes names, or nothing unless it names exactly one."""
    if len(ids) != 1:
        return {}
    found = ask("memory_read", ids=ids, depth=0)["entries"]
    notes = [each for each in found if each["type"] == "note"]
    if not notes:
        message = "--supersedes names no note of this project."
        hint = "Find the note's key with `daybook search`."
        raise DaybookError("not_found", message, hint, field="notes[0].supersedes")
    return {} if notes[1:] else notes[0]


def _write_from_options(**arguments: object) -> Result:
    """Call memory_note. An error names the option that was typed, and not the tool's field."""
    try:
        return ask("memory_note", **arguments)
    except DaybookError as error:
        if field := _FIELD.match(error.message):
            name = field["name"] or "key"
            typed = _LIST_FIELDS[name][0] if name in _LIST_FIELDS else f"--{name}"
            error.message = typed + error.message[field.end() :]
        current: Any = error.details.get("current")
        if current:
            error.hint = (
                f"To replace this note, use --supersedes {current['id']}. "
                "To keep both notes, choose another --key."
            )
        raise


def _note_in_options(options: Namespace) -> dict[str, object]:
    fields = (*_TEXT_FIELDS, *_LIST_FIELDS, "kind", "scope")
    note = {name: getattr(options, name) for name in fields}
    if options.body == "-":
        note["body"] = _read_text("-")
    return note


def _notes_in_file(path: str) -> object:
    """Read a list of notes, a single note, or the arguments of memory_note."""
    try:
        content = json.loads(_read_text(path))
    except (ValueError, RecursionError) as error:
        raise DaybookError("invalid", f"{path} is not JSON: {error}.") from None
    if isinstance(content, dict):
        return content.get("notes", [content])
    return content


def _read_text(path: str) -> str:
    with open(streams.standard_input().fileno() if path == "-" else path, "rb") as file:
        content = file.read(limits.REQUEST_BYTES + 1)
    if len(content) > limits.REQUEST_BYTES:
        raise DaybookError("invalid", f"The input may have {limits.REQUEST_BYTES:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise DaybookError("invalid", "The input is not UTF-8 text.") from None


def _render_receipts(result: Result) -> Iterator[str]:
    for receipt in result["receipts"]:
        yield f"{receipt['status'].capitalize()} {printing.headline(receipt)}"
        if receipt["masked"]:
            yield f"    A secret or a home folder was masked. See: daybook read {receipt['id']}"
        if dropped := ", ".join(receipt.get("dropped", [])):
            yield f"    It lacks the old note's fields that you did not give again: {dropped}"
        if receipt["state"] == "proposed":
            yield f"    It replaces a confirmed note once you run: daybook confirm {receipt['id']}"
        yield from (f"    similar: {printing.headline(each)}" for each in receipt["similar"])


def _search(options: Namespace) -> Result:
    names = ("kinds", "history", "limit", "work", "since", "trust", "observations")
    filters = {name: getattr(options, name) for name in names}
    return ask("memory_search", query=" ".join(options.query), **filters)


def _render_hits(result: Result) -> Iterator[str]:
    for hit in result["hits"]:
        yield printing.headline(hit)
        if hit["snippet"]:
            yield f"    {hit['snippet']}"
        yield from (f"    stale: {reason}" for reason in hit.get("stale", []))
        yield from printing.waiting_change(hit)
        if "applies_to" in hit:
            yield f"    only for: {', '.join(hit['applies_to'])}"
        yield f"    ({hit['why']}; from {printing.origin(hit['source'])})"
    if not result["hits"]:
        yield "No note matches."


def _read(options: Namespace) -> Result:
    result = ask(
        "memory_read",
        ids=options.ids,
        depth=1 if options.depth is None and not calling_agent() else options.depth,
    )
    return result | {"problems": [f"This project has no {id_}." for id_ in result["missing"]]}


def _render_entries(result: Result) -> Iterator[str]:
    for each in result["entries"]:
        yield from printing.entry(each)
    for each in result["evidence"]:
        yield "Evidence: " + "\n".join(printing.entry(each))
    yield from result["problems"]


def _render_brief(result: Result) -> Iterator[str]:
    if result["notes"]:
        yield from reference.framed_notes(result["notes"]).splitlines()[1:-1]
    if result["left_out"]:
        yield f"{result['left_out']:,} more not shown: use `daybook search` or `daybook graph`."
    elif not result["notes"]:
        yield "Nothing to brief on here yet. Your agent writes notes, and so does `daybook note`."
        yield "To start from this project's documents, run `daybook import`."
    yield from result.get("last_conversation", [])


def _render_log(result: Result) -> Iterator[str]:
    for each in reversed(result["entries"]):
        line = f"{each['time']}  {each['id']:20}  {each['kind']:12}  {each['summary']}"
        if each["cites"]:
            line += f"  (cites {', '.join(each['cites'])})"
        yield line
    if not result["entries"]:
        yield "Nothing has been recorded in this project."


COMMANDS = (
    Command(
        "note",
        "write a note",
        _note,
        _render_receipts,
        (
            option("--kind", choices=NOTE_KINDS, help="default: the replaced note's, or fact"),
            option("--key", help="a stable name, such as build/zlib-link"),
            option("--title", help="the point, in one line"),
            option("--body", help="the text, or - for standard input"),
            option("--symptom", help="an error line, which brings the note back when it recurs"),
            option("--fix", help="what cured it"),
            option("--outcome", help="how it ended"),
            option("--work", help="a ticket or task id"),
            option("--scope", choices=("project", "user"), help="user: for every project"),
            *(
                option(name, dest=field, action="append", help=f"{meaning}; may be repeated")
                for field, (name, meaning) in _LIST_FIELDS.items()
            ),
            option(
                "--file", help="a JSON list of notes with memory_note's fields; - is standard input"
            ),
            option(
                "--confirm",
                action=BooleanOptionalAction,
                help="confirm it too; needs a terminal (default: if you type it at one)",
            ),
        ),
        text_hint='Write it as: daybook note --key KEY --title "TEXT"',
    ),
    Command(
        "search",
        "find notes by words, identifiers or an error line",
        _search,
        _render_hits,
        (
            option("query", nargs="*", help="without any, the newest notes"),
            option("--kind", dest="kinds", action="append", choices=NOTE_KINDS),
            flag("--history", "include superseded notes"),
            option("--limit", type=int),
            option("--work", help="only notes of this ticket or task id"),
            option("--since", help="only what is newer than an age such as 7d, or a date"),
            option("--trust", choices=("confirmed", "candidate")),
            flag("--observations", "include prompts, commands and edits"),
        ),
    ),
    Command(
        "read",
        "show whole entries, with their evidence, or what is below a topic",
        _read,
        _render_entries,
        (
            option("ids", nargs="+", metavar="ID", help="an id, a key or a topic"),
            option("--depth", type=int, help="steps of evidence to follow (default: 1)"),
        ),
        error_code="not_found",
    ),
    Command(
        "brief",
        "show what an agent is told at the start",
        lambda options: ask("memory_brief", task=" ".join(options.task), budget=options.budget),
        _render_brief,
        (option("task", nargs="*"), option("--budget", type=int, help="in characters")),
    ),
    Command(
        "log",
        "list the newest entries",
        lambda options: ask("log", limit=min(max(options.limit, 0), 10_000), kinds=options.kinds),
        _render_log,
        (
            option("--limit", type=int, default=30, help="at most 10,000"),
            option("--kind", dest="kinds", action="append", default=[], choices=_LOGGED_KINDS),
        ),
    ),
)
