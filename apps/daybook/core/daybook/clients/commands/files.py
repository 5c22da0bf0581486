"""The commands between notes and a repository's files: import, share and sync."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from daybook.clients.commands import documents, printing
from daybook.clients.commands.command import Command, Result, ask, client, flag, option
from daybook.errors import DaybookError
from daybook.markdown.note_files import FOLDER

_DRY_RUN = flag("--dry-run", "say what would change, and change nothing")


def _import(options: Namespace) -> Result:
    folder = client().folder
    paths = documents.named(options.paths, folder) if options.paths else documents.usual(folder)
    return ask("import", paths=paths, dry_run=options.dry_run)


def _render_import(result: Result) -> Iterator[str]:
    by_file: dict[str, list[Result]] = {}
    for note in result["notes"]:
        by_file.setdefault(note["file"], []).append(note)
    for file, notes in by_file.items():
        counts = Counter(note["status"] for note in notes)
        yield f"{file}: {', '.join(f'{count:,} {status}' for status, count in counts.items())}"
        for note in notes:
            is_routine = note["status"] == "added" and not result["dry_run"]
            if note["status"] != "unchanged" and not is_routine:
                title = " ".join(note["title"].split())
                yield f"    {note['status']} {note['kind']} {note['key']}: {title}"
    yield from printing.passed_over(result)
    if not by_file:
        yield "Nothing was found to import. Name files or folders, as in `daybook import docs`."
    elif result["dry_run"]:
        yield "This was a dry run, and nothing was stored."
    elif any(note["status"] not in ("unchanged", "retired") for note in result["notes"]):
        yield "They are searchable now, as candidates. To go through them, run `daybook review`."


def _share(options: Namespace) -> Result:
    if not (options.ids or options.confirmed):
        raise DaybookError("usage", "Name the notes to share.", "Give their keys, or --confirmed.")
    result = ask("share", ids=options.ids, confirmed=options.confirmed, dry_run=options.dry_run)
    problems = [f"{each['file']} {each['problem']}." for each in result["passed_over"]]
    return result | {"problems": problems}


def _render_share(result: Result) -> Iterator[str]:
    written = [each for each in result["shared"] if each["status"] != "unchanged"]
    yield from (
        f"{'Would write' if result['dry_run'] else 'Wrote'} {each['file']}" for each in written
    )
    yield from printing.passed_over(result)
    for note in result["private"]:
        yield f"Left out, as it is from a private file. To share it: daybook share {note['id']}"
    if written and not result["dry_run"]:
        yield f"Read them, then commit {FOLDER}. Your team gets them as candidates."
    elif not (written or result["passed_over"] or result["private"]):
        yield (
            "Their files are up to date."
            if result["shared"]
            else "No note is confirmed yet. See `daybook review`."
        )


def _render_sync(result: Result) -> Iterator[str]:
    changes = [
        f"{result[name]:,} {name}" for name in ("added", "changed", "removed") if result[name]
    ]
    yield f"Shared notes here: {result['notes']:,}" + (
        f" ({', '.join(changes)})." if changes else "."
    )
    for note in result["proposals"]:
        yield f"A change to {note['key']} waits for you in `daybook review`."
    for note in result["newer_here"]:
        yield f"Yours is newer than its file. To write it there: daybook share {note['id']}"
    yield from printing.passed_over(result)


COMMANDS = (
    Command(
        "import",
        "make notes of Markdown files, or of an export",
        _import,
        _render_import,
        (
            option(
                "paths",
                nargs="*",
                metavar="PATH",
                help="default: the project's instructions, memories and decision records",
            ),
            _DRY_RUN,
        ),
    ),
    Command(
        "share",
        f"write notes into {FOLDER}, to commit for your team",
        _share,
        _render_share,
        (
            option(
                "ids",
                nargs="*",
                metavar="KEY",
                help="a note's key or id, or a topic with a / after it",
            ),
            flag("--confirmed", "every note of this project that you have confirmed"),
            _DRY_RUN,
        ),
        error_code="conflict",
    ),
    Command(
        "sync",
        f"read {FOLDER}, and name the files that cannot be read",
        lambda _options: ask("sync"),
        _render_sync,
    ),
)
