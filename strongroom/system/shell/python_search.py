"""The one loop with which our shell scripts find a Python on PATH."""

import textwrap

# Each candidate is run, since a name on PATH may be a stub, too old, or lack modules.
_LOOP = """\
for _python in {first}python3 python \\
    python3.14 python3.13 python3.12 python3.11 python3.10 ''; do
    [ -n "$_python" ] || break
    # Apple's is too old, and starting it may open a dialog.
    [ "$(command -v "$_python")" != /usr/bin/python3 ] || [ "$(uname -s 2>&1)" != Darwin ] ||
        continue
    if {test} </dev/null >/dev/null 2>&1; then
        break
    fi
done"""
_IS_RECENT = """"$_python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))'"""


def sh_loop(*, is_installing: bool, test: str = _IS_RECENT, indent: str = "") -> str:
    """Return lines that set `_python`, to nothing if none passes `test`.

    An install tries STRONGROOM_PYTHON first.
    """
    first = '"${STRONGROOM_PYTHON:-python3}" ' if is_installing else ""
    return textwrap.indent(_LOOP.format(first=first, test=test), indent)
