"""What the install scripts do: they take the options of `install`, with a default SOURCE."""

import os
import sys
from argparse import Namespace

import strongroom
from strongroom import cli
from strongroom.commands import install
from strongroom.installer import toolkit
from strongroom.installer.home import resolve_home
from strongroom.system.errors import Leaving, StrongroomError
from strongroom.terminal import Terminal


def embedded_main() -> int:
    """The embedded installer is a `strongroom` command, and a bundle's script calls it too."""
    archive, *arguments = sys.argv
    if arguments[:1] != ["--from-bundle"]:
        return cli.main(arguments)
    try:
        return _install_bundle(os.path.abspath(archive), arguments[1:])
    except StrongroomError as error:
        return cli.fail(error, as_json="--json" in arguments)


def _install_bundle(archive: str, arguments: list[str]) -> int:
    bundle = os.path.dirname(archive)
    options, command_line = parse(
        arguments, bundle, "Install this bundle's program, and a `strongroom` command."
    )
    cores = [os.path.join(bundle, name) for name in os.listdir(bundle) if name.endswith(".zip")]
    if len(cores) == 1 and not options.source and not options.archive:
        command_line += ["--archive", cores[0]]  # whatever the lock's address calls it
    code = cli.main(command_line)
    if code == 0 and not options.dry_run:
        with Leaving("The app is installed, but the `strongroom` command is not."):
            reporter = Terminal(shows_checks=False)
            toolkit.adopt_embedded(
                resolve_home(options.home),
                archive,
                strongroom.__version__,
                options.bin_dir,
                reporter,
            )
    return code


def parse(
    arguments: list[str], default_source: str, description: str
) -> tuple[Namespace, list[str]]:
    """The options, and the whole command line for `strongroom`."""
    parser = cli.Parser("install.sh", description)
    parser.add_argument(
        "source",
        metavar="SOURCE",
        nargs="?",
        help="a lock, a folder or URL that holds locks, or a recipe",
    )
    install.add_options(parser)
    options = parser.parse_args(arguments)
    return options, ["install", *([] if options.source else [default_source]), *arguments]
