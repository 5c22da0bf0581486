"""The copy of Strongroom that an install script leaves in the home, and its command."""

import os
import re
import sys
import zipimport
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import NamedTuple

from strongroom.installer.installed import moves
from strongroom.installer.installed import state as states
from strongroom.installer.installed.moves import Move
from strongroom.installer.installed.runtimes.tree_store import TreeStore
from strongroom.installer.launch.home import App, make_home
from strongroom.installer.launch.self_command import START_TOOLKIT
from strongroom.locks import versions
from strongroom.system import handover, machine, zip_imports
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, records, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import programs
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts
from strongroom.system.shell.scripts import PythonCommand

EMBEDDED_INSTALLER = "strongroom.pyz"  # Its name in a bundle or a plugin.
ABOUT = "about.json"  # Inside it: its version, and the lowest Python that it runs on.
PUBLISHERS_KEY = "publisher.pub"  # Beside it, if the release is signed.
UNSIGNED = "unsigned"  # What a script gives it for no key. PowerShell would drop an empty argument.
_FORMAT = 1
_OWN_NAME = r"full-[0-9a-f]{8}|embedded-[0-9a-f]{16}\.pyz"
_NAME_THE_CODE = "sys.argv[1:] = os.path.join(home, arguments[0]), *arguments[1:]\n"


class Toolkit(NamedTuple):
    is_full: bool  # Otherwise it is the embedded installer.
    version: str
    identity: str  # A digest of what it was made from.
    python: str
    code: str  # A folder or a ZIP for sys.path, somewhere below `folder(home)`.

    def command(self) -> list[str]:
        return [self.python, "-I", "-c", START_TOOLKIT, self.code]

    def rank(self) -> tuple[bool, tuple[int, ...]]:
        """Return a sort key: a full toolkit beats an embedded one, then the newer wins."""
        return self.is_full, versions.release_numbers(self.version)


def own_command() -> list[str]:
    """Return a command for the Strongroom that is running, whatever the working folder holds."""
    package = find_spec("strongroom")
    assert package and package.origin
    return [
        sys.executable,
        "-I",
        "-c",
        START_TOOLKIT,
        os.path.dirname(os.path.dirname(package.origin)),
    ]


def record_as_installer_of(app: App) -> None:
    """Tell the app's launcher where this Strongroom is, unless the home's toolkit will do."""
    python, *_start, code = own_command()
    if is_embedded() or files.is_within(code, app.home):
        files.remove_file(app.installed_by)
    else:
        records.write(app.installed_by, {"format": _FORMAT, "python": python, "code": code})


def is_embedded() -> bool:
    """Return True if the Strongroom that is running is an embedded installer."""
    return isinstance(__spec__.loader, zipimport.zipimporter)


def folder(home: str) -> str:
    return os.path.join(home, "toolkit")


def current(home: str) -> Toolkit | None:
    """Return the toolkit in this home, if its code and its Python are still there."""
    toolkit = last_adopted(home)
    is_there = toolkit and os.path.exists(toolkit.code) and os.access(toolkit.python, os.X_OK)
    return toolkit if is_there else None


def last_adopted(home: str) -> Toolkit | None:
    """Return the toolkit that this home last took, whatever has become of it."""
    toolkit = _recorded(home)
    if toolkit and (move := pending_move(home)):
        return toolkit._replace(code=move.follow(toolkit.code), python=move.follow(toolkit.python))
    return toolkit


def pending_move(home: str) -> Move | None:
    """Return the move that the toolkit's record has not caught up with, if there is one."""
    toolkit = _recorded(home)
    found = re.match(rf"(.*)[\\/]toolkit[\\/]({_OWN_NAME})", toolkit.code) if toolkit else None
    return Move.between(found[1], home) if found and found[1] != home else None


def catch_up(home: str, bin_dirs: Iterable[str]) -> None:
    """Point the toolkit's record and commands at this home, after the home was moved."""
    with toolkit_lock(home):
        move, toolkit = pending_move(home), current(home)
        if move is None or toolkit is None:
            return
        for bin_dir in bin_dirs:
            path = scripts.path_in(bin_dir, "strongroom")
            label = scripts.label_of(path)
            if label and moves.is_ours(home, label, move, bin_dir):
                scripts.write(path, _command(home, toolkit).content_at(path))
        _record(home, toolkit)


def _recorded(home: str) -> Toolkit | None:
    record = records.read(os.path.join(folder(home), "toolkit.json"), _FORMAT) or {}
    if not set(Toolkit._fields) <= record.keys():
        return None
    return Toolkit(*(record[field] for field in Toolkit._fields))


def _record(home: str, toolkit: Toolkit) -> None:
    if toolkit != _recorded(home):
        record = {"format": _FORMAT, **toolkit._asdict()}
        records.write(os.path.join(folder(home), "toolkit.json"), record)


def _command(home: str, toolkit: Toolkit) -> PythonCommand:
    return PythonCommand(
        label=home,
        home=home,
        part="toolkit",
        python=toolkit.python,
        flags=["-I"],
        code=_NAME_THE_CODE + START_TOOLKIT,
        arguments=[os.path.relpath(toolkit.code, home)],
        advice="Install Python, then run the install script again.",
    )


@contextmanager
def toolkit_lock(home: str) -> Iterator[None]:
    make_home(home)
    files.ensure_private_folder(folder(home))
    lock = FileLock(os.path.join(folder(home), "turn.lock"))
    lock.acquire()
    try:
        yield
    finally:
        lock.release()


def adopt(home: str, toolkit: Toolkit, bin_dir: str | None, reporter: Reporter) -> None:
    """Make a synced toolkit the home's, and remove any other. The caller holds the lock."""
    move = pending_move(home)
    _record(home, toolkit)
    # Each command that the home has already must leave the old code and Python too.
    paths = commands_of(home, [])
    if bin_dir or not paths:
        paths.append(scripts.path_in(bin_dir or machine.user_command_folder(), "strongroom"))
    for path in paths:
        if _may_write_command(path, home, toolkit, move):
            scripts.write(path, _command(home, toolkit).content_at(path))
        else:
            reporter.note("You have a strongroom command from elsewhere, which was left as it is.")
    own = os.path.relpath(toolkit.code, folder(home)).split(os.sep)[0]
    store = TreeStore(folder(home), _OWN_NAME, folder(home))
    for name in set(store.names()) - {own}:
        # One that rebuilds itself still has modules to load. The next install script removes it.
        is_running = files.is_within(__file__, os.path.join(store.folder, name))
        if not (is_running and name.startswith("full-")):
            with suppress(PermissionError):  # Windows cannot delete one that is running.
                store.delete(name)
    if toolkit.is_full:
        files.remove_file(_bytecode_path(home))
    for leftover in trees.scratch_in(folder(home)):
        trees.remove(leftover)


def adopt_embedded(
    home: str, archive: str, version: str, bin_dir: str | None, reporter: Reporter
) -> None:
    """Keep a copy of this embedded installer, unless the home has one as good or better."""
    with toolkit_lock(home):
        with open(archive, "rb") as file:
            data = file.read()
        identity = digests.sha256_of([data])
        code = os.path.join(folder(home), f"{zip_imports.KEPT_PREFIX}{identity[:16]}.pyz")
        best = Toolkit(False, version, identity, handover.python_for_launching(), code)
        if (kept := current(home)) and kept.rank() >= best.rank() and kept.code != code:
            # A bundled Python is the home's only while nothing better starts a script.
            is_bundled = not kept.is_full and files.is_within(kept.python, home)
            best = kept._replace(python=best.python) if is_bundled else kept
        elif not os.path.isfile(code) or files.read_unfollowed(code) != data:
            files.write_atomic(code, data)
        if best.code == code and not zip_imports.saved_bytecode(code):
            files.write_atomic(_bytecode_path(home), zip_imports.bytecode_for(code))
        adopt(home, best, bin_dir, reporter)


def _bytecode_path(home: str) -> str:
    return os.path.join(folder(home), zip_imports.BYTECODE_FILE)


def commands_of(home: str, bin_dirs: Iterable[str]) -> list[str]:
    """Find this home's `strongroom` commands: in those folders, beside its apps' and on PATH."""
    folders = [*bin_dirs, machine.user_command_folder(), *os.get_exec_path()]
    for app in states.all_apps(home):
        with suppress(StrongroomError, OSError):
            if command := states.require(app).command:
                folders.append(os.path.dirname(command))
    paths = {scripts.path_in(os.path.realpath(each), "strongroom") for each in folders}
    return sorted(path for path in paths if scripts.label_of(path) == home)


def _would_hide_another(path: str) -> bool:
    folders = [os.path.abspath(each) for each in os.get_exec_path()]
    ours = os.path.dirname(path)
    later = folders[folders.index(ours) + 1 :] if ours in folders else []
    return programs.find("strongroom", later) is not None


def _may_write_command(path: str, home: str, toolkit: Toolkit, move: Move | None) -> bool:
    """Say whether the `strongroom` command at this path may become this toolkit's."""
    its_home = scripts.label_of(path)
    if its_home is None:
        if os.path.lexists(path):
            return False
        return toolkit.is_full or not _would_hide_another(path)
    if moves.is_ours(home, its_home, move, os.path.dirname(path)):
        return True
    theirs = current(its_home)
    return theirs is None or theirs.rank() < toolkit.rank()
