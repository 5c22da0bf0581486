"""Where everything of one app lies in Strongroom's home. The launcher imports this module."""

import os

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import disk, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BUNDLED_PYTHON = "carried-python.json"  # This lies at the top of a bundled Python.
STATE_FORMAT = 2
# A state may list under `needs` the features that its reader must understand.
_KNOWN_STATE_FEATURES = ("lock-2", "held", "upstream", "data-paths", "self-updates")


def resolve_home(chosen: str | None) -> str:
    """Return the home's real path. Below it, no link is ever followed."""
    chosen = chosen or os.environ.get("STRONGROOM_HOME")
    if not chosen:
        from strongroom.system import machine

        chosen = os.path.join(machine.user_data_folder(), "strongroom")
    return os.path.realpath(os.path.expanduser(chosen))


def make_home(home: str) -> None:
    files.make_folders(home)
    if not os.listdir(home):  # A folder that holds other things keeps its owner's mode.
        disk.make_owner_only(home)


def sudo_remark() -> str:
    """Return a sentence for someone who misses their apps, if sudo is the likely cause."""
    if not os.environ.get("SUDO_USER"):
        return ""
    return f" This runs under sudo, and {os.environ['SUDO_USER']}'s own apps need none."


class Store:
    """A store's parts, in the live store, a recovery copy or a throwaway one."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.data = os.path.join(folder, "data")
        self.custody = os.path.join(folder, "custody")
        self.writable = os.path.join(folder, "writable")  # Only if the lock has such paths.
        self.marker = os.path.join(folder, "format.json")


class Runtime:
    """A checked copy of a core or of a component, and the records beside it."""

    def __init__(
        self,
        folder: str,
        how_to_repair: str = "Install it again.",
        *,
        takes_additions: bool = False,
    ) -> None:
        """Nobody has said where a tool writes, so its runtime `takes_additions`."""
        self.folder = folder
        self.takes_additions = takes_additions
        self.how_to_repair = how_to_repair
        self.identifier = os.path.basename(folder)
        self.files = os.path.join(folder, "files")
        self.receipt = os.path.join(folder, "receipt.json")
        self.stamps = os.path.join(folder, "stamps.json")
        self.use_lock = os.path.join(folder, "use.lock")
        self.seeds = os.path.join(folder, "seeds")  # The first content of its writable paths.
        self.bytecode = os.path.join(folder, "bytecode")
        self.venv = os.path.join(folder, "venv")  # Only a Python core has one.
        self.python = os.path.join(self.venv, programs.VENV_PYTHON)
        self.venv_configuration = os.path.join(self.venv, "pyvenv.cfg")
        self.needs_its_python = os.path.join(self.venv, "needs-its-python")

    def lease(self) -> FileLock:
        """Mark it as in use, so that no command deletes it while the returned lock is held."""
        lock = FileLock(self.use_lock)
        lock.acquire(shared=True)
        return lock

    def base_python(self) -> str | None:
        """Return the interpreter that its virtual environment was made for, if it has one."""
        try:
            lines = os.fsdecode(files.read_unfollowed(self.venv_configuration))
        except FileNotFoundError:
            return None
        return lines.partition("\nexecutable = ")[2].removesuffix("\n")

    def path_of(self, name: str) -> str:
        """Return the path of a file that a lock or a receipt names with slashes."""
        return os.path.normpath(os.path.join(self.files, name))


class App:
    """The paths of one app."""

    def __init__(self, home: str, name: str) -> None:
        self.home = home
        self.name = name
        self.folder = os.path.join(home, "apps", name)
        self.how_to_repair = f"Run `strongroom install {name}`, which repairs it."
        self.state = self.path("state.json")
        self.last_check = self.path("last-check.json")
        self.last_index = self.path("last-index.json")
        self.notice = self.path("notice.json")
        self.installed_by = self.path("installed-by.json")
        self.own_installer = self.path("installer.pyz")
        self.app_lock = self.path("turn.lock")
        self.launcher = self.path("launcher.bin")
        self.run_script = self.path(f"run{programs.SUFFIX}")
        self.hook_script = self.path(f"hook{programs.SUFFIX}")
        self.native_plans = self.path("quick")
        self.placed = self.path("placed.json")
        self.runtimes = self.path("runtimes")
        self.components = self.path("components")
        self.transient = self.path("transient")
        self.downloads = self.path("downloads")
        self.store = Store(self.path("store"))
        self.store_lock = self.path("store.lock")
        self.store_gate = self.path("gate.lock")
        self.incoming_store = Store(self.path("store.incoming"))
        self.swap_intent = self.path("swap.json")
        self.incoming_state = self.path("state.incoming.json")
        self.outgoing_paths = self.path("paths.outgoing")
        self.left_outside = self.path("outside.json")
        self.writable_lock = self.path("writable.lock")
        self.recovery = self.path("recovery")
        self.last_backup = os.path.join(self.recovery, "last-backup")  # What restic last read.
        self.upload_lock = self.path("upload.lock")
        self.marketplace = self.path("marketplace")
        self.hosts = self.path("hosts")
        self.first_launch_lock = self.path("first-launch.lock")

    def conversation_lock(self, host: str) -> str:
        """Return the lock that is held for as long as that host runs the app's server."""
        return self.path(f"{host}.lock")

    def native_plan(self, role: str) -> str:
        return os.path.join(self.native_plans, role.replace(":", "-"))

    def component(self, identifier: str) -> Runtime:
        return Runtime(os.path.join(self.components, identifier), self.how_to_repair)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def runtime(self, identifier: str) -> Runtime:
        return Runtime(
            os.path.join(self.runtimes, os.path.basename(identifier)), self.how_to_repair
        )

    def exists(self) -> bool:
        """Say whether the app has a folder. A link in place of one of our folders is refused."""
        apps = os.path.dirname(self.folder)
        if not files.is_own_folder(apps) or not files.is_own_folder(self.folder):
            return False
        store = self.store
        for folder in (self.runtimes, self.recovery, store.folder, store.data, store.custody):
            files.is_own_folder(folder)  # This raises for a link. A missing folder is fine.
        return True

    def read_state(self) -> "Any":
        """Return the state's record, or None if there is none."""
        record = records.read(self.state, STATE_FORMAT) if self.exists() else None
        needs = record.get("needs", []) if record else []
        if not isinstance(needs, list):
            raise records.damaged(self.state)
        unknown = [str(feature) for feature in needs if feature not in _KNOWN_STATE_FEATURES]
        if unknown:
            raise records.too_new(self.state, "features that this one has", ", ".join(unknown))
        return record

    def plain_copy_remark(self) -> str | None:
        """Say how to manage the plain copy that an install script has made, if there is one."""
        if not os.path.lexists(os.path.expanduser(f"~/.local/lib/strongroom/{self.name}/current")):
            return None
        return (
            f"{self.name} is a plain copy in ~/.local. Add --prefix ~/.local to `install "
            f"{self.name}`, which updates it, or to `verify` or `uninstall`."
        )

    def not_installed(self) -> StrongroomError:
        return StrongroomError(
            "not_installed",
            f"{self.name} is not installed in {self.home}.{sudo_remark()}",
            hint=self.plain_copy_remark()
            or "List the apps with `strongroom status`, or run `strongroom install SOURCE`.",
        )
