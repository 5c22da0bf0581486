"""Set Strongroom up privately from this checkout, then install SOURCE (default: Daybook).

The toolkit goes into Strongroom's home, so the checkout can be deleted afterwards.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

# Nothing is installed yet. These modules need only the standard library.
import strongroom  # noqa: E402
from strongroom import cli  # noqa: E402
from strongroom.embedded import first_run, script_command  # noqa: E402
from strongroom.installer.installed import toolkit  # noqa: E402
from strongroom.installer.installed.toolkit import Toolkit  # noqa: E402
from strongroom.installer.launch import advice  # noqa: E402
from strongroom.installer.launch.home import resolve_home  # noqa: E402
from strongroom.lifecycle.toolkit import toolkit_building  # noqa: E402
from strongroom.system.errors import ErrorContext, StrongroomError  # noqa: E402
from strongroom.system.filesystem import trees  # noqa: E402
from strongroom.system.native import programs  # noqa: E402
from strongroom.system.shell import scripts  # noqa: E402
from strongroom.terminal import Terminal, say  # noqa: E402

DEFAULT_SOURCE = ROOT / "apps" / "daybook" / "strongroom.toml"


def main(arguments: list[str]) -> int:
    parser = first_run.parser_with_source(__doc__)
    parser.add_argument("--toolkit-only", action="store_true", help="install no app")
    options = parser.parse_args(arguments)
    if options.toolkit_only and (options.source or options.prefix):
        parser.error("--toolkit-only takes no SOURCE and no --prefix")
    source = [] if options.source else [str(DEFAULT_SOURCE)]
    command_line = ["install", *source, *first_run.for_install(arguments)]
    home = resolve_home(options.home)
    reporter = Terminal(shows_checks=False, is_quiet=options.quiet)
    if options.dry_run and options.toolkit_only:
        return report_toolkit(home, options, is_new=current_toolkit(home) is None)
    if options.dry_run or options.prefix:
        ready = current_toolkit(home)
        if ready is None:
            # Neither writes to the home, so each gets a toolkit that is thrown away.
            with trees.scratch_folder() as scratch:
                ready = build_toolkit(home, scratch, reporter)
                return subprocess.call([*ready.command(), *command_line])
    else:
        with toolkit.toolkit_lock(home):
            found = current_toolkit(home)
            ready = found or build_toolkit(home, toolkit.folder(home), reporter)
            sys.path.append(ready.code)  # A command on Windows is made with one of its libraries.
            toolkit.adopt(home, ready, options.bin_dir, reporter)
        script_command.add_to_path(options, reporter)
        if options.toolkit_only:
            return report_toolkit(home, options, is_new=found is None)
    return programs.become([*ready.command(), *command_line], dict(os.environ))


def report_toolkit(home: str, options: Namespace, *, is_new: bool) -> int:
    commands = toolkit.commands_of(home, [options.bin_dir] if options.bin_dir else [])
    version = strongroom.__version__
    if options.json:
        result = {"changed": is_new, "dry_run": options.dry_run, "version": version}
        say(json.dumps({"ok": True, **result, "commands": commands}, indent=2))
    elif options.dry_run and not options.quiet:
        say(f"Would set up Strongroom {version} in {home}.")
    elif not options.quiet:
        lines = [
            f"Strongroom {version} is set up in {home}.",
            *filter(None, map(scripts.path_advice, commands[:1])),
            "Run: strongroom --help",
            "Update: run this script again, in a newer clone",
            f"Remove: {advice.command(home, 'self', 'uninstall')}",
        ]
        say("\n".join(lines))
    return 0


def current_toolkit(home: str) -> Toolkit | None:
    """Return the home's toolkit if it was made from this very checkout."""
    found = toolkit.current(home)
    is_same = found is not None and found.identity == source_identity()
    return found if is_same and not toolkit_building.needs_rebuilding(home) else None


def source_files() -> list[Path]:
    layers = [marker.parent for marker in ROOT.glob("*/__init__.py")]
    code = [
        path for layer in layers for path in layer.rglob("*") if "__pycache__" not in path.parts
    ]
    return sorted(
        [*filter(Path.is_file, code), ROOT / "pyproject.toml", ROOT / "README.md", ROOT / "LICENSE"]
    )


def source_identity() -> str:
    digest = hashlib.sha256(sys.version.encode())
    for path in source_files():
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def build_toolkit(home: str, parent: str, reporter: Terminal) -> Toolkit:
    with trees.scratch_folder(parent) as scratch:
        for path in source_files():  # pip builds in place, and the checkout may be read-only.
            copy = scratch / path.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        return toolkit_building.from_source(
            scratch, strongroom.__version__, source_identity(), home, parent, reporter
        )


if __name__ == "__main__":
    try:
        with ErrorContext("No app was installed or changed."):
            sys.exit(main(sys.argv[1:]))
    except StrongroomError as error:
        sys.exit(cli.fail(error, as_json="--json" in sys.argv))
    except KeyboardInterrupt:
        sys.exit(130)
