"""A project's memory as a tree, a web page, Markdown or JSON."""

import json
import os
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator

from daybook.clients import streams
from daybook.clients.commands import outgoing, printing
from daybook.clients.commands.command import Command, Result, client, flag, option
from daybook.clients.commands.page import content, document, replacing
from daybook.errors import DaybookError
from daybook.protocol import reference

_ROOT = ""  # the topic above all others


def _project_name() -> str:
    names = [each["name"] for each in outgoing.entries("project") if each["id"] != "user"]
    return str(names[0]) if names else os.path.basename(client().folder)


def _write(path: str | None, pieces: Iterable[str]) -> Result | None:
    """Write a new file, or with no path, standard output."""
    encoded = (piece.encode() for piece in pieces)
    if path is None:
        streams.standard_output().writelines(encoded)
        return None
    path = os.path.join(client().folder, path)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise DaybookError("usage", f"{path} exists.", "Name a new file.") from None
    try:
        with open(descriptor, "wb") as file:
            file.writelines(encoded)
    except BaseException:
        os.remove(path)
        raise
    return {"file": path}


def _export(options: Namespace) -> Result | None:
    left_out: list[Result] = []
    if options.private:
        entries = outgoing.entries("note", "observation")
    else:
        entries = _without_private(left_out, options.observations)
    default_format = "json" if options.json else "markdown"
    as_text = _as_json if (options.format or default_format) == "json" else _as_markdown
    written = _write(options.out, as_text(entries))
    counts = outgoing.count_private(left_out)
    if counts:
        printing.remark(f"Left out: {outgoing.as_phrases(counts)}. --private includes everything.")
    return written and written | {"left_out": counts}


def _without_private(left_out: list[Result], with_observations: bool) -> Iterator[Result]:
    """Add each entry that is not yielded to `left_out`. Observations that are asked for go out."""
    notes = list(outgoing.entries("note"))
    left_out += [each for each in notes if "private" in each]
    gone = {each["id"] for each in left_out}
    everything = outgoing.entries("note", "observation") if with_observations else notes
    yield from (outgoing.without_traces(each, gone) for each in everything if "private" not in each)
    if not with_observations:
        left_out += outgoing.entries("observation", cited_only=True)


def _as_json(entries: Iterator[Result]) -> Iterator[str]:
    yield f'{{"ok": true, "format": 1, "project": {json.dumps(_project_name())}, "entries": ['
    separator = "\n"
    for entry in entries:
        yield separator + reference.line(entry).rstrip()
        separator = ",\n"
    yield "\n]}\n"


def _as_markdown(entries: Iterator[Result]) -> Iterator[str]:
    yield f"# Daybook: {_escape_markdown(_project_name())}\n"
    for entry in entries:
        yield f"\n## {_escape_markdown(entry.get('title') or entry['kind'])}\n\n"
        facts = {name: entry.get(name) for name in ("id", "kind", "key", "trust", "state")}
        facts |= {name: "yes" for name in ("private", "absent", "never_accepted") if name in entry}
        facts |= {name: ", ".join(entry.get(name, [])) for name in printing.LISTS}
        facts["from"] = printing.origin(entry["source"])
        yield from (f"- {name}: {_code_span(value)}\n" for name, value in facts.items() if value)
        for name in filter(entry.get, printing.TEXTS):
            if name != "body":
                yield f"\n{name.capitalize()}:\n"
            fence = _backticks_around(entry[name], fewest=3)
            yield f"\n{fence}text\n{printing.escape_controls(entry[name])}\n{fence}\n"


def _one_line(text: str) -> str:
    return printing.escape_controls(" ".join(text.split()))


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#|~]", r"\\\g<0>", _one_line(text))


def _code_span(text: str) -> str:
    if "`" not in text:
        return f"`{_one_line(text)}`"
    backticks = _backticks_around(text, fewest=1)
    return f"{backticks} {_one_line(text)} {backticks}"


def _backticks_around(text: str, fewest: int) -> str:
    """Return a run of backticks that is longer than any in the text."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(fewest, longest + 1)


def _graph(options: Namespace) -> Result | None:
    if options.public and (options.private or not options.html):
        raise DaybookError("usage", "--public goes with --html FILE, and not with --private.")
    notes = list(outgoing.entries("note"))
    if options.html:
        cited = list(outgoing.entries("observation", cited_only=True))
        chosen = content.choose(notes, cited, private=options.private, history=options.history)
        return _write_page(options.html, chosen)
    shown = [note for note in notes if options.history or note["state"] != "superseded"]
    return {"project": _project_name(), "notes": shown}


def _write_page(name: str, chosen: content.Content) -> Result:
    path = os.path.join(client().folder, name)
    text = document.render(_project_name(), chosen)
    if replacing.is_our_page(path):
        replacing.replace(path, text)
    else:
        _write(path, [text])
    private = {name: chosen.private[name] for name in outgoing.PRIVATE}
    return {"file": path, "private": private, "left_out": +chosen.left_out}


def _render_graph(result: Result) -> Iterator[str]:
    if "file" in result:
        yield f"Wrote {result['file']}"
        yield content.notice(result["private"], result["left_out"])
        if result["left_out"]:
            yield "--history adds the revisions, and --private everything."
        return
    yield result["project"]
    children = _children_by_parent(result["notes"])
    # This uses a stack, since notes may nest deeper than Python can recurse.
    unprinted = [(_ROOT, "", "")]
    while unprinted:
        node, line, margin = unprinted.pop()
        if node != _ROOT:
            yield line
        last_first = sorted(children.pop(node, {}).items(), key=lambda item: item[1], reverse=True)
        for at, (child, label) in enumerate(last_first):
            if at == 0:
                unprinted.append((child, f"{margin}└─ {label}", f"{margin}   "))
            else:
                unprinted.append((child, f"{margin}├─ {label}", f"{margin}│  "))


def _children_by_parent(notes: list[Result]) -> dict[str, dict[str, str]]:
    """Map each note and topic to its children, and each child to its label."""
    children: dict[str, dict[str, str]] = {}
    shown = {note["id"] for note in notes}
    for note in notes:
        about = note.get("about", [])
        parents = [each for each in about if each in shown or not each.startswith("n_")]
        for parent in parents or [_ROOT]:
            children.setdefault(parent, {})[note["id"]] = printing.headline(note)
            while parent != _ROOT and parent not in shown:  # Hang a topic below its own parents.
                above, _, name = parent.rpartition("/")
                children.setdefault(above, {})[parent] = f"{name}/"
                parent = above
    return children


GRAPH = Command(
    "graph",
    "print the notes as a tree, or write a page to browse them",
    _graph,
    _render_graph,
    (
        option("--html", metavar="FILE", help="write one self-contained page"),
        flag("--history", "include retired notes and earlier revisions"),
        flag("--private", "put everything into the page, so that it is for you alone"),
        flag("--public", "leave all that is private out of the page (the default)"),
    ),
)
EXPORT = Command(
    "export",
    "write out this project's notes, with every revision",
    _export,
    lambda result: [f"Wrote {result['file']}"],
    (
        option("--format", choices=("markdown", "json"), help="default: markdown"),
        option("--out", metavar="FILE", help="a new file (default: standard output)"),
        flag("--observations", "include prompts, commands with their output, and edits"),
        flag("--private", "include those, user-scope notes, and the notes of private files"),
    ),
)
COMMANDS = (GRAPH, EXPORT)
