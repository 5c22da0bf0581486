"""What the targets of one pack share: the pinned Pythons, and each project's own package."""

import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from strongroom.locks import platforms
from strongroom.release.projects import conda, node, python
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class Shared:
    """Several threads may use it at once."""

    def __init__(
        self, recipe: Recipe, targets: Sequence[Target], scratch: Path, reporter: Reporter
    ) -> None:
        self._recipe = recipe
        self._scratch = scratch
        self._reporter = reporter
        self._here = platforms.runnable_on(machine.this_machine())[0]
        self._lock = threading.Lock()
        self._failure: StrongroomError | None = None  # It would only be repeated.
        self._prepared: dict[object, python.Prepared | node.Prepared] = {}
        wanted = {(each.python_version, each.platform) for each in targets if each.python_version}
        for target in filter(self._builds_with_pinned_python, targets):
            wanted.add((target.python_version or "", self._here))
        self._pins = conda.pin(recipe, wanted, reporter) if wanted else {}

    def packages_of_python(self, target: Target) -> list[conda.Package]:
        return self._pins[target.python_version or "", target.platform]

    def install(self, target: Target, folder: Path) -> None:
        """Install the target's project, with its dependencies, into an empty folder."""
        key = (target.project, target.interpreter, target.python_version)
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                if key not in self._prepared:
                    self._prepared[key] = self._prepare(target)
            except StrongroomError as error:
                self._failure = error
                raise
        prepared = self._prepared[key]
        self._reporter.note(f"Installing the dependencies for {target.platform}")
        if isinstance(prepared, python.Prepared):
            python.install(prepared, target, self._recipe.requires.glibc, folder)
        else:
            node.install(prepared, target, folder)

    def _prepare(self, target: Target) -> python.Prepared | node.Prepared:
        folder = (self._recipe.path.parent / (target.project or ".")).resolve()
        scratch = Path(tempfile.mkdtemp(dir=self._scratch))
        self._reporter.note(f"Building the project in {folder}")
        if target.interpreter == "node":
            return node.prepare(folder, scratch)
        interpreter = sys.executable
        if self._builds_with_pinned_python(target):
            packages = self._pins[target.python_version or "", self._here]
            prefix = conda.obtain(packages, self._here, self._reporter)
            interpreter = str(prefix / ("python.exe" if sys.platform == "win32" else "bin/python3"))
        return python.prepare(folder, interpreter, scratch)

    def _builds_with_pinned_python(self, target: Target) -> bool:
        """Return True if the project needs another version here than the one that runs us."""
        own = f"{sys.version_info.major}.{sys.version_info.minor}."
        is_other = target.python_version and not f"{target.python_version}.".startswith(own)
        return bool(target.project and is_other and conda.has_python_for(self._here))
