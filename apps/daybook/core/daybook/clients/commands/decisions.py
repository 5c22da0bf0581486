"""The commands that only the user may run: confirm, retire, revert and forget."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from daybook.clients.commands import printing
from daybook.clients.commands.command import Command, Result, ask, flag, option, require_terminal
from daybook.errors import DaybookError

_SHOWN_WHOLE = 3
_SELECTORS = ("matching", "conversation", "before", "project")
_NOTES = option(
    "ids", nargs="+", metavar="KEY", help="a note's key or id, or a topic with a / after it"
)


def _confirm(options: Namespace) -> Result:
    require_terminal("confirm a note")
    return ask("confirm", ids=options.ids)


def _render_confirmed(result: Result) -> Iterator[str]:
    are_many = len(result["notes"]) > _SHOWN_WHOLE
    for note in result["notes"]:
        yield from [printing.headline(note)] if are_many else printing.entry(note)


def _retire(options: Namespace) -> Result:
    require_terminal("retire a note")
    return ask("retire", ids=options.ids)


def _render_retired(result: Result) -> Iterator[str]:
    for note in result["notes"]:
        yield f"Retired {note['key']}. To bring it back: daybook confirm {note['id']}"
        if "shared" in note:
            yield f"    To end it for your team too, delete {note['shared']}"


def _revert(options: Namespace) -> Result:
    require_terminal("revert a note")
    return ask("revert", key=options.key)


def _render_reverted(result: Result) -> Iterator[str]:
    yield from (f"Current again: {printing.headline(each)}" for each in result["receipts"])
    yield "Nothing was erased."


def _forget(options: Namespace) -> Result:
    given = {name: getattr(options, name) for name in _SELECTORS}
    selection = {name: value for name, value in given.items() if value not in (None, False)}
    if any(isinstance(value, str) and not value.strip() for value in selection.values()):
        raise DaybookError("usage", "An option is blank, and would fit everything.")
    if options.ids and selection:
        raise DaybookError("usage", "Give ids, or options that choose them, but not both.")
    if not options.dry_run:
        require_terminal("forget")
    arguments = {"ids": options.ids, "with_evidence": options.with_evidence, **selection}
    if options.ids or options.yes or options.dry_run:
        return ask("forget", dry_run=options.dry_run, **arguments)
    listed = ask("forget", dry_run=True, **arguments)
    if not listed["forgotten"]:
        return listed
    printing.remark("\n".join(_listing(listed)))
    printing.remark("Erase them for good? [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        return listed | {"declined": True}
    return ask("forget", up_to=listed["up_to"], **arguments)


def _listing(result: Result) -> Iterator[str]:
    yield from (
        f"{each['id']:20}  {each['kind']:12}  {each['summary']}" for each in result["listed"]
    )
    if more := len(result["forgotten"]) - len(result["listed"]):
        yield f"and {more:,} more"


def _render_forgotten(result: Result) -> Iterator[str]:
    forgotten, copies = result["forgotten"], result["copies"]
    if not forgotten or result.get("declined"):
        yield "Nothing was erased." if forgotten else "Nothing fits, so nothing was erased."
        return
    if result["dry_run"]:
        yield from _listing(result)
        yield "This was a dry run, and nothing was erased."
        return
    yield (
        f"Forgot {len(forgotten):,} entries."
        if forgotten[10:]
        else f"Forgot {', '.join(forgotten)}."
    )
    if result["evidence_kept"]:
        ids = " ".join(result["evidence_kept"])
        yield f"What it came from is in no brief, but stays until: daybook forget {ids}"
    yield "Daybook cannot erase the copies outside its store. The text may still be in:"
    yield from printing.files_with_copies(copies)
    for path in copies["recovery_copies"]:
        yield f"    {path}, until you run `strongroom prune daybook`"
    yield "    your backups, exports and pages, and the hosts' own history"


COMMANDS = (
    Command(
        "confirm",
        "confirm notes, so that they count as yours",
        _confirm,
        _render_confirmed,
        (_NOTES,),
    ),
    Command("retire", "end notes without erasing them", _retire, _render_retired, (_NOTES,)),
    Command(
        "revert",
        "make a note's previous revision current again",
        _revert,
        _render_reverted,
        (option("key", metavar="KEY", help="a note's key or id"),),
    ),
    Command(
        "forget",
        "erase notes and observations for good",
        _forget,
        _render_forgotten,
        (
            option(
                "ids",
                nargs="*",
                metavar="ID",
                help="a key, for all of a note's revisions; or the id of one, or of an observation",
            ),
            flag(
                "--with-evidence", "also erase the prompts that they came from, and what they cite"
            ),
            option("--matching", metavar="TEXT", help="all that holds this text, in any case"),
            option("--conversation", metavar="ID", help="all of a conversation; see `log --json`"),
            option(
                "--before", metavar="DATE", help="all that is older than a date, or an age as 30d"
            ),
            flag("--project", "all of this project, but not your notes for every project"),
            flag("--yes", "do not ask first"),
            flag("--dry-run", "only list them"),
        ),
    ),
)
