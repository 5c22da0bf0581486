"""The app's own copy of the launcher, and the scripts that call it.

With that copy, a command keeps working when the toolkit that installed it is gone.
"""

import marshal
import os
import sys
from importlib.util import find_spec
from types import CodeType
from typing import TYPE_CHECKING, cast

from strongroom.installer.installed import moves
from strongroom.installer.launch.home import App
from strongroom.installer.launch.tools import ToolPaths
from strongroom.system import handover
from strongroom.system.filesystem import files
from strongroom.system.shell import scripts
from strongroom.system.shell.scripts import PythonCommand

if TYPE_CHECKING:
    from importlib.abc import InspectLoader

_PORTABLE_MARSHAL = 4  # Every supported Python reads this version.
_NATIVE = "system.windows" if sys.platform == "win32" else "system.posix"
_PYTHON_MINOR = sys.hexversion >> 16  # The major and minor version, which decide the bytecode.
LAUNCHER_MODULES = (
    "installer.boot",
    "installer.launch.launcher",
    "installer.launch.advice",
    "installer.launch.environment",
    "installer.launch.home",
    "installer.launch.integrity",
    "installer.launch.invocation",
    "installer.launch.native_plan",
    "installer.launch.notices",
    "installer.launch.self_command",
    "installer.launch.store",
    "installer.launch.tools",
    "installer.launch.writable",
    "system.filesystem.digests",
    "system.errors",
    "system.filesystem.filelock",
    "system.filesystem.files",
    "system.filesystem.litter",
    "system.handover",
    "system.limits",
    "system.machine",
    "system.native",
    "system.filesystem.records",
    "system.filesystem.trees",
    *(f"{_NATIVE}.{name}" for name in ("disk", "locking", "programs", "shell", "api", "access")),
)
_PACKAGES = (
    "strongroom",
    "strongroom.installer",
    "strongroom.installer.launch",
    "strongroom.system",
    "strongroom.system.filesystem",
    f"strongroom.{_NATIVE}",
)
_NO_PYTHON = "Install Python, or run the app's install script again."
_START = """\
import marshal
role, *arguments = arguments
path = os.path.join(home, part, "launcher.bin")
sys.argv[1:] = path, role, home, os.path.basename(part), *arguments
try:
    made_by, modules = marshal.loads(open(path, "rb", 0).read())
    source, code = modules["strongroom.installer.boot"]
    fits = made_by == sys.hexversion >> 16
    exec(marshal.loads(code) if fits else source)
except Exception:
    if role == "hook":
        sys.exit(0)
    sys.stderr.write(
        f"strongroom: {path} is missing or damaged.\\nNext: Run strongroom FIX, "
        "with STRONGROOM_HOME set to that home, or to its new place if it was moved.\\n"
    )
    sys.exit(126)
sys.exit(boot(modules, fits))"""


def is_ours(app: App, path: str) -> bool:
    label = scripts.label_of(path)
    if label is None or label == app.folder:
        return label is not None
    return moves.is_ours(app.folder, label, moves.of_app(app), os.path.dirname(path))


def command_script(app: App, command: str, path: str) -> bytes:
    return _script(app, f"command:{command}", _NO_PYTHON).content_at(path)


def hook_script(app: App, path: str | None) -> bytes:
    """Return the script that says nothing and exits 0 where it cannot start the core."""
    return _script(app, "hook", None).content_at(path)


def tool_script(tool_paths: ToolPaths, project_id: str, command: str) -> bytes:
    """Return a tool's command. It names its home, since a repository may lie anywhere."""
    return PythonCommand(
        label=tool_paths.folder,
        home=tool_paths.home,
        part=os.path.relpath(tool_paths.folder, tool_paths.home),
        python=handover.python_for_launching(),
        flags=["-I", "-S"],
        code="arguments.insert(1, own)\n" + _START.replace("FIX", "tools sync in the project"),
        arguments=[f"tool:{project_id}:{command}"],
        advice="Install Python.",
        native_plan=tool_paths.native_plan(project_id, command),
    ).content_at(None)


def _script(app: App, role: str, if_no_python: str | None) -> PythonCommand:
    return PythonCommand(
        label=app.folder,
        home=app.home,
        part=os.path.relpath(app.folder, app.home),
        python=handover.python_for_launching(),
        flags=["-I", "-S"],
        code=_START.replace("FIX", "doctor --fix"),
        arguments=[role],
        advice=if_no_python,
        native_plan=app.native_plan(role),
    )


def are_current(app: App) -> bool:
    if not _launcher_is_current(app.launcher):
        return False
    return all(scripts.is_current(path, script) for path, script in _scripts(app).items())


def are_usable(app: App) -> bool:
    """Return True if the launcher can run, even if another version of Strongroom wrote it."""
    try:
        _made_by, modules = marshal.loads(files.read_unfollowed(app.launcher))
    except (OSError, ValueError, EOFError, TypeError):
        return False
    own_scripts = (app.run_script, app.hook_script)
    return isinstance(modules, dict) and all(map(scripts.is_runnable, own_scripts))


def write_launcher(path: str) -> None:
    if not _launcher_is_current(path):
        files.write_atomic(path, _launcher_file())


def write(app: App) -> None:
    write_launcher(app.launcher)
    for path, script in _scripts(app).items():
        if scripts.label_of(path) is None:
            files.remove_file(path)  # It is in our own folder, and damaged.
        scripts.write(path, script)


def _scripts(app: App) -> dict[str, bytes]:
    """Return the `run` and `hook` commands, which give other programs a fixed path to call."""
    return {
        app.run_script: _script(app, "run", _NO_PYTHON).content_at(app.run_script),
        app.hook_script: hook_script(app, app.hook_script),
    }


def _modules() -> dict[str, tuple[str, CodeType | None]]:
    modules: dict[str, tuple[str, CodeType | None]] = dict.fromkeys(_PACKAGES, ("", None))
    for name in LAUNCHER_MODULES:
        spec = find_spec(f"strongroom.{name}")
        if spec is None:
            continue  # Only Windows has `api` and `access`.
        loader = cast("InspectLoader", spec.loader)
        modules[spec.name] = (loader.get_source(spec.name) or "", loader.get_code(spec.name))
    return modules


def _launcher_file() -> bytes:
    modules = {name: (source, marshal.dumps(code)) for name, (source, code) in _modules().items()}
    return marshal.dumps((_PYTHON_MINOR, modules), _PORTABLE_MARSHAL)


def _launcher_is_current(path: str) -> bool:
    # Equal code may marshal to different bytes, so it is compared as code.
    try:
        made_by, modules = marshal.loads(files.read_unfollowed(path))
        if made_by != _PYTHON_MINOR:
            return False
        found = {name: (source, marshal.loads(code)) for name, (source, code) in modules.items()}
    except (OSError, ValueError, EOFError, TypeError, AttributeError):
        return False
    return found == _modules()
