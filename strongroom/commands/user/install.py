"""Check a release against its lock, copy it to an owner-only place, and make it active.

Installing again changes nothing, unless the runtime is damaged: then it repairs it.

examples:
  strongroom install https://example.com/demo/    a folder of locks on the web
  strongroom install dist/locks/linux-x86_64.toml
  strongroom install strongroom.toml              build, pack and install a recipe
  strongroom install dist/ --prefix /usr/local    a plain copy, for every user
  strongroom install github:BurntSushi/ripgrep    any release on a forge, pinned as it is
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import (
    add_dry_run,
    add_key,
    add_no_snapshot,
    add_picking,
    add_prefix,
    by_name,
    describe_pin,
    pair,
)
from strongroom.commands.host_wording import host_failure, next_steps
from strongroom.commands.notes_wording import describe_notes
from strongroom.commands.process_wording import describe_outdated, describe_stopped
from strongroom.hosts.known.registry import HOSTS
from strongroom.installer.launch import advice
from strongroom.locks.index import STABLE
from strongroom.system.shell.scripts import shell

if TYPE_CHECKING:
    from strongroom.lifecycle.install import Installed

_SHOWN_COMMANDS = 8
_HEADLINES = {
    "install": "Installed {app}.",
    "update": "Updated to {app}.",
    "adjust": "Adjusted {app}; its version stays.",
    "repair": "Repaired {app}.",
    "none": "{app} is already installed; nothing changed.",
}
_DRY_RUN_HEADLINES = {
    "install": "Would install {app}.",
    "update": "Would update to {app}.",
    "adjust": "Would adjust {app}; its version would stay.",
    "repair": "Would repair {app}.",
    "none": "{app} is already installed; nothing would change.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a lock, a folder or URL of locks, a recipe, or a repository",
    )
    add_options(parser)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--archive",
        metavar="FILE",
        help="take the core from this file, not from the lock's address",
    )
    parser.add_argument(
        "--lock", metavar="FILE", help="take the lock from this file, as if SOURCE had served it"
    )
    parser.add_argument(
        "--bin-dir", metavar="DIR", help="where the app's command goes (default: ~/.local/bin)"
    )
    add_prefix(parser, "write a plain copy there, for every user, with no launcher and no store")
    parser.add_argument(
        "--binary", metavar="FILE", help="with a recipe: use this program in place of its build"
    )
    parser.add_argument(
        "--host",
        action="append",
        choices=(*HOSTS, "none"),
        help="register a plugin with this host; may be repeated (default: each that is found)",
    )
    parser.add_argument(
        "--first-use-key",
        metavar="PUBKEY",
        help="for install scripts: the release's own key, to pin unless one is pinned already",
    )
    parser.add_argument("--name", help="what to call a program whose release has no locks")
    add_guard_options(parser)
    add_dry_run(parser)


def add_guard_options(parser: ArgumentParser) -> None:
    add_key(parser, "this and every later lock must be signed by it")
    parser.add_argument(
        "--with",
        dest="choices",
        action="append",
        type=pair("OPTION=CHOICE"),
        default=[],
        metavar="OPTION=CHOICE",
        help="choose among the app's options; later updates keep the choice",
    )
    parser.add_argument("--version", metavar="V", help="take this version, and hold it")
    parser.add_argument(
        "--channel", metavar="NAME", help="follow this channel, such as beta or stable; ends a hold"
    )
    add_picking(parser)
    parser.add_argument(
        "--data-path",
        dest="data_paths",
        action="append",
        default=[],
        metavar="PATH",
        help="count this file or folder as the app's data from now on; may be repeated",
    )
    parser.add_argument(
        "--drop-data-path",
        dest="drop_data_paths",
        action="append",
        default=[],
        metavar="PATH",
        help="undo a --data-path; its files stay where they are",
    )
    add_no_snapshot(parser)
    parser.add_argument(
        "--allow-downgrade",
        action="store_true",
        help="accept a version that is not above the installed one",
    )
    parser.add_argument(
        "--replace-publisher",
        action="store_true",
        help="accept a lock from another origin or key, or one that pins less",
    )


def run(options: Namespace, reporter: api.Reporter) -> Installed:
    return api.install(
        options.source,
        archive=options.archive,
        lock=options.lock,
        bin_dir=options.bin_dir,
        prefix=options.prefix,
        key=options.key,
        first_use_key=options.first_use_key,
        binary=options.binary,
        host=options.host,
        options=by_name("--with", options.choices),
        version=options.version,
        channel=options.channel,
        name=options.name,
        assets=by_name("--asset", options.assets),
        commands=by_name("--command", options.commands),
        allow_downgrade=options.allow_downgrade,
        replace_publisher=options.replace_publisher,
        data_paths=options.data_paths,
        drop_data_paths=options.drop_data_paths,
        snapshot=options.snapshot,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def failure(result: Installed, options: Namespace) -> api.StrongroomError | None:
    """Fail only for a host that was asked for by name. Trouble with the others is a warning."""
    named = [each for each in result["hosts"] if each["host"] in (options.host or [])]
    return host_failure(named, f"{result['name']} itself is installed and usable.")


def render(result: Installed, home: str) -> str:
    name = result["name"]
    steps = (
        describe_stopped(result)
        + describe_outdated(result)
        + next_steps(home, name, result["hosts"])
    )
    app = f"{name} {result['version']}"
    if result["action"] == "none" and result["changed"]:
        return "\n".join([f"{app} is already installed.", *steps])
    headlines = _DRY_RUN_HEADLINES if result["dry_run"] else _HEADLINES
    keeps_version = result["action"] == "update" and result["was"] == result["version"]
    lines = [headlines["adjust" if keeps_version else result["action"]].format(app=app)]
    lines += describe_notes(result["notes"])
    if result["dry_run"] or not result["changed"]:
        return "\n".join(lines + steps)
    if result["held"]:
        follow = advice.command(home, "update", name, "--channel", result["channel"])
        lines.append(f"It is held at this version. To get updates again, run: {follow}")
    elif result["channel"] != STABLE:
        lines.append(f"It follows the channel {result['channel']}.")
    if result["pinned_key"]:
        lines += [
            "Pinned the key that came with it, and will require it for later downloads:",
            f"  {result['pinned_key']}",
        ]
    if result["prefix"]:
        lines.append(f"It is a plain copy in {result['prefix']}. To update it, install it again.")
    elif result["data_paths"] or result["vouched_by"] is None:
        lines.append(f"Its data is in {', '.join(result['data_paths']) or result['data_dir']}")
    if result["vouched_by"] is not None:
        lines.append(describe_pin(result["vouched_by"]))
    for option, choice in result["options"].items():
        others = ", ".join(each for each in result["offered"][option] if each != choice)
        line = f"It has {option}={choice}."
        if others:
            choose = advice.command(home, "update", name, "--with")
            line += f" Also offered: {others} ({choose} {option}=...)"
        lines.append(line)
    if result["recovery"]:
        lines.append(f"The store's format was raised. Its earlier state is in {result['recovery']}")
    if result["snapshot"] and not result["was_withdrawn"]:  # `rollback` would refuse that one.
        back = advice.command(home, "rollback", name, "--with-data")
        lines.append(f"To go back, with the data as it was: {back}")
    lines += _describe_placements(result)
    if result["path_advice"]:
        lines += [
            result["path_advice"],
            f"Until then, run: {shell.program_line(result['command'] or name)}",
        ]
    else:
        lines.append(f"Run: {next(iter(result['commands']), advice.command(home, 'run', name))}")
    return "\n".join(lines + steps)


def _describe_placements(result: Installed) -> list[str]:
    lines = []
    if len(result["commands"]) > 1:
        names = list(result["commands"])
        more = f" and {len(names) - _SHOWN_COMMANDS} more" if len(names) > _SHOWN_COMMANDS else ""
        lines.append(f"Its commands are {', '.join(names[:_SHOWN_COMMANDS])}{more}.")
    if pages := result["man_pages"]:
        lines.append(f"It has {len(pages)} man pages." if len(pages) > 1 else "It has a man page.")
    if result["completions"]:
        lines.append("Its completions work in a new shell.")
    for_zsh = [path for path in result["completions"] if os.path.basename(path).startswith("_")]
    if for_zsh and os.environ.get("SHELL", "").endswith("zsh"):
        folder = shell.line(os.path.dirname(for_zsh[0]))
        lines.append(f"zsh needs this once, before compinit in ~/.zshrc: fpath+=({folder})")
    return lines
