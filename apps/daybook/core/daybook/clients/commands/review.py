"""`review`: walk through proposals, stale notes and candidates at a terminal."""

import difflib
import os
import shlex
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from daybook.clients.commands import printing
from daybook.clients.commands.command import (
    Command,
    Result,
    ask,
    client,
    flag,
    option,
    require_terminal,
)
from daybook.errors import DaybookError
from daybook.markdown import note_files, reading

_HEADINGS = {
    "proposal": "A proposed change",
    "stale": "You confirmed this, and it may be out of date",
    "candidate": "Nobody has reviewed this",
}
_QUESTION = "[c]onfirm, [e]dit, [r]etire, [s]kip or [q]uit? "
_ANSWERS = ("confirm", "edit", "retire", "skip", "quit")
_EDITABLE = ("kind", "key", "title", "body", "symptom", "fix", "outcome", "work", "paths", "cues")


def _review(options: Namespace) -> Result:
    if options.list or options.json:
        return ask("review", topic=options.topic)
    require_terminal("review notes")
    waiting = ask("review", topic=options.topic)["notes"]
    done: Counter[str] = Counter()
    for number, each in enumerate(waiting, 1):
        entries = ask("memory_read", ids=[each["id"]], depth=0)["entries"]
        if not entries or entries[0]["state"] == "superseded":
            continue  # An earlier answer, or an agent, has settled it.
        printing.say(f"\n{number} of {len(waiting)}. {_HEADINGS[each['reason']]}:")
        printing.say("\n".join(_shown(entries[0])))
        outcome = _settle(entries[0])
        if outcome is None:
            break
        done[outcome] += 1
    left = len(waiting) - sum(done.values()) + done.pop("skipped", 0)
    return {"done": done, "left": left}


def _shown(note: Result) -> Iterator[str]:
    yield from printing.entry(note)
    if note["state"] != "proposed":
        return
    for older in ask("memory_read", ids=note.get("supersedes", [])[-50:] or [note["id"]], depth=0)[
        "entries"
    ]:
        if older["state"] == "current":
            yield "Compared with the note that holds now, which stays if you retire this:"
            before, after = (
                note_files.dump(_editable(each)).splitlines() for each in (older, note)
            )
            changes = list(difflib.unified_diff(before, after, lineterm="", n=1))[2:]
            yield from (f"    {line}" for line in changes if not line.startswith("@@"))


def _settle(note: Result) -> str | None:
    """Return what became of the note, or None if the user has had enough."""
    while True:
        answer = _ask_user()
        try:
            if answer == "confirm":
                ask("confirm", ids=[note["id"]])
                return "confirmed"
            if answer == "retire":
                ask("retire", ids=[note["id"]])
                return "retired"
            if answer != "edit":
                return "skipped" if answer == "skip" else None
            if _edit(note):
                return "edited"
        except DaybookError as error:
            printing.complain(error)


def _ask_user() -> str:
    while True:
        try:
            typed = input(_QUESTION).strip().lower() or "skip"
        except EOFError:
            return "quit"
        if answer := next((each for each in _ANSWERS if each.startswith(typed)), None):
            return answer


def _edit(note: Result) -> bool:
    """Open a note in the editor, and confirm what the user saves. Return whether it changed."""
    text = note_files.dump(_editable(note))
    with tempfile.TemporaryDirectory(dir=client().places.transient) as folder:
        path = os.path.join(folder, "note.md")
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        while _open_editor(path):
            try:
                saved = reading.text_of(path)
                if saved == text:
                    break
                edited = note_files.parse(saved, "")
                edited.pop("from", None)
                edited.pop("applies_to", None)
                kept = {
                    "scope": note["source"]["scope"],
                    "cites": note.get("cites"),
                    "supersedes": [note["id"]],
                }
                edited["about"] = edited.get("about", []) + [
                    each for each in note.get("about", []) if each.startswith("n_")
                ]
                (receipt,) = ask("memory_note", notes=[edited | kept])["receipts"]
            except reading.Unreadable as problem:
                printing.say(f"The note {problem}.")
            except DaybookError as error:
                printing.complain(error)
            else:
                ask("confirm", ids=[receipt["id"]])
                if "shared" in note:
                    printing.say(f"To give your team this version: daybook share {receipt['id']}")
                return True
            # The text is still in the file, so nothing that was typed is lost.
            if input("Edit it again? [Y/n] ").strip().lower().startswith("n"):
                break
    printing.say("You changed nothing, so the note stays as it was.")
    return False


def _editable(note: Result) -> Result:
    own_topic = note["key"].rpartition("/")[0]
    topics = [
        each for each in note.get("about", []) if each != own_topic and not each.startswith("n_")
    ]
    return {name: note[name] for name in _EDITABLE if name in note} | {"about": topics}


def _open_editor(path: str) -> bool:
    is_windows = sys.platform == "win32"
    editor = (
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if is_windows else "vi")
    )
    try:
        words = [word.strip('"') for word in shlex.split(editor, posix=not is_windows)]
        return subprocess.call([*words, path], cwd=client().folder) == 0
    except (OSError, ValueError):
        raise DaybookError(
            "usage", f"The editor {editor} cannot be started.", "Set EDITOR."
        ) from None


def _render(result: Result) -> Iterator[str]:
    if "notes" in result:
        yield from (f"{each['reason']:10} {printing.headline(each)}" for each in result["notes"])
    elif result["done"]:
        yield f"\n{', '.join(f'{count} {what}' for what, count in result['done'].items())}."
    if result.get("left"):
        yield f"{result['left']:,} left for the next review."
    elif not result.get("notes"):
        yield "Nothing waits for a review."


REVIEW = Command(
    "review",
    "go through proposals, stale notes and candidates",
    _review,
    _render,
    (
        option("topic", nargs="?", default="", help="only the keys below it"),
        flag("--list", "only list them"),
    ),
)
COMMANDS = (REVIEW,)
