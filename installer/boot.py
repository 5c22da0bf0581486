"""Start the launcher from an app's `launcher.bin`, which holds this module and all it imports.

That is one read and no search of folders. Importing them from a ZIP takes twice as long.
Scripts in users' homes name this module and call `boot`, so neither may move.
"""

import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from strongroom.installer.launch.native_plan import Caller

Modules = dict[str, tuple[str, bytes]]  # Each module's source, and its marshalled code.


class _Importer:
    def __init__(self, modules: Modules, code_fits: bool) -> None:
        self._modules = modules
        self._code_fits = code_fits

    def find_spec(self, name: str, *_search: object) -> "ModuleSpec | None":
        if name not in self._modules or sys.__spec__ is None:
            return None
        is_package = not self._modules[name][0]
        return type(sys.__spec__)(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        source, code = self._modules[module.__name__]
        if source:
            exec(marshal.loads(code) if self._code_fits else source, vars(module))


def boot(modules: Modules, code_fits: bool) -> int:
    """Run the launcher. Unless the marshalled code fits this Python, the sources are compiled."""
    sys.meta_path.insert(0, _Importer(modules, code_fits))
    _program, _launcher_file, role, *arguments = sys.argv
    if role.startswith("tool:"):
        from strongroom.installer.launch import tools

        _tool, project_id, name = role.split(":")
        home, _part, *others = arguments
        caller = _caller(tools.ToolPaths(home).native_plan(project_id, name))
        return tools.main(project_id, name, home, *others, caller=caller)
    from strongroom.installer.launch import launcher
    from strongroom.installer.launch.home import App

    caller = _caller(App(*arguments[:2]).native_plan(role))
    if role == "hook":
        return launcher.hook(*arguments, caller=caller)
    command = role.removeprefix("command:") if role.startswith("command:") else None
    return launcher.main(command, *arguments, caller=caller)


def _caller(plan_path: str) -> "Caller | None":
    """Return the command that started us. Its path is the argument after the code."""
    from strongroom.installer.launch.native_plan import Caller

    if sys.platform == "win32":
        return None
    return Caller(sys.orig_argv[sys.orig_argv.index("-c") + 2], plan_path)
