"""The copy of Strongroom that an install script leaves in the home, and its command."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from strongroom.installer.home import make_home
from strongroom.system import files, machine, records, scripts, trees
from strongroom.system.filelock import FileLock
from strongroom.system.report import Reporter

_FORMAT = 1
_START = """\
import sys
sys.path.insert(0, sys.argv.pop(1))
try:
    from strongroom.__main__ import main
except Exception:
    sys.exit(f"strongroom: {sys.path[0]} is missing or damaged. Run the install script again.")
sys.exit(main())"""


class Toolkit(NamedTuple):
    is_full: bool  # else it is the embedded installer
    version: str
    identity: str  # of what it was made from
    python: str
    code: str  # a folder or a ZIP for sys.path, somewhere below `folder(home)`

    def command(self) -> list[str]:
        return [self.python, "-I", "-c", _START, self.code]

    def rank(self) -> tuple[bool, list[int]]:
        return self.is_full, [int(number) for number in re.findall(r"[0-9]+", self.version)[:3]]


def folder(home: str) -> str:
    return os.path.join(home, "toolkit")


def current(home: str) -> Toolkit | None:
    """The toolkit in this home, if its code and its Python are still there."""
    record = records.read(os.path.join(folder(home), "toolkit.json"), _FORMAT) or {}
    if not set(Toolkit._fields) <= record.keys():
        return None
    toolkit = Toolkit(*(record[field] for field in Toolkit._fields))
    return toolkit if os.path.exists(toolkit.code) and os.access(toolkit.python, os.X_OK) else None


@contextmanager
def turn(home: str) -> Iterator[None]:
    make_home(home)
    files.ensure_private_folder(folder(home))
    lock = FileLock(os.path.join(folder(home), "turn.lock"))
    lock.acquire()
    try:
        yield
    finally:
        lock.release()


def adopt(home: str, toolkit: Toolkit, bin_dir: str | None, reporter: Reporter) -> None:
    """In the caller's turn, make this synced toolkit the home's, and drop any other."""
    if toolkit != current(home):
        records.write(
            os.path.join(folder(home), "toolkit.json"), {"format": _FORMAT, **toolkit._asdict()}
        )
    path = os.path.join(
        os.path.abspath(os.path.expanduser(bin_dir or machine.user_command_folder())), "strongroom"
    )
    if _may_take(path, home, toolkit):
        python, *arguments = toolkit.command()
        scripts.write(
            path,
            scripts.python_command(
                home, python, arguments, "Install Python, then run the install script again."
            ),
        )
    else:
        reporter.note(f"{path} is another installation's command, and was left as it is.")
    own = os.path.relpath(toolkit.code, folder(home)).split(os.sep)[0]
    for name in set(os.listdir(folder(home))) - {own, "toolkit.json", "turn.lock"}:
        trees.remove(os.path.join(folder(home), name))


def _may_take(path: str, home: str, toolkit: Toolkit) -> bool:
    its_home = scripts.label_of(path)
    if its_home is None:
        return not os.path.lexists(path)
    theirs = None if its_home == home else current(its_home)
    return theirs is None or theirs.rank() < toolkit.rank()
