"""The commands for obligations and the Git gate."""

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator

from daybook.clients.commands.command import Command, Result, ask, client, flag, option
from daybook.repository import git, hooked
from daybook.repository.git_setup import Repository


def _checkpoint(options: Namespace) -> Result:
    waivers = [{"id": id_, "reason": options.reason} for id_ in options.waive]
    result = ask(
        "memory_checkpoint", waive=waivers, prepare_commit=options.prepare_commit, tree=options.tree
    )
    # One answer lists only so many obligations, so waiving them all may take several requests.
    while options.waive_all and result["obligations"]:
        waivers = [{"id": each["id"], "reason": options.reason} for each in result["obligations"]]
        later = ask("memory_checkpoint", waive=waivers)
        result["waived"] += later["waived"]
        result["obligations"] = later["obligations"]
        result["open"] = later["open"]
    return result


def _render_checkpoint(result: Result) -> Iterator[str]:
    yield from (f"{each['id']}: {each['status']}" for each in result["waived"])
    if prepared := result["prepared"]:
        yield f"Bound {', '.join(prepared['notes'])} to tree {prepared['tree']}. Commit it now."
        return
    for each in result["obligations"]:
        yield f"{each['id']}  {each['kind']:12}  {each['summary']}"
    yield f"Open obligations: {result['open']:,}"


def _install(options: Namespace) -> Result:
    result = Repository(client().folder).install(options.enforce_checkpoints)
    hooked.remember(client().places, git.checkout_of(client().folder))
    states = result["hooks"].items()
    return result | {
        "problems": [f"{name} is {state}." for name, state in states if state != "current"]
    }


def _render_hooks(result: Result) -> Iterator[str]:
    yield f"Git hooks in {result['folder']}: {result['state']}"
    yield from (f"    {name:17} {state}" for name, state in result["hooks"].items())
    if result["hooks"]["bridge"] == "missing":
        yield "Daybook does nothing at a commit here. `daybook hooks-install` sets that up."
        return
    if not result["enforce_checkpoints"]:
        yield "Commits are linked, and not gated."
    elif result["hooks"]["pre-commit"] == result["hooks"]["pre-merge-commit"] == "current":
        yield "Every commit needs a note."
    else:
        yield "The gate is on, but commits may pass it until the hooks above are current."
    if "modified" in result["hooks"].values():
        yield "A modified hook is left as it is. Delete it, then run `daybook hooks-install`."
    for name, line in result["lines"].items():
        yield f"{name} is yours. If `hooks-install` left it, add this before any exit or exec:"
        yield f"    {line}"
    if result["lines"]:
        yield from _set_aside(result)


def _set_aside(result: Result) -> list[str]:
    return [f"An earlier hook of yours is kept as {path}" for path in result["set_aside"]]


COMMANDS = (
    Command(
        "checkpoint",
        "list or waive obligations, or bind notes to what is staged",
        _checkpoint,
        _render_checkpoint,
        (
            option("--waive", metavar="ID", nargs="+", default=[], help="needs --reason"),
            flag("--waive-all", "every open one of this project; needs --reason"),
            option("--reason"),
            option("--prepare-commit", metavar="NOTE_ID", nargs="+"),
            option("--tree", help="for a partial commit: the tree that the gate named"),
        ),
    ),
    Command(
        "hooks-install",
        "link this repository's commits to their notes",
        _install,
        _render_hooks,
        (
            option(
                "--enforce-checkpoints",
                action=BooleanOptionalAction,
                help="also stop a commit to which no note is bound (default: as before)",
            ),
        ),
        error_code="problems_found",
    ),
    Command(
        "hooks-status",
        "show the state of the Git hooks",
        lambda _options: dict(Repository(client().folder).status()),
        _render_hooks,
    ),
    Command(
        "hooks-remove",
        "remove the Git hooks, and put back your own",
        lambda _options: dict(Repository(client().folder).remove()),
        lambda result: ["Daybook does nothing at a commit here any more.", *_set_aside(result)],
    ),
)
