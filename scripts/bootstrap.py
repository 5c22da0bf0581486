"""Set Strongroom up privately from this checkout, then install SOURCE (default: Daybook).

The toolkit goes into Strongroom's home, so the checkout can be deleted afterwards.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

# Nothing is installed yet. These modules need only the standard library.
import strongroom  # noqa: E402
from strongroom import cli  # noqa: E402
from strongroom.embedded import first_run  # noqa: E402
from strongroom.installer.installed import toolkit  # noqa: E402
from strongroom.installer.installed.toolkit import Toolkit  # noqa: E402
from strongroom.installer.launch.home import resolve_home  # noqa: E402
from strongroom.lifecycle import toolkit_building  # noqa: E402
from strongroom.system.errors import ErrorContext, StrongroomError  # noqa: E402
from strongroom.system.filesystem import trees  # noqa: E402
from strongroom.system.native import programs  # noqa: E402
from strongroom.terminal import Terminal  # noqa: E402

DEFAULT_SOURCE = ROOT / "apps" / "daybook" / "strongroom.toml"


def main(arguments: list[str]) -> int:
    options = first_run.parse(arguments, __doc__)
    command_line = ["install", *([] if options.source else [str(DEFAULT_SOURCE)]), *arguments]
    home = resolve_home(options.home)
    reporter = Terminal(shows_checks=False)
    if options.dry_run:
        ready = current_toolkit(home)
        if ready is None:
            # A dry run writes nothing to the home, so it gets a toolkit that is thrown away.
            with trees.scratch_folder() as scratch:
                ready = build_toolkit(home, scratch, reporter)
                return subprocess.call([*ready.command(), *command_line])
    else:
        with toolkit.toolkit_lock(home):
            ready = current_toolkit(home) or build_toolkit(home, toolkit.folder(home), reporter)
            sys.path.append(ready.code)  # A command on Windows is made with one of its libraries.
            toolkit.adopt(home, ready, options.bin_dir, reporter)
    return programs.become([*ready.command(), *command_line], dict(os.environ))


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
