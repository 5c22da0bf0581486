"""The files of a plain copy: the core's own, and a folder that is laid out like a prefix.

That folder has `bin/` and `share/`, with relative links and small scripts. So the tree works
wherever it lies, and a prefix or a package only has to link to it.
"""

import os
import posixpath
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from strongroom.installer.launch.invocation import RUN_WITH_ROOT
from strongroom.locks import help_files
from strongroom.locks.lock import Executable, Lock
from strongroom.system.archives.entries import Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests
from strongroom.system.native import disk

OWN_FOLDER = ".strongroom"
PUBLIC_FILE, PUBLIC_PROGRAM, PUBLIC_FOLDER = 0o644, 0o755, 0o755
_TREE = '"$_strongroom_tree"'
_SCRIPT_START = f"""\
#!/bin/sh
_strongroom_tree=$(readlink -f -- "$0") || exit 126
_strongroom_tree=${{_strongroom_tree%/{OWN_FOLDER}/bin/*}}
"""
# Each user caches bytecode for themselves, so that nothing is ever written into the tree.
_PYTHON_FLAGS = '-E -s -X pycache_prefix="${XDG_CACHE_HOME:-${HOME-}/.cache}/strongroom-bytecode"'
# Python runs this line at each start, so that the app's child processes find its packages too.
_ADD_THE_CORE = b"import os, site, sys; site.addsitedir(os.path.join(sys.prefix, '..', '..'))\n"


class BundledPython(NamedTuple):
    """An interpreter that goes into the copy of a Python core."""

    version: str
    entries: Iterable[Entry]  # Named from the interpreter's own top folder.


def obstacle(lock: Lock) -> str | None:
    """Say why an app cannot work as a plain copy, as the end of a sentence. None if it can."""
    data = lock.data
    words = [*lock.env.values(), *(word for each in lock.all_programs for word in each.args)]
    if lock.plugin:
        return "it is a plugin, which a host must start through Strongroom"
    if lock.options:
        return "it has options, which only Strongroom's launcher passes on"
    if lock.writable:
        return f"it writes to {lock.writable[0]}, which must live in its store"
    if data._replace(paths=(), exclude=()) != type(data)():
        return "its [data] table describes a store"
    if any("{data}" in word or "{custody}" in word for word in words):
        return "it is told where its store is, with {data} or {custody}"
    return None


def is_native(lock: Lock) -> bool:
    """Return True if no program of the core needs Python or Node."""
    return not any(program.interpreter for program in lock.all_programs)


def places(lock: Lock) -> list[str]:
    """List what a prefix gets, such as `bin/demo`. Each has that name in the own folder too."""
    return [*(f"bin/{name}" for name in lock.command_names), *help_places(lock)]


def program_of(lock: Lock, command: str) -> Executable:
    return lock.commands.get(command, lock.executable)


def entries(
    lock: Lock, root: str, core: Iterable[Entry], python: "str | BundledPython" = "python3"
) -> Iterator[Entry]:
    """Yield a copy's entries, from a checked core whose top folder is `root`.

    `python` is for a Python core: a program to look for on PATH, or an interpreter to include.
    """
    yield from without_root(root, core)
    if isinstance(python, BundledPython):
        yield from _python_entries(python)
        python_word = f"{_TREE}/{OWN_FOLDER}/python/bin/python3"
    else:
        python_word = shlex.quote(python)
    for name in lock.command_names:
        yield _command(lock, root, name, python_word)
    for place, member in help_places(lock).items():
        yield _link(place, below(root, member))


def without_root(root: str, core: Iterable[Entry]) -> Iterator[Entry]:
    for entry in core:
        if entry.name == root:
            continue
        name = below(root, entry.name)
        if name.partition("/")[0] == OWN_FOLDER:
            message = f"The core holds {OWN_FOLDER}, which a plain copy needs for itself."
            raise StrongroomError("unsafe_layout", message, hint="Leave that out of the core.")
        target = entry.target
        if entry.type == "link" and root:  # It may lead through the top folder, which is gone.
            folder = posixpath.dirname(entry.name)
            if posixpath.normpath(f"{posixpath.dirname(name)}/{target}").lstrip("/")[:3] == "../":
                target = posixpath.relpath(f"/{folder}/{target}", f"/{folder}")
        yield entry._replace(name=name, target=target)


def below(root: str, member: str) -> str:
    return member.removeprefix(f"{root}/") if root else member


def own_file(name: str, content: bytes, *, is_executable: bool = False) -> Entry:
    return Entry(f"{OWN_FOLDER}/{name}", "file", len(content), [content], is_executable)


def write(folder: str, listed: Iterable[Entry]) -> None:
    """Write checked entries below a folder, for every user to read, whatever the umask."""
    make_folders(folder)
    for entry in listed:
        path = os.path.join(folder, entry.name)
        make_folders(path if entry.type == "folder" else os.path.dirname(path))
        if entry.type == "link":
            disk.make_link(entry.target, path)
        elif entry.type == "file":
            mode = PUBLIC_PROGRAM if entry.is_executable else PUBLIC_FILE
            digests.write_new_file(path, entry.content, mode)


def make_folders(path: str) -> None:
    """Create a folder and its missing parents, for every user to read."""
    if os.path.isdir(path):
        return
    make_folders(os.path.dirname(path))
    try:
        os.mkdir(path)
    except FileExistsError:
        if not os.path.isdir(path):  # Otherwise another install was quicker.
            raise
    else:
        os.chmod(path, PUBLIC_FOLDER)


def help_places(lock: Lock) -> dict[str, str]:
    """Return each man page's and completion's name in the core, by its place in a prefix."""
    found = help_files.man_pages(lock) | help_files.completions(lock)
    return {f"share/{place}": member for place, member in found.items()}


def _link(place: str, name: str) -> Entry:
    path = f"{OWN_FOLDER}/{place}"
    return Entry(path, "link", target="../" * path.count("/") + name)


def starts_by_its_path(lock: Lock, name: str) -> bool:
    """Return True if a command needs nothing but its program, under whatever path it has."""
    program = program_of(lock, name)
    # A `#!` script finds its other files from its own path, which must not be a link's.
    has_scripts = lock.requires.interpreter and "ld-musl" not in lock.requires.interpreter
    has_its_name = posixpath.basename(program.link or program.path) in (name, f"{name}.exe")
    return has_its_name and not (program.interpreter or program.args or lock.env or has_scripts)


def _command(lock: Lock, root: str, name: str, python: str) -> Entry:
    """Return a link to the program, or a script where a link would start it differently."""
    program = program_of(lock, name)
    if starts_by_its_path(lock, name):
        return _link(f"bin/{name}", below(root, program.link or program.path))
    exports, start = start_in_sh(lock, root, program, python)
    script = _SCRIPT_START + "".join(f"{line}\n" for line in [*exports, f'exec {start} "$@"'])
    return own_file(f"bin/{name}", script.encode(), is_executable=True)


def start_in_sh(
    lock: Lock, root: str, program: Executable, python: str = "python3"
) -> tuple[list[str], str]:
    """Return the lines that set a program's variables, and the words that start it."""
    path = below(root, program.path if program.interpreter else program.link or program.path)
    interpreter = {
        "python": [python, _PYTHON_FLAGS, "-c", shlex.quote(RUN_WITH_ROOT), _TREE],
        "node": ["node"],
        None: [],
    }[program.interpreter]
    words = [*interpreter, f"{_TREE}/{shlex.quote(path)}", *map(_word, program.args)]
    return [f"export {name}={_word(value)}" for name, value in lock.env.items()], " ".join(words)


def _word(text: str) -> str:
    """Quote a recipe's text for the shell, with the tree's path for each `{runtime}`."""
    return _TREE.join(map(shlex.quote, text.split("{runtime}")))


def _python_entries(python: BundledPython) -> Iterator[Entry]:
    for entry in python.entries:
        yield entry._replace(name=f"{OWN_FOLDER}/python/{entry.name}")
    minor = python.version.rpartition(".")[0]
    yield own_file(f"python/lib/python{minor}/site-packages/strongroom.pth", _ADD_THE_CORE)
