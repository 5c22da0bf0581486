"""Which files of a Python its users need: all that a program may import, or only the installer."""

import posixpath
import re
from collections.abc import Iterator

from strongroom.release.pythons.installation import Installation

# These patterns are for a module's top name. The first are for building and testing Python.
_NEVER_IMPORTED = r"test|site-packages|config-.*|idlelib|turtledemo|_test.*|_ctypes_test|_?xx.*"
# Ansible needs multiprocessing, where the bundled Python is the only one on a target.
_NOT_FOR_THE_INSTALLER = (
    r"_?(asyncio|crypt|curses|curses_panel|dbm|gdbm|lsprof|sqlite3|tkinter|zoneinfo)"
    r"|_decimal|_elementtree|_interp.*|_msi|_pyrepl|_remote_debugging|_uuid|distutils|doctest"
    r"|ensurepip|lib2to3|msilib|nis|pdb|pydoc|pydoc_data|readline|turtle|unittest|venv|wsgiref"
    r"|xmlrpc"
)
_ONLY_IN_A_WHOLE_ONE = (
    r"(Library/)?lib/(tcl|tk)[0-9][^/]*/.*|tcl/.*"  # what tkinter reads
    r"|(python3|vcruntime140(_1)?|msvcp140)\.dll"  # what compiled wheels expect on Windows
)
_LIBRARY = r"(?i)(lib/|DLLs/|Library/bin/)?[^/]+\.(so(\.[0-9]+)*|dylib|dll)"
_PART_OF_WINDOWS = r"(?i)api-ms-win-.*|ucrtbase\.dll"
_FILE_NAME_AT_END = re.compile(rb"[\w.+-]+$")
_LIBRARY_ENDING = re.compile(rb"(?i)\.(so(\.[0-9]+)*|dylib|dll)(?=\0)")


def needed_files(python: Installation, *, is_whole: bool) -> list[str]:
    # glibc loads libgcc_s by itself when a thread ends, and a bare system may have none.
    # Without lib-dynload, which may hold nothing but `.empty`, Python warns at each start.
    wanted = {"lib/libgcc_s.so.1", f"{python.stdlib}/lib-dynload/.empty"}
    kept = {python.executable, *python.files.keys() & wanted}
    for name in python.files:
        if module := _module_of(python, name):
            if _is_wanted(module, is_whole) and not name.endswith((".pyc", ".pdb", ".a", ".ico")):
                kept.add(name)
        elif is_whole and re.fullmatch(_ONLY_IN_A_WHOLE_ONE, name):
            kept.add(name)
    return sorted(kept | _libraries_of(python, kept))


def is_compiled(name: str) -> bool:
    return re.search(r"(?i)\.(so(\.[0-9]+)*|dylib|dll|pyd|exe)$|^bin/", name) is not None


def _module_of(python: Installation, name: str) -> str | None:
    """Return the top name under which a file is imported, if it is part of a module."""
    for folder in (f"{python.stdlib}/lib-dynload/", f"{python.stdlib}/"):
        if name.startswith(folder):
            return re.split("[/.]", name.removeprefix(folder))[0]
    if name.startswith("DLLs/") and name.endswith(".pyd"):
        return posixpath.basename(name).partition(".")[0]
    return None


def _is_wanted(module: str, is_whole: bool) -> bool:
    if re.fullmatch(_NEVER_IMPORTED, module):
        return False
    return is_whole or not re.fullmatch(_NOT_FOR_THE_INSTALLER, module)


def _libraries_of(python: Installation, kept: set[str]) -> set[str]:
    """Find the shared libraries that the kept files load, and those that these load in turn."""
    unreached: dict[str, list[str]] = {}
    for name in python.files:
        file_name = posixpath.basename(name)
        if re.fullmatch(_LIBRARY, name) and not re.fullmatch(_PART_OF_WINDOWS, file_name):
            unreached.setdefault(file_name.lower(), []).append(name)
    reached = set()
    pending = list(filter(is_compiled, kept))
    while pending:
        for library in _libraries_named_in(python.files[pending.pop()].read_bytes()):
            # Conda has some of them twice, and the one beside python.exe is found first.
            if places := unreached.pop(library.lower(), None):
                pending.append(min(places, key=len))
                reached.add(pending[-1])
    return reached


def _libraries_named_in(program: bytes) -> Iterator[str]:
    """Yield the libraries that a program names. ELF, Mach-O and PE all use C strings for them."""
    for ending in _LIBRARY_ENDING.finditer(program):
        before = program[max(0, ending.start() - 100) : ending.end()]
        if found := _FILE_NAME_AT_END.search(before):
            yield found[0].decode()
