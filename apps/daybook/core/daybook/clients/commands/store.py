"""The commands that have the broker check the store, and thin it out."""

from argparse import Namespace
from collections.abc import Iterator

from daybook import limits
from daybook.clients.commands.command import Command, Result, ask, flag, option, require_terminal

_HOW_TO_FIX = (
    "Next: restore a backup with `strongroom restore daybook --backup FILE`, or take the store as "
    "it is with `daybook verify --accept`."
)


def _verify(options: Namespace) -> Result:
    if options.accept:
        require_terminal("accept a changed store")
    return ask("verify", accept=options.accept)


def _render_verify(result: Result) -> list[str]:
    if result["problems"]:
        return [*result["problems"], _HOW_TO_FIX]
    accepted = [f"Accepted: {each}" for each in result["accepted"]]
    return [*accepted, f"All {result['entries']:,} entries are as they were sealed."]


def _render_compact(result: Result) -> Iterator[str]:
    if "reasons" in result:
        verdict = "is kept:" if result["is_kept"] else "would be removed."
        yield f"{result['id']} {verdict}"
        yield from (f"    {each}" for each in result["reasons"])
        return
    verb = "Would remove" if result["dry_run"] else "Removed"
    counts = ", ".join(f"{count:,} of kind {kind}" for kind, count in result["removed"].items())
    yield f"{verb} {counts or 'nothing'}."
    yield f"{result['kept']:,} entries stay. The store has {result['bytes'] / limits.MIB:.1f} MiB."


COMMANDS = (
    Command(
        "verify",
        "check every entry against the keyed chain",
        _verify,
        _render_verify,
        (flag("--accept", "seal the store anew as it is now; needs a terminal"),),
        error_code="store_damaged",
    ),
    Command(
        "compact",
        "remove the observations that nothing needs, in every project",
        lambda options: ask("compact", dry_run=options.dry_run, why=options.why),
        _render_compact,
        (
            flag("--dry-run", "only count them"),
            option("--why", metavar="ID", help="only say why this is kept"),
        ),
    ),
)
