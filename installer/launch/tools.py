"""Start a project's tool, if its plan in the home still fits the project's file.

A plan is only a cache. Where it does not fit, the toolkit that wrote it is asked, so a command
whose pin has changed never runs the old version. The launcher imports this module.
"""

import os
import stat

from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.invocation import Invocation
from strongroom.installer.launch.native_plan import Caller, NativePlan
from strongroom.system import handover, limits
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.native import disk, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from strongroom.installer.launch.shapes import SyncRecord

FILE_NAME = "strongroom-tools.toml"
FOLDER_NAME = ".strongroom"
PLAN_FORMAT = 1
SYNC_ADVICE = "Run `strongroom tools sync` in the project."
REFUSED = 126
_NOT_INHERITED = (f"{handover.PASSPHRASE_VARIABLE}=",)


class ToolPaths:
    """The paths of all projects' tools in a home."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.folder = os.path.join(home, "tools")
        self.launcher = os.path.join(self.folder, "launcher.bin")
        self.lock = os.path.join(self.folder, "clean.lock")
        self.runtimes = os.path.join(self.folder, "runtimes")
        self.projects = os.path.join(self.folder, "projects")
        self.work = os.path.join(self.folder, "work")
        self.recovery = os.path.join(self.folder, "recovery")

    def runtime(self, identifier: str) -> Runtime:
        folder = os.path.join(self.runtimes, os.path.basename(identifier))
        return Runtime(folder, SYNC_ADVICE, takes_additions=True)

    def plan_path(self, project_id: str) -> str:
        return os.path.join(self.projects, f"{project_id}.json")

    def native_plans(self, project_id: str) -> str:
        return os.path.join(self.projects, project_id)

    def commands_folder(self, project_id: str) -> str:
        """Return where the commands of another user's checkout are kept."""
        return os.path.join(self.projects, f"{project_id}-commands")

    def native_plan(self, project_id: str, command: str) -> str:
        return os.path.join(self.native_plans(project_id), command)

    def read_plan(self, project_id: str) -> "SyncRecord | None":
        try:
            plan: SyncRecord | None = records.read(self.plan_path(project_id), PLAN_FORMAT)
        except (StrongroomError, OSError):
            return None
        return plan if plan and {"project", "text", "toolkit", "commands"} <= plan.keys() else None


class Project:
    """The paths of one project."""

    def __init__(self, folder: str, writes_below: str | None = None) -> None:
        self.folder = folder
        self.file = os.path.join(folder, FILE_NAME)
        self.own_folder = os.path.join(writes_below or folder, FOLDER_NAME)
        self.bin = os.path.join(self.own_folder, "bin")
        self._is_safe = False

    @classmethod
    def around(cls, start: str) -> "Project | None":
        """Look upward for the file."""
        folder = os.path.realpath(start)
        while not os.path.lexists(os.path.join(folder, FILE_NAME)):
            if os.path.dirname(folder) == folder:
                return None
            folder = os.path.dirname(folder)
        return cls(folder)

    def with_those_above(self, tool_paths: ToolPaths) -> "list[Project]":
        """Return this project, and then each that it inherits from, up to the checkout's top."""
        found, folder = [self], self.folder
        while not os.path.lexists(os.path.join(folder, ".git")):
            if folder == (folder := os.path.dirname(folder)):
                break
            above = Project(folder)
            if os.path.lexists(above.file) and above._other_owner() == self._other_owner():
                found.append(above)
        # Another user's checkout is not written to, since they could not use or delete our files.
        return [
            Project(each.folder, tool_paths.commands_folder(each.identifier()))
            if each._other_owner()
            else each
            for each in found
        ]

    def _other_owner(self) -> object:
        path = self.file if os.path.lexists(self.file) else self.folder
        return disk.other_owner(path, disk.lstat(path))

    def _git_calls_it_safe(self, owner: object) -> bool:
        """Say whether Git's `safe.directory` accepts the checkout, and it has the file's owner."""
        import subprocess

        if not self._is_safe and (git := find_outside_projects("git")):
            variables = {
                name: value
                for name, value in os.environ.items()
                if name not in ("GIT_DIR", "GIT_WORK_TREE")  # With these, Git checks no owner.
            }
            command = [git, "-C", self.folder, "rev-parse", "--absolute-git-dir"]
            done = subprocess.run(
                command, env=variables, stdin=subprocess.DEVNULL, capture_output=True
            )
            path = os.fsdecode(done.stdout).rstrip("\r\n")
            self._is_safe = (
                not done.returncode and disk.other_owner(path, disk.lstat(path)) == owner
            )
        return self._is_safe

    def identifier(self) -> str:
        import hashlib

        return hashlib.sha256(os.fsencode(os.path.normcase(self.folder))).hexdigest()[:16]

    def read(self) -> bytes:
        """Return the file's bytes. Anyone may leave one in /tmp, so another user's is refused."""
        found = disk.lstat(self.file)
        if not stat.S_ISREG(found.st_mode):
            hint = "Put the file itself there."
            raise StrongroomError("path_taken", f"{self.file} is a link, or not a file.", hint=hint)
        if (owner := disk.other_owner(self.file, found)) and not self._git_calls_it_safe(owner):
            raise StrongroomError(
                "path_taken",
                f"{self.file} belongs to another user.",
                expected="a file of your own",
                found=f"one of user {owner}",
                hint="If you trust that checkout, tell Git so: `git config --global --add "
                "safe.directory CHECKOUT`. Or work in a clone of your own.",
            )
        with open(files.open_unfollowed(self.file), "rb") as file:
            data = file.read(min(found.st_size, limits.DOCUMENT_BYTES) + 1)
        if len(data) > limits.DOCUMENT_BYTES:
            message = (
                f"{self.file} passes the limit of {limits.describe_size(limits.DOCUMENT_BYTES)}."
            )
            raise StrongroomError("invalid_lock", message, hint="Check that it is a tools file.")
        return data

    def fits(self, plan: "SyncRecord") -> bool:
        return plan["project"] == self.folder and plan["text"] == as_text(self.read())


def find_outside_projects(name: str) -> str | None:
    """Find a program on PATH that is not one of a project's."""
    folders = [
        each
        for each in os.get_exec_path()
        if os.path.isabs(each) and FOLDER_NAME not in each.split(os.sep)
    ]
    return programs.find(name, folders) if folders else None


def as_text(data: bytes) -> str:
    """Spell any bytes so that a plan can hold them."""
    return data.decode("latin-1")


def main(
    project_id: str,
    command: str,
    home: str,
    own_path: str,
    *arguments: str,
    caller: Caller | None = None,
) -> int:
    """Start one of a project's tools. This returns only if that failed."""
    tool_paths = ToolPaths(home)
    # The command's own place tells its project, which may have been moved or copied.
    project = Project(os.path.dirname(os.path.dirname(os.path.dirname(own_path))))
    try:
        with ErrorContext(f"{command} was not started."):
            plan = tool_paths.read_plan(project_id)
            if plan and files.is_within(own_path, tool_paths.projects):
                project = Project(plan["project"], project.folder)  # It is another user's.
            if not os.path.lexists(project.file):
                message = f"{project.file} is gone."
                raise StrongroomError(
                    "not_installed", message, hint=f"Put it back, or delete {project.own_folder}"
                )
            if plan and project.fits(plan) and command in plan["commands"]:
                runtime = tool_paths.runtime(plan["commands"][command])
                if files.is_real_folder(runtime.folder):

                    def add_conditions(native: NativePlan) -> bool:
                        # The folders' stamps show if the commands were moved to another project.
                        native.require_as_now(project.file, project.own_folder, project.bin)
                        native.require_as_now(tool_paths.plan_path(project_id), tool_paths.launcher)
                        native.require_intact(runtime)
                        return tool_paths.read_plan(project_id) == plan and project.fits(plan)

                    start(runtime, command, list(arguments), caller, add_conditions)
            if plan is None or not os.access(plan["toolkit"][0], os.X_OK):
                raise StrongroomError(
                    "not_installed", f"{command} is not in sync.", hint=SYNC_ADVICE
                )
            run = ["tools", "run", "--home", home, "--project", project.folder, command, "--"]
            programs.become([*plan["toolkit"], *run, *arguments], handover.callers_environment())
    except StrongroomError as error:
        from strongroom.installer.launch import launcher

        launcher.say_refusal(error, home)
    except KeyboardInterrupt:
        return 130
    return REFUSED


def start(
    runtime: Runtime,
    command: str,
    arguments: list[str],
    caller: Caller | None = None,
    add_conditions: "Callable[[NativePlan], bool] | None" = None,
) -> "NoReturn":
    """Mark the runtime as in use, check it, and become one of its commands."""
    runtime.lease().keep_for_core()
    plan = integrity.require_intact_for_launch(runtime)
    tool = Invocation(runtime, plan, plan["commands"][command], None, _NOT_INHERITED)
    tool.run(arguments, caller, add_conditions)
