"""Give an app an empty store. The old one is kept as a recovery copy, until `prune`."""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_confirm, add_dry_run, add_name, listed
from strongroom.installer.launch import advice
from strongroom.lifecycle.data.reset import Reset


def configure(parser: ArgumentParser) -> None:
    add_name(parser)
    add_confirm(parser, "RESET")
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Reset:
    return api.reset(
        options.name,
        confirm=options.confirm,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def render(result: Reset, home: str) -> str:
    name, kept = result["name"], result["recovery"]
    if result["dry_run"]:
        return "\n".join(
            [
                f"Would give {name} an empty store.",
                *listed("Would move to a recovery copy", result["replaced"]),
            ]
        )
    lines = [f"{name} has an empty store."]
    if kept:
        lines.append(f"To undo it: {advice.command(home, 'restore', name, '--backup', kept)}")
    return "\n".join(lines)
