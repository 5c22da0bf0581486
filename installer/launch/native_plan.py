"""The plan with which the native launcher repeats a launch. The launcher imports this module.

launch.c says what each letter means. A plan is only a cache. Take each stamp before the check that
it stands for.
"""

import os
import time

from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.native import disk

_FORMAT = "1"
_BITS_OF_A_STAMP = 2**64 - 1
_MOST_THREADS = 4
_PATHS_FOR_A_THREAD = 1000
_LONGEST_TICK_SECONDS = 0.01  # File times move with the kernel's tick.


class Caller:
    """The command file that started this launcher."""

    def __init__(self, path: str, plan_path: str) -> None:
        self.path = path
        self.plan_path = plan_path
        name = os.path.basename(path)
        # A link with another name, by which a multi-call program knows what to do.
        self.alias = None if name == os.path.basename(os.path.realpath(path)) else name


class NativePlan:
    """Making one, and each method, may raise OSError or StrongroomError."""

    def __init__(self, caller: Caller) -> None:
        self._path = caller.plan_path
        files.ensure_private_folder(os.path.dirname(self._path))
        found = os.stat(caller.path)
        stamp = (found.st_ctime_ns ^ (found.st_ino << 32)) & _BITS_OF_A_STAMP
        self._records = [f"c{stamp} {found.st_dev}", f"n{os.path.basename(caller.path)}"]

    @staticmethod
    def suits(caller: Caller, runtime: Runtime, interpreter: str | None) -> bool:
        """Return True if a plan can serve: the command has one name, and needs no PATH."""
        if caller.alias or (interpreter and not _is_own_python(runtime, interpreter)):
            return False
        try:
            with open(caller.path, "rb") as file:
                return file.read(2) != b"#!" and os.fstat(file.fileno()).st_nlink == 1
        except OSError:
            return False

    def require_unset_or(self, name: str, value: str) -> None:
        self._records.append(f"v{name}={value}")

    def require_own_folder(self, path: str) -> None:
        self._records.append(f"d{path}")

    def require_no_argument_with(self, prefix: str) -> None:
        self._records.append(f"p{prefix}")

    def require_other_first_argument(self, word: str) -> None:
        self._records.append(f"w{word}")

    def require_no_terminal_from(self, moment: int, unless_set: tuple[str, ...]) -> None:
        """From that time on, a launch at a terminal needs Python, unless a variable is set."""
        self._records.append("t" + " ".join([str(moment), *unless_set]))

    def share_lock(self, path: str) -> None:
        self._records.append(f"l{path}")

    def pass_gate(self, path: str) -> None:
        self._records.append(f"g{path}")

    def require_missing(self, path: str) -> None:
        self._records.append(f"m{path}")

    def require_as_now(self, *paths: str) -> None:
        for path in paths:
            folder, name = os.path.split(path)
            self._require_stamps(folder, [name], disk.stamps_to_keep(folder, [name]))
        # A change within the same tick would not show, so the caller's check must come after it.
        age = time.time() - max(os.lstat(path).st_ctime for path in paths)
        if 0 <= age < _LONGEST_TICK_SECONDS:
            time.sleep(_LONGEST_TICK_SECONDS - age)

    def require_intact(self, runtime: Runtime) -> None:
        checked = integrity.checked_stamps(runtime)
        self._require_stamps(runtime.folder, checked["paths"], checked["stamps"])

    def _require_stamps(self, folder: str, names: list[str], stamps: list[int]) -> None:
        if not all(stamps):
            message = f"A file in {folder} has changed too recently for its stamp to be trusted."
            raise StrongroomError("busy", message, hint="The next launch tries again.")
        stamped = list(zip(names, stamps, strict=True))
        threads = min(_MOST_THREADS, 1 + len(stamped) // _PATHS_FOR_A_THREAD)
        size = len(stamped) // threads
        for _other_thread in range(threads - 1):
            share = _stamp_records(folder, stamped[:size])
            self._records += [f"j{len(share)}", *share]
            del stamped[:size]
        self._records += _stamp_records(folder, stamped)

    def write(
        self,
        line: list[str],
        own_name: str | None,
        removed_prefixes: tuple[str, ...],
        variables: dict[str, str],
    ) -> None:
        import zlib

        records = [*self._records, *(f"r{prefix}" for prefix in removed_prefixes)]
        for name, value in variables.items():
            records += [f"r{name}=", f"e{name}={value}"]
        records += [f"a{word}" for word in (own_name or line[0], *line[1:])]
        body = os.fsencode("\0".join([*records, f"x{line[0]}", ""]))
        content = f"{_FORMAT}{zlib.adler32(body)}\0".encode() + body
        # A command that was copied with its home reads another plan, and so always comes here.
        if not os.path.isfile(self._path) or files.read_unfollowed(self._path) != content:
            files.write_atomic(self._path, content)


def _stamp_records(top: str, stamped: list[tuple[str, int]]) -> list[str]:
    """Group the paths by folder, since the system looks up one name faster than a whole path."""
    by_folder: dict[str, list[str]] = {}
    for path, stamp in stamped:
        folder, _slash, name = path.rpartition("/")
        by_folder.setdefault(folder, []).append(f"s{stamp & _BITS_OF_A_STAMP} {name}")
    records = []
    for folder, in_folder in by_folder.items():
        records += [f"f{top}/{folder}" if folder else f"f{top}", *in_folder]
    return records


def _is_own_python(runtime: Runtime, interpreter: str) -> bool:
    return interpreter == "python" and os.path.isfile(runtime.python)
