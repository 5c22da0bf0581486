"""One start of a program in a runtime, for apps and tools. The launcher imports this module."""

import os

from strongroom.installer.launch.home import Runtime, Store
from strongroom.installer.launch.native_plan import Caller, NativePlan
from strongroom.system import handover
from strongroom.system.errors import StrongroomError
from strongroom.system.native import disk, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import NoReturn

    from strongroom.installer.launch.shapes import LaunchPlan, Program

HEX_PREFIX = "strongroom-hex-"
# Without a virtual environment, this starts a script in a subfolder, whose packages are at the top.
RUN_WITH_ROOT = """\
import os, sys
_, _root, *sys.argv = sys.argv
__file__ = sys.argv[0]
sys.path[:1] = os.path.dirname(__file__), _root
exec(compile(open(__file__, "rb", 0).read(), __file__, "exec"))"""


class Invocation:
    """The command line and the variables with which one program starts."""

    def __init__(
        self,
        runtime: Runtime,
        plan: "LaunchPlan",
        program: "Program",
        store: Store | None,
        not_inherited: tuple[str, ...],
    ) -> None:
        """`not_inherited` holds prefixes of `NAME=VALUE`, so `NAME=` drops exactly one variable."""
        self.runtime = runtime
        self.program = program
        self.not_inherited = not_inherited
        places = {"runtime": runtime.path_of(plan["root"])}
        if store:
            places |= {"data": store.data, "custody": store.custody}
        defaults = [fill(word, places) for word in program.get("args", ())]
        self.line = [*_command(runtime, plan, program), *defaults]
        self.variables = {name: fill(value, places) for name, value in plan["env"].items()}

    def environment(self, inherited: "Mapping[str, str]") -> dict[str, str]:
        kept = (name for name in inherited if not f"{name}=".startswith(self.not_inherited))
        return {name: inherited[name] for name in kept} | self.variables

    def own_name(self, alias: str | None = None) -> str | None:
        """Return the name that a native program must see: its pinned link, or the user's link."""
        if self.program["interpreter"]:
            return None
        if link := self.program.get("link"):
            return self.runtime.path_of(link)
        folder = os.path.dirname(self.runtime.path_of(self.program["executable"]))
        return os.path.join(folder, alias) if alias else None

    def run(
        self,
        arguments: list[str],
        caller: Caller | None = None,
        add_conditions: "Callable[[NativePlan], bool] | None" = None,
    ) -> "NoReturn":
        """Become the program, after saving a plan with which the native launcher can do the same.

        `add_conditions` records what this launch relies on, and returns whether that still holds.
        """
        interpreter = self.program["interpreter"]
        if caller and add_conditions and NativePlan.suits(caller, self.runtime, interpreter):
            try:
                native = NativePlan(caller)
                native.share_lock(self.runtime.use_lock)
                if add_conditions(native):
                    native.write(self.line, self.own_name(), self.not_inherited, self.variables)
            except (OSError, StrongroomError):
                pass  # As on a full or read-only disk. The next launch comes here again.
        variables = self.environment(handover.callers_environment())
        own_name = self.own_name(caller.alias if caller else None)
        programs.become([*self.line, *arguments], variables, own_name)


def _command(runtime: Runtime, plan: "LaunchPlan", program: "Program") -> list[str]:
    path = runtime.path_of(program["executable"])
    if program["interpreter"] == "python":
        return _python_command(runtime, plan, path)
    if program["interpreter"] == "node":
        return [_find_node(), path]
    return [path]


def _python_command(runtime: Runtime, plan: "LaunchPlan", script: str) -> list[str]:
    # -E and -s keep the user's PYTHONPATH and packages from standing in for the core's files.
    flags = ["-E", "-s", "-X", f"pycache_prefix={disk.extended_path(runtime.bytecode)}"]
    if os.path.isfile(runtime.python):
        return [runtime.python, *flags, script]
    if os.path.exists(runtime.needs_its_python):
        raise StrongroomError(
            "requirement_unmet",
            "The Python that this app was installed with is gone. It needs a compatible one.",
            hint=runtime.how_to_repair,
        )
    root = runtime.path_of(plan["root"])
    if os.path.dirname(script) == root:
        return [handover.python_for_launching(), *flags, script]
    return [handover.python_for_launching(), *flags, "-c", RUN_WITH_ROOT, root, script]


def _find_node() -> str:
    node = programs.find("node")
    if node is None:
        hint = "Install Node.js, or put its folder on PATH."
        raise StrongroomError(
            "requirement_unmet", "This app needs Node, and PATH has none.", hint=hint
        )
    return os.path.abspath(node)


def plain_word(word: str) -> str:
    """Encode a recipe's argument so that no host and no shell of Windows reads it as code."""
    is_plain = word.isascii() and word[:1].isalpha() and word.replace("-", "").isalnum()
    return (
        word if is_plain and not word.startswith(HEX_PREFIX) else HEX_PREFIX + word.encode().hex()
    )


def real_word(word: str) -> str:
    """Decode what `plain_word` made."""
    try:
        return (
            bytes.fromhex(word[len(HEX_PREFIX) :]).decode() if word.startswith(HEX_PREFIX) else word
        )
    except ValueError:
        return word


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each known `{key}` in one pass, so that braces in a value stay text."""
    filled, *rest = template.split("{")
    for part in rest:
        key, brace, after = part.partition("}")
        if brace and key in values:
            filled += values[key] + after
        else:
            filled += "{" + part
    return filled
