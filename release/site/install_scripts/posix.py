"""install.sh, for any POSIX shell: to be piped from the web, or in a bundle with a Python."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from strongroom.installer.installed import toolkit
from strongroom.installer.plain import receipts
from strongroom.locks import versions
from strongroom.locks.lock import Lock
from strongroom.release.site.install_scripts import machines, without_python
from strongroom.release.site.install_scripts.machines import Pinned, Row, text
from strongroom.system.shell import python_search

FILE_NAME = "install.sh"
_SCRIPT = r"""#!/bin/sh
<HEADING>
#
# This installs it for you alone, with no root. Each file is checked against the SHA-256 below, and
# the installer checks the rest. Options are those of `strongroom install`; try --help.
#
# The braces make the shell read all of this before it runs any, so a cut download does nothing.
{
[ -z "${ZSH_VERSION-}" ] || emulate sh
set -eu
app=<APP>
<SETTINGS>

choose_files() {
    bundled='' is_particular=''
    case $machine in
<ROWS>
    esac
}

fail() {
    printf 'error (%s): %s\nNothing was changed.\nNext: %s\n' "$2" "$3" "$4" >&2
    exit "$1"
}

has() {
    command -v "$1" >/dev/null 2>&1
}

require() {
    for tool; do
        has "$tool" || fail 7 requirement_unmet "This script needs $tool, and PATH has none." \
            'Install it, then run this again.'
    done
}

detect_machine() {
    processor=$(uname -m)
    case $processor in
    amd64) processor=x86_64 ;;
    arm64) processor=aarch64 ;;
    esac
    machine=$(uname -s)-$processor
    case $machine in
    Linux-*)
        # A glibc system may have musl's loader too, but only glibc answers getconf so.
        machine=linux-$processor
        if [ -e "/lib/ld-musl-$processor.so.1" ] && ! getconf GNU_LIBC_VERSION >/dev/null 2>&1; then
            machine=$machine-musl
        fi
        ;;
    Darwin-*)
        # Under Rosetta, only the kernel's version shows that the processor is an ARM.
        case $(uname -v) in *ARM64*) processor=aarch64 ;; esac
        machine=macos-$processor
        ;;
    esac
}

# A bundled Python first runs from here, and some machines forbid programs in /tmp.
make_work_folder() {
    work=''
    trap 'rm -rf "$work"' EXIT
    trap 'exit 130' HUP INT TERM
    for place in "${TMPDIR:-/tmp}" "${HOME:-.}"; do
        work=$(mktemp -d "$place/strongroom-install.XXXXXX" 2>/dev/null) || continue
        if (echo '#!/bin/sh' >"$work/try" && chmod u+x "$work/try" && "$work/try") 2>/dev/null; then
            return
        fi
        rm -rf "$work"
    done
    fail 1 system_refused 'There is no folder in which this script may write and run programs.' \
        'Name one in TMPDIR, then run this again.'
}

sha256_of() {
    if has sha256sum; then
        sha256sum <"$1"
    elif has shasum; then
        shasum -a 256 <"$1"
    else
        openssl dgst -sha256 -r <"$1"
    fi
}

# Takes a file, its length and its SHA-256. If it has others, `problem` says so.
is_pinned() {
    found=$(($(wc -c <"$1")))
    code=size_mismatch problem="It should have $2 bytes, and has $found."
    [ "$found" -le "$2" ] || problem="It should have $2 bytes, and has more."
    [ "$found" -eq "$2" ] || return 1
    has sha256sum || has shasum || has openssl || require sha256sum
    found=$(sha256_of "$1")
    code=digest_mismatch problem="Its SHA-256 should be $3, and is ${found%% *}."
    [ "${found%% *}" = "$3" ]
}

<FETCH>

# Takes a Python and its lowest version. It is run, since a name may be a stub or lack modules.
works() {
    "$1" -I -c 'import http.client, json, ssl, sys, zlib
sys.exit(sys.version_info < tuple(map(int, sys.argv[1].split("."))))' "$2" \
        </dev/null >/dev/null 2>&1
}

find_home() {
    case ${XDG_DATA_HOME-} in /*) home=$XDG_DATA_HOME ;; *) home=${HOME-}/.local/share ;; esac
    case $machine in macos-*) home="${HOME-}/Library/Application Support" ;; esac
    home=${STRONGROOM_HOME:-$home/strongroom}
    previous=''
    for word; do
        case $previous=$word in --home=*) home=$word ;; *=--home=*) home=${word#*=} ;; esac
        previous=$word
    done
    case $home in \~/*) home=${HOME-}/${home#??} ;; esac
}

find_python() {
<SEARCH>
    python=$_python
    [ -z "$python" ] || return 0
    # One that an earlier install has left will do, unless this release brings a newer one.
    for python in "$home"/pythons/*/bin/python3; do
        if works "$python" "${bundled:-3.10}"; then return 0; fi
    done
    return 1
}

unpack_python() {
    require tar gzip
    get_python
    gzip -dc <"$file" | (cd "$work" && tar -xof -) || fail 1 system_refused \
        "Python could not be unpacked into $work." \
        'Make room there, or name another folder in TMPDIR.'
    python=$work/python/bin/python3
    works "$python" 3.10 || fail 7 requirement_unmet \
        "The Python that comes with $app does not start on this machine." \
        'Install Python 3.10 or newer, then run this again.'
}

<PLAIN>require uname mktemp chmod rm wc
detect_machine
choose_files
find_home "$@"
if ! find_python; then
    python=''
<OR_PLAIN>    [ -n "$bundled" ] || fail 7 requirement_unmet \
        "$app needs Python 3.10 or newer to install, and PATH has none." \
        'Install Python, or name one in STRONGROOM_PYTHON.'
fi
users_umask=$(umask)
umask 077
make_work_folder
get_installer
installer=$file
if [ -z "$python" ]; then
    unpack_python
elif [ -n "$bundled" ] && [ -n "$is_particular" ]; then
    "$python" -I "$installer" --suits "$platform" "$home" </dev/null || unpack_python
fi
umask "$users_umask"
"$python" -I "$installer" <ROLE> "$@" </dev/null
}
"""
_DOWNLOAD = r"""download() {
    if has curl; then
        curl --fail --silent --show-error --location --globoff --netrc-optional \
            --connect-timeout 20 --speed-limit 1 --speed-time 20 "$1"
    elif wget --version >/dev/null 2>&1; then
        wget --no-verbose --timeout 20 --tries 1 -O - "$1"
    else
        wget -O - "$1" # This is busybox's, some builds of which crash when given a timeout.
    fi
}

# Takes a name, a length, a SHA-256 and the addresses to try. It leaves the path in `file`.
fetch() {
    has curl || has wget || require 'curl or wget'
    require head tail grep
    name=$1 size=$2 sha256=$3 file=$work/$1 wrong=''
    shift 3
    for address; do
        rm -f "$work/failed"
        # `head` ends a reply that would never end.
        { download "$address" 2>"$work/said" </dev/null || : >"$work/failed"; } |
            head -c $((size + 1)) >"$file" || fail 1 system_refused \
            "$file could not be written." 'Make room there, or name another folder in TMPDIR.'
        if is_pinned "$file" "$size" "$sha256"; then return 0; fi
        if [ ! -e "$work/failed" ] || [ $(($(wc -c <"$file"))) -gt "$size" ]; then
            wrong=$code why="${address%%\?*} is not the file that was released. $problem"
        fi
    done
    [ -z "$wrong" ] || fail 3 "$wrong" "$why" \
        'Fetch this script again. If that does not help, tell the publisher.'
    fail 4 download_failed "Could not download $name: $(grep -v '^ *$' "$work/said" | tail -n 1)" \
        'Check the network, then run this again.'
}"""
_IN_BUNDLE = r"""get_installer() {
    file=$here/<INSTALLER>
}

# Takes a name, a length and a SHA-256. It leaves the path in `file`.
fetch() {
    file=$here/$1
    [ -f "$file" ] || fail 2 usage "$file is missing." 'Extract the whole ZIP first.'
    is_pinned "$file" "$2" "$3" || fail 3 "$code" "$file is damaged. $problem" \
        'Get the bundle again.'
}"""
_OR_PLAIN = """\
    if [ -z "$bundled" ] && [ -n "$tree" ]; then
        install_plain_copy "$@"
        exit
    fi
"""
_UNSUPPORTED = """\
    *)
        fail 7 unsupported_platform "$app is not published for $machine, but for $published." \\
            'Ask the publisher for this platform.'
        ;;"""
_WINDOWS_SHELLS = """\
    MINGW* | MSYS* | CYGWIN*)
        fail 7 unsupported_platform 'This script is not for Windows.' \\
            'Use install.ps1, at the same address, in PowerShell.'
        ;;"""


def for_line(
    rows: Sequence[Row], installer: Path, tarballs: Mapping[str, Path], key: str, *, has_twin: bool
) -> bytes:
    """Return the script for the web. `tarballs` has each platform's plain copy, if it has one."""
    has_plain = any(row.lock.platform in tarballs for row in rows)
    arms = []
    for row in rows:
        pinned = Pinned.of(installer, machines.addresses_beside(row.lock, installer.name))
        steps = [f"get_installer() {{ fetch {pinned.words()}; }}"]
        if tarball := tarballs.get(row.lock.platform):
            steps += _for_plain_copy(row.lock, tarball)
        addresses = machines.addresses_beside(row.lock, row.python.path.name) if row.python else []
        arms.append(_arm(row, steps, addresses))
    published = ", ".join(dict.fromkeys(row.lock.platform for row in rows))
    return _filled(
        rows[0],
        SETTINGS=f"published={text(published)}\nkey={text(key)}"
        + ("\ntree=''" if has_plain else ""),
        PLAIN=without_python.FUNCTIONS if has_plain else "",
        OR_PLAIN=_OR_PLAIN if has_plain else "",
        ROWS="\n".join([*arms, *([_WINDOWS_SHELLS] if has_twin else []), _UNSUPPORTED]),
        FETCH=_DOWNLOAD,
        ROLE='--from-script "$platform" "$key"',
    )


def for_bundle(rows: Sequence[Row]) -> bytes:
    """Return a bundle's install.sh. On an unknown machine, the installer reports the error."""
    return _filled(
        rows[0],
        SETTINGS="""here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)""",
        ROWS="\n".join(_arm(row, [], []) for row in rows),
        FETCH=_IN_BUNDLE.replace("<INSTALLER>", toolkit.EMBEDDED_INSTALLER),
        ROLE="--from-bundle",
        PLAIN="",
        OR_PLAIN="",
    )


def _for_plain_copy(lock: Lock, tarball: Path) -> list[str]:
    pinned = Pinned.of(tarball, machines.addresses_beside(lock, tarball.name))
    tree = receipts.folder_name(receipts.without_secrets(lock))
    index = machines.index_address(lock)
    return [
        f"order={text(versions.sort_text(lock.version))} index={text(machines.encoded(index))}",
        f"app_name={text(lock.name)} command={text(lock.command_names[0])} tree={text(tree)}",
        f"get_tarball() {{ fetch {pinned.words()}; }}",
    ]


def _arm(row: Row, steps: list[str], python_addresses: list[str]) -> str:
    lines = [f"platform={text(row.lock.platform)}", *steps]
    if row.python:
        lines += [
            f"bundled={text(row.python.description.version)}",
            f"get_python() {{ fetch {Pinned.of(row.python.path, python_addresses).words()}; }}",
        ]
    if row.is_particular:
        lines.append("is_particular=yes")
    return "\n        ".join([f"    {row.machine})", *lines, ";;"])


def _filled(row: Row, **parts: str) -> bytes:
    app = f"{row.lock.name} {row.lock.version}"
    search = python_search.sh_loop(is_installing=True, test='works "$_python" 3.10', indent="    ")
    parts |= {"SEARCH": search, "HEADING": machines.HEADING + app, "APP": text(app)}
    return re.sub("<([A-Z_]+)>", lambda found: parts[found[1]], _SCRIPT).encode("ascii")
