"""What the install scripts share: they take the options of `install`, with a default SOURCE."""

from argparse import Namespace

from strongroom import cli
from strongroom.commands import install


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
