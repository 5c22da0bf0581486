"""Import quickly from the embedded installer's ZIP, which holds sources and no bytecode.

Python's own importer compiles each module twice, at every start. This one compiles it once. The
copy that is kept in a home also gets a file of bytecode, with what its install had to compile.
"""

import marshal
import os
import sys
import zipimport
from types import CodeType

BYTECODE_FILE = "bytecode.bin"
KEPT_PREFIX = "embedded-"  # Only a home's copy is named so, and the rest of its name is a digest.
_compiled: dict[str, bytes] = {}  # By the module's name.


class _Importer(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        path = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(path, "__init__.py") if self.is_package(fullname) else f"{path}.py"

    def get_code(self, fullname: str) -> CodeType:
        if fullname not in _compiled:
            _compiled[fullname] = marshal.dumps(super().get_code(fullname))
        code: CodeType = marshal.loads(_compiled[fullname])
        return code


def speed_up(archive: str) -> None:
    """Use the quicker importer for all further modules in this ZIP."""

    def importer_for(path: str) -> _Importer:
        if not (path + os.sep).startswith(archive + os.sep):
            raise ImportError("not in the embedded installer")
        return _Importer(path)

    sys.path_hooks.insert(0, importer_for)
    for path, finder in list(sys.path_importer_cache.items()):
        if getattr(finder, "archive", None) == archive:
            del sys.path_importer_cache[path]
    if os.path.basename(archive).startswith(KEPT_PREFIX):
        _compiled.update(saved_bytecode(archive))


def bytecode_for(kept_archive: str) -> bytes:
    """Return the content of the bytecode file, for a copy of the ZIP that is running."""
    import zlib

    body = marshal.dumps(_compiled)
    return _heading(kept_archive, zlib.crc32(body)) + body


def saved_bytecode(archive: str) -> dict[str, bytes]:
    """Return each module's code, or none if the file is damaged, or for another ZIP or Python."""
    import zlib

    try:
        with open(os.path.join(os.path.dirname(archive), BYTECODE_FILE), "rb") as file:
            heading, body = file.readline(), file.read()
    except OSError:
        return {}
    return marshal.loads(body) if heading == _heading(archive, zlib.crc32(body)) else {}


def _heading(archive: str, checksum: int) -> bytes:
    return os.fsencode(f"{os.path.basename(archive)} {sys.hexversion} {checksum}\n")
