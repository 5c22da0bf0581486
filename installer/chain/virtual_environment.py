"""Give a Python core a virtual environment, so that its own child processes find its packages.

It is written by hand, as PEP 405 describes it. `venv` would cost a start of Python, refuse some
paths, and write scripts that name the folder, which is moved afterwards.
"""

import os
import sys

from strongroom.installer.chain import pythons
from strongroom.installer.chain.pythons import Python
from strongroom.installer.installed.runtimes import added_files, bundled_pythons
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.locks import versions
from strongroom.locks.lock import Lock
from strongroom.system.filesystem import digests, files, trees
from strongroom.system.native import disk

# Python runs this line at each start. It finds the runtime from the environment's own place.
_START_LINE = (
    "import os, site, sys; runtime = os.path.dirname(sys.prefix); "
    "sys.pycache_prefix = sys.pycache_prefix or os.path.join(runtime, 'bytecode'); "
    "site.addsitedir(os.path.join(runtime, 'files', {root!a}))\n"
)


def create(runtime: Runtime, lock: Lock, home: str | None) -> None:
    """Create the environment, or replace one whose Python is gone. The lock was admitted."""
    python = pythons.find(lock, home)
    assert python is not None
    root = integrity.require_intact(runtime)["root"]
    with trees.scratch_folder(runtime.folder) as scratch:
        draft = Runtime(scratch)
        _write(draft, python, root)
        # Beside a bundled Python, the launcher's own may be a pruned one.
        if not suits_every_python(lock) or (home and bundled_pythons.all_in(home)):
            digests.write_new_file(draft.needs_its_python, [])
        if os.path.lexists(runtime.venv):
            trees.sync(draft.venv)
            if added_files.in_virtual_environment(runtime):
                # It goes to a recovery copy when the runtime is removed.
                files.move(runtime.venv, f"{runtime.venv}-replaced-{files.unique_suffix()}")
            trees.discard(runtime.venv, scratch)
            files.move(draft.venv, runtime.venv)
        else:
            disk.replace(draft.venv, runtime.venv)  # A new runtime is synced as a whole.


def has_lost_its_python(runtime: Runtime) -> bool:
    base = runtime.base_python()
    if base is None:
        return os.path.isdir(runtime.venv)
    return not (os.path.isfile(base) and os.path.isfile(runtime.python))


def _write(runtime: Runtime, python: Python, root: str) -> None:
    base = _lasting_path(python)
    configuration = (
        f"home = {os.path.dirname(base)}\ninclude-system-site-packages = false\n"
        f"version = {python.version}\nexecutable = {base}\n"
    )
    if sys.platform == "win32":
        packages = os.path.join(runtime.venv, "Lib", "site-packages")
    else:
        packages = os.path.join(
            runtime.venv, "lib", os.path.basename(python.stdlib), "site-packages"
        )
    files.make_folders(packages)
    files.make_private_folder(os.path.dirname(runtime.python))
    digests.write_new_file(runtime.venv_configuration, [os.fsencode(configuration)])
    start_line = _START_LINE.format(root=root)
    digests.write_new_file(os.path.join(packages, "strongroom.pth"), [start_line.encode()])
    if sys.platform == "win32":
        _copy_redirector(python, runtime.python)
    else:
        os.symlink(base, runtime.python)


def _lasting_path(python: Python) -> str:
    """Return a path that will lead to this minor version or to none, which `python3` may not."""
    major, minor = versions.release_numbers(python.version)[:2]
    real = os.path.realpath(python.executable)
    versioned = os.path.join(os.path.dirname(python.executable), f"python{major}.{minor}")
    # In another virtual environment, that name would bring that environment along.
    is_in_venv = os.path.isfile(os.path.join(os.path.dirname(versioned), "..", "pyvenv.cfg"))
    return versioned if os.path.realpath(versioned) == real and not is_in_venv else real


def _copy_redirector(python: Python, path: str) -> None:
    """Copy the small program that serves as a virtual environment's Python on Windows."""
    folder = os.path.join(python.stdlib, "venv", "scripts", "nt")
    for name in ("venvlauncher.exe", "python.exe"):  # Python 3.13 renamed it.
        if os.path.isfile(os.path.join(folder, name)):
            with open(os.path.join(folder, name), "rb") as file:
                digests.write_new_file(path, digests.pieces_of(file), files.PRIVATE_PROGRAM)
            return


def suits_every_python(lock: Lock) -> bool:
    """Return True if any Python can run the core, including the launcher's own."""
    allowed = lock.requires.python or "*"
    return all(versions.is_within(f"3.{minor}.0", allowed) for minor in range(10, 31))
