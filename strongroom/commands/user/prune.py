"""Delete the recovery copies that restore, reset and format changes left. This is for good."""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_confirm, add_dry_run, add_name, listed
from strongroom.lifecycle.data.prune import Pruned


def configure(parser: ArgumentParser) -> None:
    add_name(parser)
    add_confirm(parser, "DELETE")
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Pruned:
    return api.prune(
        options.name,
        confirm=options.confirm,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def render(result: Pruned, _home: str) -> str:
    lines = listed("Would delete" if result["dry_run"] else "Deleted", result["removed"])
    return "\n".join(lines) or f"{result['name']} has no recovery copies."
