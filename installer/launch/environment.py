"""The environment that a core is started with: by a user, a hook, a check or a backup."""

import os

from strongroom.installer.launch.home import Runtime, Store
from strongroom.installer.launch.invocation import Invocation
from strongroom.system import handover
from strongroom.system.native import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from strongroom.installer.launch.shapes import LaunchPlan, Program

# Inherited values of these would be those of another app, which started this one, or our secret.
NOT_INHERITED = (
    "STRONGROOM_STORE_LOCK",
    "STRONGROOM_OPTION_",
    "STRONGROOM_COMPONENT_",
    "STRONGROOM_RUN",
    "STRONGROOM_HOOK",
    "STRONGROOM_HOST=",
    "STRONGROOM_SELF_COMMAND=",
    handover.PASSPHRASE_VARIABLE,
)


class Workspace:
    """Where a core keeps its things: the app's real folders, or throwaway ones."""

    def __init__(self, store: Store, store_lock: str, transient: str) -> None:
        self.store = store
        self.store_lock = store_lock
        self.transient = transient


def for_core(
    runtime: Runtime,
    plan: "LaunchPlan",
    workspace: Workspace,
    choices: "Mapping[str, str]",
    component_folders: "Mapping[str, str]",
    command: "Program | None" = None,
) -> Invocation:
    """Return how to start an app's executable, or one of its commands."""
    started = Invocation(runtime, plan, command or plan, workspace.store, NOT_INHERITED)
    environment = started.variables
    for option, choice in choices.items():
        environment[f"STRONGROOM_OPTION_{option.upper()}"] = choice
    for component, folder in component_folders.items():
        environment[f"STRONGROOM_COMPONENT_{component.upper()}"] = folder
    environment["STRONGROOM_DATA_DIR"] = workspace.store.data
    environment["STRONGROOM_CUSTODY_DIR"] = workspace.store.custody
    environment["STRONGROOM_TRANSIENT_DIR"] = workspace.transient
    if plan["locking"] == "core":
        environment["STRONGROOM_STORE_LOCK"] = workspace.store_lock
    # A virtual environment sets the prefix by itself, so that other Pythons do not inherit it.
    if plan["writes_bytecode"] and not os.path.isfile(runtime.python):
        environment["PYTHONPYCACHEPREFIX"] = disk.extended_path(runtime.bytecode)
    return started
