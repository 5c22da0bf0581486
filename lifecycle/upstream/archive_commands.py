"""Choose the commands among the files of an archive."""

import posixpath
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from strongroom.installer.resolve import asset_names
from strongroom.installer.resolve.picking import listed
from strongroom.lifecycle.upstream.inspecting import Opened
from strongroom.locks.lock import Executable
from strongroom.locks.programs import COMMAND_NAME
from strongroom.release.recipes import binaries
from strongroom.system.errors import StrongroomError

_NO_COMMAND = re.compile(r"(?i)\.(so(\.[0-9]+)*|dylib|dll|node|pyd|o|a|debug|jnilib)$|\.dSYM/")
_INSTALLS = re.compile(r"(?i)(un)?install|setup|configure")
_FAMILY_LETTERS = 4  # `promtool` comes with `prometheus`, and `uvx` with `uv`.


class Sought(NamedTuple):
    asset: str
    version: str
    system: str
    own_names: tuple[str, ...]  # What the program may be called.
    patterns: Mapping[str, str]  # The user's, by command.
    elsewhere: Collection[str] = ()  # The commands that it has on other platforms.


class Chosen(NamedTuple):
    commands: dict[str, Executable]  # The main one comes first.
    passed_over: list[str]  # Programs beside them.


def choose(opened: Opened, sought: Sought) -> Chosen:
    chosen = _choose(opened, sought)
    commands = {
        name: _with_own_interpreter(opened, program, chosen.commands)
        for name, program in chosen.commands.items()
    }
    return chosen._replace(commands=commands)


def _with_own_interpreter(
    opened: Opened, script: Executable, commands: Mapping[str, Executable]
) -> Executable:
    """Start a script such as npm with the node beside it, and not with the first one on PATH."""
    found = re.match(rb"#! ?/usr/bin/env ([\w.]+)\r?\n", opened.starts[script.sha256])
    interpreter = commands.get(found[1].decode()) if found else None
    if interpreter is None or not binaries.is_native(opened.starts[interpreter.sha256]):
        return script
    top = script.path.partition("/")[0] + "/"
    has_top = all(name.startswith(top) for name in opened.contents.sha256s)
    path = (script.link or script.path).removeprefix(top if has_top else "")
    return interpreter._replace(args=(f"{{runtime}}/{path}",))


def _choose(opened: Opened, sought: Sought) -> Chosen:
    if opened.kind.is_one_file:
        wanted = list(sought.patterns) or [opened.single_name.removesuffix(".exe")]
        return Chosen(_found_at(opened, dict.fromkeys(wanted, opened.single_name)), [])
    if sought.patterns:
        paths = {name: _matching(opened, sought, name) for name in sought.patterns}
        return Chosen(_found_at(opened, paths), [])
    names = {
        path: command_name(posixpath.basename(path), sought) for path in _foremost(opened, sought)
    }
    own = [path for path, name in names.items() if _is_own(name, sought)]
    is_bin = all(posixpath.basename(posixpath.dirname(path)) == "bin" for path in names)
    has_twins = len({name.lower() for name in names.values()}) < len(names)
    if not names or has_twins or not (own or is_bin or len(names) == 1):
        raise _doubt(sought, list(names))
    taken = list(names)
    if own and not is_bin:
        start = names[own[0]][:_FAMILY_LETTERS]
        taken = [
            path
            for path in names
            if path in own or names[path].startswith(start) or names[path] in sought.elsewhere
        ]
    commands = _found_at(opened, {names[path]: path for path in [*own, *taken]})
    return Chosen(commands, [names[path] for path in names if path not in taken])


def command_name(file_name: str, sought: Sought) -> str:
    """Return the name that people type for a file such as `demo_1.0_linux_amd64`."""
    name = re.sub(r"(?i)\.(exe|cmd|bat)$", "", file_name)
    parsed = asset_names.parse(name, sought.version, sought.own_names)
    is_asset = file_name == sought.asset
    if parsed and (is_asset or parsed.system or sought.version in name):
        spelled = re.match("(?i)" + "[-_.]?".join(parsed.words), name)
        name = spelled[0] if spelled else ""
    elif is_asset:
        name = ""
    return name if COMMAND_NAME.fits(name) else sought.own_names[0]


def _is_own(name: str, sought: Sought) -> bool:
    asset = asset_names.parse(sought.asset, sought.version, sought.own_names)
    own_names = [*map(asset_names.plain, sought.own_names), asset.program if asset else ""]
    return asset_names.plain(name) in own_names


def _foremost(opened: Opened, sought: Sought) -> list[str]:
    """List the programs that lie nearest to the top. Deeper ones are their helpers."""
    roles = {path: _role_of(opened, path, sought) for path in _all_paths(opened)}
    least = min((path.count("/") for path, role in roles.items() if role), default=0)
    nearest = [path for path, role in roles.items() if role and path.count("/") == least]
    # A script above a native program starts it, but one beside it mostly installs it.
    programs = [path for path in nearest if roles[path] == "program"]
    if programs and sought.system == "windows":  # Such as npm.cmd beside node.exe.
        lacking = {*sought.elsewhere} - {
            command_name(posixpath.basename(each), sought) for each in programs
        }
        programs += [
            each for each in nearest if command_name(posixpath.basename(each), sought) in lacking
        ]
    nearest = programs or nearest
    return [path for path in nearest if "/bin/" in f"/{path}"] or nearest


def _role_of(opened: Opened, path: str, sought: Sought) -> Literal["program", "starter", None]:
    program = opened.program_at(path)
    if program is None or _NO_COMMAND.search(path) or _NO_COMMAND.search(program.path):
        return None
    folder, name = posixpath.split(path)
    start = opened.starts[program.sha256]
    if sought.system == "windows":
        if binaries.is_native(start) and name.lower().endswith(".exe"):
            return "program"
        is_batch_file = name.lower().endswith((".bat", ".cmd"))
        return "starter" if is_batch_file and not _INSTALLS.match(name) else None
    if binaries.is_native(start) and not start.startswith(b"MZ"):
        return "program"
    if not start.startswith(b"#!"):
        return None
    is_marked = program.path in opened.marked_executable
    if _is_own(name, sought) or (is_marked and posixpath.basename(folder) == "bin"):
        return "program"
    return "starter" if is_marked and "." not in name and not _INSTALLS.match(name) else None


def _matching(opened: Opened, sought: Sought, command: str) -> str:
    """Match the end of a path, since its top folder mostly names a version and a platform."""
    pattern = sought.patterns[command].removeprefix("./").replace("{version}", sought.version)
    pattern = pattern.removesuffix(".exe")
    paths = [path for path in _all_paths(opened) if opened.program_at(path)]
    for ending in (
        pattern,
        f"*/{pattern}",
        pattern.partition("/")[2],
        f"*/{pattern.partition('/')[2]}",
    ):
        found = [path for path in paths if fnmatchcase(path.removesuffix(".exe"), ending)]
        # A completion script often has its command's very name.
        found = [path for path in found if _looks_runnable(opened, path, sought.system)] or found
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise StrongroomError(
        "selection_required",
        f"{sought.asset} has {'several files' if found else 'no file'} named like {pattern}.",
        found=listed(found or _foremost(opened, sought) or paths),
        hint=f"Correct the path in --command {command}=PATH.",
    )


def _looks_runnable(opened: Opened, path: str, system: str) -> bool:
    program = opened.program_at(path)
    start = opened.starts[program.sha256] if program else b""
    return binaries.is_native(start) or (start.startswith(b"#!") and system != "windows")


def _all_paths(opened: Opened) -> list[str]:
    return sorted([*opened.contents.sha256s, *opened.layout.links])


def _found_at(opened: Opened, paths: Mapping[str, str]) -> dict[str, Executable]:
    return {name: program for name, path in paths.items() if (program := opened.program_at(path))}


def _doubt(sought: Sought, paths: list[str]) -> StrongroomError:
    if not paths:
        return StrongroomError(
            "selection_required",
            f"No program for {sought.system} was found in {sought.asset}.",
            hint="Name its path with --command NAME=PATH, or another file with "
            "--asset PLATFORM=PATTERN.",
        )
    return StrongroomError(
        "selection_required",
        f"{sought.asset} holds several programs.",
        found=listed(paths),
        hint="Name each command that you want, with --command NAME or --command NAME=PATH.",
    )
