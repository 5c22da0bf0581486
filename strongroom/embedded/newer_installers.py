"""Run a command with an app's own installer, where that is newer than this embedded one."""

import os

from strongroom import cli
from strongroom.installer.launch.home import App, resolve_home
from strongroom.installer.resolve.newer_installer import NewerInstaller
from strongroom.locks.sections import NAME
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.subprocesses import process
from strongroom.terminal import Terminal


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit code. This may raise LibraryMissing."""
    try:
        _command, options = cli.parse(arguments)
    except StrongroomError:
        return cli.main(arguments)  # This says what is wrong.
    named = next(filter(None, map(vars(options).get, ("source", "target", "name"))), "")
    app = App(resolve_home(options.home), named)
    is_about_it = NAME.fits(named) and not getattr(options, "prefix", None)
    try:
        if is_about_it and os.path.isfile(app.own_installer):
            from strongroom.lifecycle.updates import own_installer

            if own_installer.serves(app):
                with ErrorContext("Nothing was changed."), own_installer.command_of(app) as command:
                    return process.call([*command, *arguments])
        try:
            return cli.main(arguments)
        except NewerInstaller as newer:
            from strongroom.lifecycle.updates import own_installer

            reporter = Terminal(shows_checks=False, is_quiet=options.quiet)
            with (
                ErrorContext("No installed version and no data was changed."),
                own_installer.fetched(newer, reporter, dry_run=options.dry_run) as command,
            ):
                return process.call([*command, *arguments])
    except StrongroomError as error:
        return cli.fail(error, options.json)
