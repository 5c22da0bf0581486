"""Keep the bytecode of a core's Python files out of its runtime, whichever Python imports them.

This is for a core that bundles a Python or starts one by itself. Each `__pycache__` is a link
to a folder outside the checked files. Unlike a variable, that holds under `python -I` too, and
no child process inherits it.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator

from strongroom.installer.chain.layout import Layout
from strongroom.installer.chain.unpacking import Unpacker
from strongroom.installer.launch.home import Runtime
from strongroom.system.archives.entries import Entry
from strongroom.system.filesystem import files
from strongroom.system.native import disk

_CACHE = "__pycache__"


def without_cached_bytecode(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Skip cached bytecode. Python would rewrite it, since unpacked files have new times."""
    return (entry for entry in entries if _CACHE not in entry.name or not _is_cached(entry))


def _is_cached(entry: Entry) -> bool:
    folder, name = posixpath.split(entry.name)
    if entry.type == "folder":
        return name == _CACHE
    return posixpath.basename(folder) == _CACHE and name.endswith(".pyc")


def redirect_caches(
    runtime: Runtime, unpacker: Unpacker, layout: Layout, names: Iterable[str]
) -> None:
    taken = {*names, *layout.links, *layout.tree.folders}
    folders = sorted({name.rpartition("/")[0] for name in taken if name.endswith(".py")})
    for number, folder in enumerate(folders):
        cache = posixpath.join(folder, _CACHE)
        if cache in taken:
            continue
        if disk.HAS_LINKS:
            if not os.path.isdir(runtime.bytecode):
                files.make_private_folder(runtime.bytecode)
            target = os.path.join(runtime.bytecode, str(number))
            files.make_private_folder(target)
            unpacker.add_own_link(cache, os.path.relpath(target, runtime.path_of(folder)))
        else:
            unpacker.add([Entry(cache, "file")])  # With this in the way, Python caches nothing.
