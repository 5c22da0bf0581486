"""The scripts that find a Python and hand over to it: in bundles, plugins and our own checkout."""

from typing import Literal

from strongroom.system.shell import python_search

PURPOSE = "Find a Python, and hand over to Strongroom."  # Both scripts say so.
_SH = r"""#!/bin/sh
# Find a Python, and hand over to Strongroom. Try it with --help.
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

<SEARCH>
[ -z "$_python" ] || exec "$_python" -I -B "$here/<PROGRAM>" <ARGUMENTS>"$@"
echo "error: Strongroom needs Python 3.10 or newer, and PATH has none. Nothing was changed." >&2
echo "Next: install Python, or name one in STRONGROOM_PYTHON." >&2
exit 7
"""
# A path stays in quotes, and is never expanded before a `call`, which would expand it again.
_CMD = r"""@echo off
rem Find a Python, and hand over to Strongroom.
setlocal EnableExtensions DisableDelayedExpansion
set "strongroom_exit=2"
if exist "%~dp0<PROGRAM>" goto search
>&2 echo error: Files are missing beside this script. Extract the whole ZIP first.
goto end

:search
rem Each candidate is run, since a name on PATH may be a stub or too old. The Microsoft Store's
rem Python is passed over too: it hides what it writes from other programs.
set "strongroom_check=from sys import *; exit(version_info < (3, 10) or 'WindowsApps' in prefix)"
set "strongroom_found="
set "strongroom_candidate=%STRONGROOM_PYTHON%"
call :try
<BUNDLED_FIRST>call :try_path
rem Again, behind the Store's stub.
set "strongroom_path=%PATH%"
set "PATH=%PATH:WindowsApps=passed over%"
call :try_path
set "PATH=%strongroom_path%"
<BUNDLED_LAST>if defined strongroom_found goto run
>&2 echo error: Strongroom needs Python 3.10 or newer, and PATH has none. Nothing was changed.
>&2 echo Next: install Python from python.org, not from the Store, or name one in STRONGROOM_PYTHON.
set "strongroom_exit=7"
goto end

:run
"%strongroom_found%" -I -B "%~dp0<PROGRAM>" <ARGUMENTS>%*
set "strongroom_exit=%errorlevel%"

:end
rem After a double click, cmd's own line ends in a quoted space, and its window would vanish.
setlocal EnableDelayedExpansion
set "strongroom_line=x!cmdcmdline!"
set strongroom_line=!strongroom_line:"=#!
if "!strongroom_line:~-3!"=="# #" pause
exit /b %strongroom_exit%

:try_path
rem On PATH alone: cmd itself would look in the working folder first.
for %%P in (py.exe python.exe python3.exe python.bat) do (
    set "strongroom_candidate=%%~$PATH:P"
    call :try
)
exit /b 0

:try
if defined strongroom_found exit /b 0
if not defined strongroom_candidate exit /b 0
call "%%strongroom_candidate%%" -I -c "%strongroom_check%" <nul >nul 2>&1 || exit /b 0
set "strongroom_found=%strongroom_candidate%"
exit /b 0
"""
_TRY_BUNDLED = 'set "strongroom_candidate=%~dp0python\\python.exe"\ncall :try\n'


def for_posix(program: str, *arguments: str) -> bytes:
    """Return a shell script that runs `program`, whose path is relative to the script."""
    return _filled(
        _SH.replace("<SEARCH>", python_search.sh_loop(is_installing=True)), program, arguments
    )


def for_windows(
    program: str, *arguments: str, bundled: Literal["first", "last", None] = None
) -> bytes:
    """Return a batch file that runs `program`. It tries a bundled Python before PATH, or after."""
    template = _CMD.replace("<BUNDLED_FIRST>", _TRY_BUNDLED if bundled == "first" else "")
    template = template.replace("<BUNDLED_LAST>", _TRY_BUNDLED if bundled == "last" else "")
    return _filled(template.replace("\n", "\r\n"), program.replace("/", "\\"), arguments)


def _filled(template: str, program: str, arguments: tuple[str, ...]) -> bytes:
    words = "".join(f"{argument} " for argument in arguments)
    return template.replace("<PROGRAM>", program).replace("<ARGUMENTS>", words).encode()
