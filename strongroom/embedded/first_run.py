"""What the install scripts do: they take the options of `install`, with a default SOURCE."""

import os
import signal
import sys
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import strongroom
from strongroom import cli
from strongroom.commands.catalog import Parser
from strongroom.embedded import fallback, lasting_python, newer_installers, script_command
from strongroom.installer.chain import pythons
from strongroom.installer.installed import state, toolkit
from strongroom.installer.installed.entry_points import commands
from strongroom.installer.launch.home import App, resolve_home
from strongroom.installer.sources import finding
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import lock as locks
from strongroom.system.errors import EXIT_CODES, ErrorContext, StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.libraries import LibraryMissing
from strongroom.system.native import programs
from strongroom.terminal import Terminal

_FOR_BUNDLE = "Install this bundle's program, and a `strongroom` command."
_FOR_SCRIPT = "Install this release, and a `strongroom` command."


class Payload(NamedTuple):
    """What a script, a bundle or a plugin has brought. Each field is a default for `install`."""

    installer: str  # The embedded installer's file.
    source: str
    lock: str | None = None
    archive: str | None = None
    first_use_key: str | None = None


def embedded_main() -> int:
    """Run for a script, a bundle or a plugin, or else as the `strongroom` command."""
    archive, *arguments = sys.argv
    roles = {
        "--from-bundle": _install_bundle,
        "--from-plugin": _install_plugin,
        "--from-script": _install_for_script,
        "--suits": _check_python,
    }
    if not arguments or arguments[0] not in roles:
        return fallback.run(arguments, newer_installers.run)
    _interrupt_on_signals()
    try:
        with ErrorContext("No installed version was changed."):
            return roles[arguments[0]](os.path.abspath(archive), arguments[1:])
    except StrongroomError as error:
        return cli.fail(error, as_json="--json" in arguments)
    except KeyboardInterrupt:
        return EXIT_CODES["interrupted"]


def _interrupt_on_signals() -> None:
    """Clean up as for Ctrl-C, also when the terminal is closed. Under `nohup`, go on."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def _install_for_script(archive: str, arguments: list[str]) -> int:
    """Install for an install script. It gives a platform and a key, then the user's options."""
    platform, key, *given = arguments
    parser = Parser("install.ps1" if programs.SUFFIX else "install.sh", _FOR_SCRIPT)
    script_command.add_options(parser)
    options = parser.parse_args(given, Namespace(source=None))
    with trees.scratch_folder(os.path.dirname(archive)) as scratch:
        path = _own_lock(archive, platform, scratch)
        lock = locks.parse(files.read_unfollowed(path), path)
        # Later updates ask this place, and must come from its origin.
        source = lock.updates or source_at(lock.archive.url).relative("./").address
        payload = Payload(archive, source, path, None, None if key == toolkit.UNSIGNED else key)
        with _leaving_nothing_unless_installed(App(resolve_home(options.home), lock.name), options):
            return bootstrap(payload, options)


def _own_lock(archive: str, platform: str, scratch: str) -> str:
    """Extract a lock, and any signature, from this installer. Return the lock's path."""
    name = f"locks/{platform}.toml"
    with zipfile.ZipFile(archive) as own:
        own.extractall(scratch, [each for each in own.namelist() if each.startswith(name)])
    return os.path.join(scratch, name)


def _check_python(archive: str, arguments: list[str]) -> int:
    """Exit 0 if the app can do with a Python that is here, so that none need be unpacked."""
    platform, home = arguments
    in_bundle = os.path.join(os.path.dirname(archive), "locks", f"{platform}.toml")
    with trees.scratch_folder() as scratch:
        path = in_bundle if os.path.isfile(in_bundle) else _own_lock(archive, platform, scratch)
        lock = locks.parse(files.read_unfollowed(path), path)
    return 0 if pythons.find(lock, resolve_home(home)) else 1


@contextmanager
def _leaving_nothing_unless_installed(app: App, options: Namespace) -> Iterator[None]:
    """Delete what a failed first install has made, since its user has no command for that."""
    path = Path(app.folder)
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        yield
    finally:
        if missing and not options.dry_run and not os.path.lexists(app.state):
            from strongroom.lifecycle import uninstall

            with suppress(OSError, StrongroomError):  # The install's own error matters more.
                uninstall.remove_if_never_installed(app)
            for folder in missing:
                with suppress(OSError):  # It was never made, or it holds something.
                    folder.rmdir()


def _install_bundle(archive: str, arguments: list[str]) -> int:
    bundle = os.path.dirname(archive)
    options = parser_with_source(_FOR_BUNDLE).parse_args(arguments)
    # The lock's address may give the core another name.
    cores = [os.path.join(bundle, name) for name in os.listdir(bundle) if name.endswith(".zip")]
    core = cores[0] if len(cores) == 1 else None
    try:
        return bootstrap(Payload(archive, bundle, None, core, _key_in(bundle)), options)
    except LibraryMissing as missing:  # The user has named a recipe, or a release without locks.
        return fallback.hand_over(["install", *for_install(arguments)], missing)


def _install_plugin(archive: str, arguments: list[str]) -> int:
    folder = os.path.dirname(archive)
    options = parser_with_source("Install this plugin.").parse_args(
        [*arguments, "--host", "none", "--no-modify-path"]
    )
    lock = finding.best_lock(LocalSource(folder)).unchecked_lock
    app = App(resolve_home(options.home), lock.name)
    old = state.load(app)
    app_bin_dir = None
    try:
        commands.choose_path(app, lock, None, old.command if old else None)
    except StrongroomError:  # Nobody is there to choose another --bin-dir.
        app_bin_dir = os.path.join(app.home, "bin")
    return bootstrap(Payload(archive, folder, first_use_key=_key_in(folder)), options, app_bin_dir)


def _key_in(folder: str) -> str | None:
    path = os.path.join(folder, toolkit.PUBLISHERS_KEY)
    return path if os.path.isfile(path) else None


def bootstrap(payload: Payload, request: Namespace, app_bin_dir: str | None = None) -> int:
    """Install with the user's options, and leave a `strongroom` command. Return the exit code.

    `app_bin_dir` is for the app's commands alone.
    """
    if request.source is None:  # The payload's files and key are for no other SOURCE.
        request.source = payload.source
        request.lock = request.lock or payload.lock
        request.archive = request.archive or payload.archive
        request.first_use_key = request.first_use_key or payload.first_use_key
    home = resolve_home(request.home)
    uses_home = not request.dry_run and request.prefix is None

    def install_here() -> int:
        of_app = Namespace(**{**vars(request), "bin_dir": app_bin_dir or request.bin_dir})
        outcome = cli.run(lambda: (script_command, of_app), as_json=request.json)
        if outcome.has_run and uses_home:  # Even if a host has failed afterwards.
            _keep_installer(payload.installer, home, request)
        return outcome.exit_code

    return lasting_python.on_a_lasting_python(home, install_here) if uses_home else install_here()


def _keep_installer(installer: str, home: str, request: Namespace) -> None:
    reporter = Terminal(shows_checks=False, is_quiet=request.quiet)
    with ErrorContext("The app is installed, but the `strongroom` command is not."):
        toolkit.adopt_embedded(home, installer, strongroom.__version__, request.bin_dir, reporter)


def parser_with_source(description: str | None) -> Parser:
    """Return a parser for the options of a script, with SOURCE optional."""
    parser = Parser("install.cmd" if programs.SUFFIX else "install.sh", description)
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", help="a lock, a folder or URL of locks, or a recipe"
    )
    script_command.add_options(parser)
    return parser


def for_install(arguments: list[str]) -> list[str]:
    """Leave out the option that only a script takes."""
    return [word for word in arguments if word != "--no-modify-path"]
