"""Ask whether a library is there. The embedded installer lacks those with compiled code."""

import re
import sys
from importlib.util import find_spec

from strongroom.system.errors import StrongroomError

_FOR_PUBLISHING = (
    "cryptography",
    "cyclonedx",
    "elftools",
    "jsonschema",
    "packageurl",
    "pathspec",
    "tomli_w",
)


class LibraryMissing(Exception):
    """The work needs the full toolkit. Nothing has been changed yet."""

    def __init__(self, library: str) -> None:
        super().__init__(f"This small copy of Strongroom lacks the {library} library.")


def require(library: str) -> None:
    # Asking for a module below a package that is missing would raise, so its top comes first.
    top = library.partition(".")[0]
    if find_spec(top) is None or find_spec(library) is None:
        raise LibraryMissing(library)
    built_for = re.search(r"/toolkit/full-\w+/lib/python(3\.[0-9]+)", __file__)
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    if built_for and built_for[1] != running:
        raise StrongroomError(
            "toolkit_required",
            "Strongroom's libraries were installed for a Python that has been replaced.",
            expected=f"Python {built_for[1]}",
            found=f"Python {running}",
            hint="Run `strongroom doctor --fix`, then this command again.",
        )


def require_for_publishing() -> None:
    for library in _FOR_PUBLISHING:
        require(library)
