"""Take a bundle through a user's exact steps, in a throwaway home."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.chain import probe, pythons, requirements, trial
from strongroom.installer.data import paths
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import commands, launcher_files
from strongroom.installer.installed.runtimes.bundled_pythons import KeptPython
from strongroom.installer.launch.home import App
from strongroom.locks import checksums, platforms
from strongroom.locks.lock import Lock
from strongroom.locks.sections import Profile
from strongroom.release.output import StagedOutput
from strongroom.release.pythons import archives
from strongroom.release.pythons.archives import BundledPython
from strongroom.release.recipes import binaries
from strongroom.system import limits, machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, trees
from strongroom.system.native import programs
from strongroom.system.shell import scripts
from strongroom.system.subprocesses import process

_NEEDED_MODULES = "import ctypes, hashlib, lzma, ssl, zlib; ssl.create_default_context()"


class Rehearsed(NamedTuple):
    steps: list[str]
    left_out: str | None  # What was not rehearsed, and why.
    python: str | None = None  # The version that a Python core ran on.
    warnings: tuple[str, ...] = ()


def rehearse(bundle: Path, lock: Lock, bundled: BundledPython | None = None) -> Rehearsed:
    """Install, use and remove a bundle in a throwaway home. Check for an `obstacle` first."""
    sidecar = Path(f"{bundle}{checksums.SUFFIX}").read_bytes()
    checksums.check(sidecar, bundle.name, digests.sha256_of_file(str(bundle)))
    # This lies beside the output, since the system's temporary folder may forbid programs.
    with trees.scratch_folder(str(bundle.parent)) as folder:
        user = _User(bundle, lock, folder)
        if bundled:
            user.use_python(bundled)
        user.install()
        before = user.usual_data_paths()
        if lock.profile:
            # A program that writes beside itself starts once, and is refused the second time.
            user.run_profile("run", lock.profile)
            user.run_profile("run again", lock.profile)
        warnings = _undeclared(lock, sorted(user.usual_data_paths() - before))
        user.check_commands()
        user.strongroom("verify", lock.name)
        user.strongroom("backup", lock.name, "--destination", "backup.zip")
        user.strongroom("restore", lock.name, "--backup", "backup.zip")
        user.purge()
    left_out = []
    if lock.profile is None:
        left_out.append("the run, since the recipe has no [profile]")
    if lock.data.snapshot:
        left_out.append("the snapshot, since no server was started")
    version = None
    if bundled and pythons.is_needed(lock):
        version = bundled.description.version
    elif pythons.is_needed(lock) and (python := pythons.find(lock, None)):
        version = python.version
    return Rehearsed(user.steps, "; ".join(left_out) or None, version, warnings)


def _undeclared(lock: Lock, written: list[str]) -> tuple[str, ...]:
    """Warn of what the program wrote into its throwaway home, and the recipe does not list."""
    declared = [paths.in_usual_places(each) for each in lock.data.paths]
    new = [
        each for each in written if not any(f"{path}/".startswith(f"{each}/") for path in declared)
    ]
    if not new:
        return ()
    return (
        f"{lock.name} wrote to {', '.join(new)}. For backups and purges to cover that, put this "
        f"under [data] in the recipe: paths = {json.dumps([*lock.data.paths, *new])}",
    )


def with_update(
    rehearsed: Rehearsed, version: str, old: Lock | None, new: Lock, staged: StagedOutput
) -> Rehearsed:
    """Rehearse the update from an earlier version too, with that version's installer and data."""
    step = f"update from {version}"
    obstacle_found: str | None = "its bundle is not in the folder"
    if old and (staged.out / old.bundle_name).is_file():
        obstacle_found = _update(step, old, new, staged)
    if obstacle_found is None:
        return rehearsed._replace(steps=[*rehearsed.steps, step])
    left_out = [rehearsed.left_out, f"the {step}, since {obstacle_found}"]
    return rehearsed._replace(left_out="; ".join(filter(None, left_out)))


def _update(step: str, old: Lock, new: Lock, staged: StagedOutput) -> str | None:
    """Return why the update could not be tried. If it was tried and failed, raise."""
    with trees.scratch_folder(str(staged.folder)) as folder:
        before = _User(staged.out / old.bundle_name, old, folder)
        try:
            before.install()
            if old.profile:
                before.run_profile("run", old.profile)
        except StrongroomError:
            return "that version does not work here"
        after = _User(staged.folder / new.bundle_name, new, folder)
        try:
            after.update(step)
            if new.profile:
                after.run_profile(step, new.profile)
        except _NeedsNewInstaller:
            return (
                "that version's installer is too old. Its users must run the install script again"
            )
        except StrongroomError as error:
            error.hint = "Fix the program or the recipe. To release it anyway, add --break-updates."
            raise
        finally:
            with suppress(StrongroomError):
                after.purge()  # This stops any server that it has started.
    return None


def python_for_here(lock: Lock, bundled: list[BundledPython]) -> BundledPython | None:
    """Return a bundled Python with which this machine could run the core."""
    if obstacle(lock._replace(requires=lock.requires._replace(python=None))):
        return None
    here = platforms.runnable_on(machine.this_machine())[0]
    return next((python for python in bundled if here in python.description.platforms), None)


def obstacle(lock: Lock) -> str | None:
    """Say why this machine cannot run the lock's core, if it cannot."""
    error = requirements.first_unmet(lock, None)
    if error is None:
        return None
    if error.code == "unsupported_platform":
        return "this machine is of another platform"
    return f"this machine lacks {error.expected}"


class _NeedsNewInstaller(Exception):
    """The installer of an earlier release cannot read the new lock."""


class _User:
    """Someone with an empty home, and none of the publisher's settings."""

    def __init__(self, bundle: Path, lock: Lock, folder: str) -> None:
        self.steps: list[str] = []
        self._bundle = bundle
        self._lock = lock
        self._folder = folder
        self._bin_dir = os.path.join(folder, ".local", "bin")
        self._app = App(os.path.join(os.path.realpath(folder), "strongroom"), lock.name)
        self._environment = process.bare_environment(folder) | {
            "STRONGROOM_PYTHON": sys.executable,
            "STRONGROOM_HOME": self._app.home,
            # With the commands on PATH, no script changes the publisher's own on Windows.
            "PATH": os.pathsep.join([*os.get_exec_path(), self._bin_dir]),
        }

    def use_python(self, bundled: BundledPython) -> None:
        """Unpack it and try it first, since the script would pass over one that does not start."""
        for entry in bundled.entries():
            path = os.path.join(self._folder, entry.name)
            files.make_folders(os.path.dirname(path))
            mode = files.PRIVATE_PROGRAM if entry.is_executable else files.PRIVATE_FILE
            digests.write_new_file(path, entry.content, mode)
        python = KeptPython(os.path.join(self._folder, archives.TOP), bundled.description)
        done = self._take("bundled Python", [python.executable, "-I", "-c", _NEEDED_MODULES])
        if done.stderr.strip():  # Users would see it at every start.
            raise self._failure("bundled Python", "nothing on stderr", done.output_tail())
        self._environment["STRONGROOM_PYTHON"] = python.executable

    def install(self) -> None:
        top = self._extract()
        script = [f"{top}/install.cmd"] if sys.platform == "win32" else ["sh", f"{top}/install.sh"]
        self._install("install", script)
        trees.remove(top)  # A user may delete the bundle.

    def update(self, step: str) -> None:
        """Install the bundle with the `strongroom` command that an earlier one has left."""
        top = self._extract()
        core = os.path.join(top, self._lock.core_name)
        command = [scripts.path_in(self._bin_dir, "strongroom"), "install", top, "--archive", core]
        self._install(step, command)

    def _extract(self) -> str:
        self._take("extract", [sys.executable, "-I", "-m", "zipfile", "-e", str(self._bundle), "."])
        return os.path.join(self._folder, self._bundle.stem)

    def _install(self, step: str, command: list[str]) -> None:
        done = self._run(step, [*command, "--host", "none", "--json", *_choices(self._lock)])
        error = {}
        with suppress(ValueError):
            error = json.loads(done.stdout).get("error", {})
        if step != "install" and error.get("code") in ("newer_format", "invalid_lock"):
            raise _NeedsNewInstaller
        if error.get("code") == "profile_mismatch" and self._lock.profile:
            raise self._profile_failure(self._lock.profile, error)
        if error:
            raise self._failure(step, "exit code 0", f"{error['code']}: {error['message']}")
        self._require_success(step, done)

    def _profile_failure(self, profile: Profile, error: dict[str, str]) -> StrongroomError:
        if error["expected"] == trial.OWN_FILES_UNCHANGED:
            hint = error["hint"]
        else:
            hint = (
                f"Under [profile] in the recipe, change the line args = {json.dumps(profile.args)} "
                "to arguments with which the program exits 0 at once. It must also print what "
                "`expect` and `mentions` say there."
            )
        return StrongroomError(
            "rehearsal_failed",
            f"{self._lock.name} fails its profile, which is the trial run of every install.",
            expected=error["expected"],
            found=error["found"],
            hint=hint,
        )

    def run_profile(self, step: str, profile: Profile) -> None:
        done = self._take(step, [self._command_of_executable(), *profile.args])
        if unmet := probe.unmet_expectation(profile, done.stdout, done.stderr):
            raise self._failure(step, unmet, done.output_tail())

    def usual_data_paths(self) -> set[str]:
        """List what is in the places where programs keep data, as a recipe would name it."""
        found = {f"~/{path.name}" for path in Path(self._folder).glob(".*")}
        for root, folder in paths.USUAL_PLACES.items():
            found |= {f"{root}/{path.name}" for path in Path(self._folder, folder).glob("*")}
        return found - {"~/.cache", "~/.config", "~/.local"}

    def check_commands(self) -> None:
        """Check that each command could start. None is run, since its arguments are unknown."""
        state = states.require(self._app)
        runtime = self._app.runtime(state.active.runtime)
        for name, path in commands.paths_of(self._lock, state.command).items():
            program = self._lock.commands.get(name, self._lock.executable)
            if not launcher_files.is_ours(self._app, path) or not os.access(path, os.X_OK):
                raise self._failure("commands", f"the command {name}", "none")
            binary = binaries.inspect_executable(
                Path(runtime.path_of(program.path)), program.interpreter
            )
            if binary.interpreter and not programs.find(binary.interpreter):
                expected = f"the interpreter of the command {name}, {binary.interpreter}"
                raise self._failure("commands", expected, "none on this machine")
        self.steps.append("commands")

    def strongroom(self, command: str, *arguments: str) -> None:
        self._take(command, [scripts.path_in(self._bin_dir, "strongroom"), command, *arguments])

    def purge(self) -> None:
        name = self._lock.name
        purge = ["--purge-data", "--purge-runtime", "--confirm", f"DELETE-{name.upper()}"]
        self._take(
            "purge", [scripts.path_in(self._bin_dir, "strongroom"), "uninstall", name, *purge]
        )

    def _command_of_executable(self) -> str:
        """Return a command that runs the executable with no default arguments, for the profile."""
        for name in self._lock.command_names:
            if self._lock.commands.get(name, self._lock.executable) == self._lock.executable:
                return scripts.path_in(self._bin_dir, name)
        return self._app.run_script

    def _take(self, step: str, command: list[str]) -> process.Finished:
        done = self._run(step, command)
        self._require_success(step, done)
        return done

    def _run(self, step: str, command: list[str]) -> process.Finished:
        try:
            return process.run(
                command,
                environment=self._environment,
                folder=self._folder,
                seconds=limits.REHEARSAL_STEP_SECONDS,
            )
        except (process.OverLimit, OSError) as error:
            raise self._failure(step, "exit code 0", str(error)) from None

    def _require_success(self, step: str, done: process.Finished) -> None:
        if done.exit_code:
            found = f"exit code {done.exit_code}\n{done.output_tail()}"
            raise self._failure(step, "exit code 0", found)
        self.steps.append(step)

    def _failure(self, step: str, expected: str, found: str) -> StrongroomError:
        return StrongroomError(
            "rehearsal_failed",
            f"{self._bundle.name} would fail its users at the {step} step.",
            expected=expected,
            found=found,
            hint="Fix the program or the recipe. `strongroom install RECIPE` tries it here.",
        )


def _choices(lock: Lock) -> list[str]:
    """Choose for each option without a default. The choice with the fewest components wins."""
    arguments = []
    for name, option in lock.options.items():
        if option.default is None:
            sizes = {key: len(choice.components) for key, choice in option.choices.items()}
            arguments.append(f"--with={name}={min(sorted(sizes), key=sizes.__getitem__)}")
    return arguments
