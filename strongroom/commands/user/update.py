"""Install the newest version, from the lock's `updates` address or else where it came from.

The version that it replaces stays for `rollback`, with a snapshot of the data.
Running processes keep their files.
It follows the app's channel, stays at a version that you hold, and leaves one that was withdrawn.
A version that you rolled back from is passed over. --all builds no recipe.
"""

from argparse import ArgumentParser, Namespace
from typing import cast

from strongroom import api
from strongroom.commands import add_dry_run, all_apps, by_name
from strongroom.commands.host_wording import next_steps
from strongroom.commands.notes_wording import describe_notes
from strongroom.commands.process_wording import describe_outdated
from strongroom.commands.user import install
from strongroom.installer.launch import advice
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.install import Installed
from strongroom.lifecycle.updates.update import Checked


class CheckedWith(Checked):
    flags: list[str]  # What the update that was checked must be given too.


def configure(parser: ArgumentParser) -> None:
    all_apps.add_name_or_all(parser)
    parser.add_argument("--check", action="store_true", help="only say whether there is an update")
    install.add_guard_options(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Installed | CheckedWith | ForAll:
    if options.all and (options.name or _flags_of(options)):
        hint = "Give a NAME and its options to an update of that app alone."
        raise api.StrongroomError("usage", "--all goes only with --check or --dry-run.", hint=hint)
    if options.all:
        return api.update_all(
            check=options.check, dry_run=options.dry_run, home=options.home, reporter=reporter
        )
    all_apps.require_name_or_all(options)
    if options.check:
        checked = api.check_update(
            options.name,
            key=options.key,
            options=by_name("--with", options.choices),
            version=options.version,
            channel=options.channel,
            assets=by_name("--asset", options.assets),
            commands=by_name("--command", options.commands),
            allow_downgrade=options.allow_downgrade,
            replace_publisher=options.replace_publisher,
            home=options.home,
        )
        return CheckedWith(**checked, flags=_flags_of(options))
    return api.update(
        options.name,
        key=options.key,
        options=by_name("--with", options.choices),
        version=options.version,
        channel=options.channel,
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


def _flags_of(options: Namespace) -> list[str]:
    flags = ["--key", options.key] if options.key else []
    for option, choice in options.choices:
        flags += ["--with", f"{option}={choice}"]
    if options.version:
        flags += ["--version", options.version]
    if options.channel:
        flags += ["--channel", options.channel]
    for flag, pairs in (("--asset", options.assets), ("--command", options.commands)):
        for name, value in pairs:
            flags += [flag, f"{name}={value}"]
    for path in options.data_paths:
        flags += ["--data-path", path]
    for path in options.drop_data_paths:
        flags += ["--drop-data-path", path]
    if not options.snapshot:
        flags.append("--no-snapshot")
    if options.allow_downgrade:
        flags.append("--allow-downgrade")
    if options.replace_publisher:
        flags.append("--replace-publisher")
    return flags


failure = all_apps.failure


def render(result: Installed | CheckedWith | ForAll, home: str) -> str:
    return all_apps.render(result, _render_one, home)


def _render_one(result: Installed | CheckedWith, home: str) -> str:
    if "action" in result:
        return _render_update(cast(Installed, result), home)
    app = f"{result['name']} {result['version']}"
    if not result["update_available"] and not result["has_source"]:
        return "\n".join(result["warnings"])
    if not result["update_available"]:
        return "\n".join([f"There is no update for {app}.", *result["warnings"]])
    update = advice.command(home, "update", result["name"], *result.get("flags", ()))
    if result["withdrawn"]:
        return "\n".join(
            [*result["warnings"], f"`update` will move to {result['available']}.", f"Run: {update}"]
        )
    return "\n".join(
        [
            *result["warnings"],
            f"{app} can be updated to {result['available']}.",
            *describe_notes(result["notes"]),
            f"Run: {update}",
        ]
    )


def _render_update(result: Installed, home: str) -> str:
    if result["changed"]:
        return install.render(result, home)
    is_up_to_date = not (result["warnings"] or result["held"] or result["withdrawn"])
    headline = (
        f"{result['name']} {result['version']} {'is up to date' if is_up_to_date else 'stays'}."
    )
    return "\n".join(
        [headline, *describe_outdated(result), *next_steps(home, result["name"], result["hosts"])]
    )
