"""One module for each command. Its docstring is its help, and it has three functions:

`configure` adds its options, `run` returns its result, and `render` words that for a person.
"""

from argparse import ArgumentParser

_GAPS = {"sbom": "no SBOM", "profile": "no build profile", "signature": "signature not checked"}


def add_dry_run(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would change, and change nothing"
    )


def describe_gaps(not_pinned: list[str]) -> str:
    return ", ".join(_GAPS[gap] for gap in not_pinned)
