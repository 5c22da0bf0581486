"""Checks 2 and 9 as a shell script, which goes into a tarball for machines without Python."""

import re
import shlex

from strongroom.installer.plain import tree
from strongroom.locks.lock import Lock

_START = r"""#!/bin/sh
# Run the lock's profile, with the folder that is named as the home. Print why it fails, if it does.
_strongroom_tree=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd) && cd "$1" || exit 1
export HOME="$1" TMPDIR="$1"
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME
needs() { command -v "$1" >/dev/null || { echo "It needs $1, and PATH has none."; exit 7; }; }
lacks() { printf 'It should print %s, and printed:\n%s\n' "$1" "$output"; exit 3; }
failed() { printf 'It exited with %s, and printed:\n%s\n' "$1" "$output"; exit 3; }
has() { printf '%s\n' "$output" | LC_ALL=C grep -Eq -e "$1" || lacks "$2"; }
"""


def for_lock(lock: Lock, top: str) -> bytes:
    needed = filter(None, [lock.requires.interpreter, *lock.requires.programs])
    lines = [f"needs {shlex.quote(program)}" for program in needed]
    if profile := lock.profile:
        program = lock.executable._replace(args=())
        exports, start = tree.start_in_sh(lock, top, program)
        run = " ".join([start, *map(shlex.quote, profile.args)])
        lines += [*exports, f'output=$({run} 2>&1 </dev/null) || failed "$?"']
        patterns = {
            **{_for_line(line): f"the line {line!r}" for line in profile.expect},
            **{_for_word(word): f"the word {word!r}" for word in profile.mentions},
        }
        lines += [shlex.join(["has", pattern, what]) for pattern, what in patterns.items()]
    return (_START + "".join(f"{line}\n" for line in lines)).encode()


def _for_line(line: str) -> str:
    if line.endswith(" *"):
        return f"^{_escaped(line.removesuffix(' *'))}( |\r?$)"
    return f"^{_escaped(line)}\r?$"


def _for_word(word: str) -> str:
    return rf"(^|[^[:alnum:]_.])v?{_escaped(word)}($|[^[:alnum:]_.]|\.($|[^[:alnum:]_]))"


def _escaped(text: str) -> str:
    return re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", text)
