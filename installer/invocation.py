"""The command line and environment that start a core. The launcher imports this module."""

import os

from strongroom.installer.home import Runtime, Store
from strongroom.system import handover

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

OPTION_PREFIXES = ("STRONGROOM_OPTION_", "STRONGROOM_COMPONENT_")
# For a script in a subfolder, as `pip install --target` leaves it, whose packages are at the top.
_RUN_WITH_ROOT = """\
import os, runpy, sys
_, root, *sys.argv = sys.argv
sys.path[:1] = os.path.dirname(sys.argv[0]), root
runpy.run_path(sys.argv[0], run_name="__main__")"""


def command(runtime: Runtime, plan: "dict[str, Any]") -> list[str]:
    executable = os.path.join(runtime.files, plan["executable"])
    if plan["interpreter"] != "python":
        return [executable]
    # -E and -s keep the user's PYTHONPATH and packages from standing in for the core's files.
    flags = ["-E", "-s", "-X", f"pycache_prefix={runtime.bytecode}"]
    root = _root(runtime, plan)
    start = [] if os.path.dirname(executable) == root else ["-c", _RUN_WITH_ROOT, root]
    return [handover.python_for_launching(), *flags, *start, executable]


def _root(runtime: Runtime, plan: "dict[str, Any]") -> str:
    return os.path.normpath(os.path.join(runtime.files, plan["root"]))


def variables(
    runtime: Runtime, plan: "dict[str, Any]", store: Store, store_lock: str, transient: str
) -> dict[str, str]:
    places = {"data": store.data, "custody": store.custody, "runtime": _root(runtime, plan)}
    added = {name: fill(value, places) for name, value in plan["env"].items()}
    added["STRONGROOM_DATA_DIR"] = store.data
    added["STRONGROOM_CUSTODY_DIR"] = store.custody
    added["STRONGROOM_TRANSIENT_DIR"] = transient
    if plan["locking"] == "core":
        added["STRONGROOM_STORE_LOCK"] = store_lock
    if plan["writes_bytecode"]:
        added["PYTHONPYCACHEPREFIX"] = runtime.bytecode
    return added


def option_variables(choices: "Mapping[str, str]", folders: "Mapping[str, str]") -> dict[str, str]:
    return {
        f"{prefix}{name.upper()}": value
        for prefix, values in zip(OPTION_PREFIXES, (choices, folders), strict=True)
        for name, value in values.items()
    }


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each known `{key}` in one pass, so that braces in a value stay text."""
    filled, *rest = template.split("{")
    for part in rest:
        key, brace, after = part.partition("}")
        filled += values[key] + after if brace and key in values else "{" + part
    return filled
