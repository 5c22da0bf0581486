"""Start a core on a throwaway home and store, for the checks that must run it.

This is no sandbox: it catches a wrong build, not a malicious one.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from strongroom.installer.installed.runtimes import added_files
from strongroom.installer.launch import environment, integrity, writable
from strongroom.installer.launch.home import Runtime, Store
from strongroom.installer.launch.shapes import LaunchPlan
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.native import programs
from strongroom.system.subprocesses import process

OWN_FILES_UNCHANGED = "its own files left as they are"


class Trial(NamedTuple):
    """One run of a core."""

    runtime: Runtime
    arguments: Sequence[str]
    error_code: str  # What any failure of this run is reported as.
    seconds: float | None = None
    choices: Mapping[str, str] = {}
    component_folders: Mapping[str, str] = {}

    @contextmanager
    def started(self, scratch_parent: str | None) -> Iterator[process.Child]:
        """Yield the running core. Afterwards, its own files must be as they were."""
        plan = integrity.require_intact(self.runtime)
        lent = writable.lend_seeds(self.runtime, plan)
        with trees.scratch_folder(scratch_parent) as scratch:
            try:
                with self._start(scratch, plan) as child:
                    yield child
            except process.OverLimit as error:
                raise self.refusal("a prompt, short answer", error) from None
            finally:
                for path in lent:
                    trees.remove(path)
        try:
            integrity.require_intact(self.runtime)
        except StrongroomError as error:
            top = f"files/{plan['root']}/".replace("//", "/")
            written = [
                name.removeprefix(top) for name in added_files.among_checked_files(self.runtime)
            ]
            hint = (
                "The program writes beside itself. Its publisher must put this at the top of the "
                f"recipe: writable = {json.dumps([*plan.get('writable', ()), *written])}"
            )
            raise self.refusal(OWN_FILES_UNCHANGED, error.found, hint) from None

    def output(self, scratch_parent: str | None, hint: str = "") -> process.Finished:
        """Run the core to its end, which must be exit code 0."""
        with self.started(scratch_parent) as child:
            answer = child.finish()
        if answer.exit_code:
            found = f"exit code {answer.exit_code}, after this output:\n{answer.output_tail()}"
            raise self.refusal("exit code 0", found, hint)
        return answer

    def refusal(self, expected: str, found: object, hint: str = "") -> StrongroomError:
        return StrongroomError(
            self.error_code,
            f"The core, run with {list(self.arguments)}, is not the build that the lock describes.",
            expected=expected,
            found=found,
            hint=hint or "Ask the publisher for the right build, or for a lock that fits this one.",
        )

    def _start(self, scratch: str, plan: LaunchPlan) -> process.Child:
        runtime = Runtime(self.runtime.folder)
        runtime.bytecode = os.path.join(scratch, "bytecode")
        home = os.path.join(scratch, "home")
        files.make_private_folder(home)
        workspace = environment.Workspace(Store(scratch), os.path.join(scratch, "store.lock"), home)
        # These are thrown away, and syncing them would wait for the whole core to be written.
        for folder in (workspace.store.data, workspace.store.custody):
            files.make_private_folder(folder)
        core = environment.for_core(runtime, plan, workspace, self.choices, self.component_folders)
        variables = core.environment(process.bare_environment(home))
        # Not even the lock's `[env]` may point a trial at the user's real home.
        variables |= dict.fromkeys(programs.HOME_VARIABLES, home)
        try:
            return process.Child(
                [*core.line, *self.arguments],
                environment=variables,
                folder=home,
                own_name=core.own_name(),
                seconds=self.seconds or limits.PROBE_SECONDS,
            )
        except OSError as error:
            hint = "Check that it suits this machine, and that the home is not mounted noexec."
            raise self.refusal("a program that starts", error.strerror, hint) from None
