"""The `strongroom` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    # The plain form of `run` goes straight to the launcher, without the cost of argparse.
    if (
        arguments[:1] == ["run"]
        and arguments[2:3] == ["--"]
        and arguments[1].replace("-", "x").isalnum()
        and arguments[1][0] != "-"
    ):
        from strongroom.installer import home, launcher

        return launcher.main(home.resolve_home(None), arguments[1], *arguments[3:])
    from strongroom import cli

    return cli.main(arguments)


if __name__ == "__main__":
    sys.exit(main())
