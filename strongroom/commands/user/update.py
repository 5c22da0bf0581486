"""Install the newest version, from the lock's `updates` address or else where it came from.

The version that it replaces stays, for `rollback`. Running processes keep their files.
It follows the app's channel, stays at a version that you hold, and leaves one that was withdrawn.
A version that you rolled back from is passed over. --all builds no recipe.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any, cast

from strongroom import api
from strongroom.commands import add_dry_run, by_name, nothing_installed
from strongroom.commands.host_wording import next_steps
from strongroom.commands.process_wording import describe_outdated
from strongroom.commands.user import install
from strongroom.installer.launch import advice
from strongroom.lifecycle.install import Installed
from strongroom.lifecycle.update import Checked
from strongroom.lifecycle.update_all import UpdatedAll


class CheckedWith(Checked):
    flags: list[str]  # What the update that was checked must be given too.


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the app")
    parser.add_argument("--all", action="store_true", help="every app; one failure stops no other")
    parser.add_argument("--check", action="store_true", help="only say whether there is an update")
    install.add_guard_options(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Installed | CheckedWith | UpdatedAll:
    if options.all and (options.name or _flags_of(options)):
        hint = "Give a NAME and its options to an update of that app alone."
        raise api.StrongroomError("usage", "--all goes only with --check or --dry-run.", hint=hint)
    if options.all:
        return api.update_all(
            check=options.check, dry_run=options.dry_run, home=options.home, reporter=reporter
        )
    if options.name is None:
        raise api.StrongroomError("usage", "NAME is required.", hint="Name an app, or add --all.")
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
    if options.allow_downgrade:
        flags.append("--allow-downgrade")
    if options.replace_publisher:
        flags.append("--replace-publisher")
    return flags


def failure(result: Mapping[str, Any], _options: Namespace) -> api.StrongroomError | None:
    """Return an error if any app failed, with the first one's exit code."""
    failed = [each for each in result.get("apps", []) if not each["ok"]]
    if not failed:
        return None
    message = (
        f"It failed for {', '.join(each['name'] for each in failed)}, and went on with the rest."
    )
    return api.StrongroomError(
        failed[0]["error"]["code"], message, hint="See each one's own error."
    )


def render(result: Installed | CheckedWith | UpdatedAll, home: str) -> str:
    if "apps" in result:
        apps = cast(UpdatedAll, result)["apps"]
        return "\n".join(_render_one_of_all(each, home) for each in apps) or nothing_installed(home)
    if "action" in result:
        return _render_update(cast(Installed, result), home)
    app = f"{result['name']} {result['version']}"
    if not result["update_available"] and not result["has_source"]:
        return "\n".join(result["warnings"])
    if not result["update_available"]:
        return "\n".join([f"There is no update for {app}.", *result["warnings"]])
    update = advice.command(home, "update", result["name"], *result["flags"])
    if result["withdrawn"]:
        return "\n".join(
            [*result["warnings"], f"`update` will move to {result['available']}.", f"Run: {update}"]
        )
    return "\n".join(
        [*result["warnings"], f"{app} can be updated to {result['available']}.", f"Run: {update}"]
    )


def _render_one_of_all(result: dict[str, Any], home: str) -> str:
    if result["ok"]:
        return render(cast(Installed, {"flags": [], **result}), home)
    error = result["error"]
    return f"{result['name']}: error ({error['code']}): {error['message']}\nNext: {error['hint']}"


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
