"""The command line and environment that start a core. The launcher imports this module."""

import os

from strongroom.installer.home import Runtime, Store
from strongroom.system import handover

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def command(runtime: Runtime, plan: "dict[str, Any]") -> list[str]:
    executable = os.path.join(runtime.files, plan["executable"])
    if plan["interpreter"] != "python":
        return [executable]
    # -E and -s keep the user's PYTHONPATH and packages from standing in for the core's files.
    flags = ["-E", "-s", "-X", f"pycache_prefix={runtime.bytecode}"]
    return [handover.python_for_launching(), *flags, executable]


def variables(
    runtime: Runtime, plan: "dict[str, Any]", store: Store, store_lock: str
) -> dict[str, str]:
    root = os.path.normpath(os.path.join(runtime.files, plan["root"]))
    places = {"data": store.data, "custody": store.custody, "runtime": root}
    added = {name: fill(value, places) for name, value in plan["env"].items()}
    added["STRONGROOM_DATA_DIR"] = store.data
    added["STRONGROOM_CUSTODY_DIR"] = store.custody
    if plan["locking"] == "core":
        added["STRONGROOM_STORE_LOCK"] = store_lock
    if plan["writes_bytecode"]:
        added["PYTHONPYCACHEPREFIX"] = runtime.bytecode
    return added


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each known `{key}` in one pass, so that braces in a value stay text."""
    filled, *rest = template.split("{")
    for part in rest:
        key, brace, after = part.partition("}")
        filled += values[key] + after if brace and key in values else "{" + part
    return filled
