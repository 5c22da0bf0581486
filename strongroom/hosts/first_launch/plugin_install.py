"""Install the release that a marketplace plugin carries.

Each is installed once, so it never undoes a rollback, and never as a downgrade.
"""

import json
import os
import subprocess
import sys
import tempfile
from typing import Any, NamedTuple

from strongroom.hosts import ledger
from strongroom.installer.installed import state as states
from strongroom.installer.launch.home import App, make_home
from strongroom.locks import versions
from strongroom.system.filesystem import files
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import programs

_NO_PROXY = (
    " No proxy setting reached the plugin. If you need one, set HTTPS_PROXY before you start the "
    "host."
)


class PluginInstall(NamedTuple):
    app: App
    place: ledger.Place
    installer: list[str]  # A Python program that takes the options of `install`, and its arguments.
    about: dict[str, Any]

    def may_be_second(self) -> bool:
        """Say whether `install` may have registered its own plugin with this host."""
        is_new_here = ledger.read(self.app).get(self.place, "absent") is None
        return is_new_here and os.path.isdir(self.app.marketplace)

    def is_unneeded(self) -> bool:
        """Say whether there is nothing to install. If so, the ledger spares later launches this."""
        state = states.load(self.app)
        if state is None or not state.installed or not os.path.isfile(self.app.run_script):
            return False
        was_installed = self.about["release"] in ledger.read(self.app).values() or any(
            release.lock.archive.sha256 in self.about["cores"] for release in state.releases
        )
        is_newer = versions.is_surely_lower(state.active.lock.version, self.about["version"])
        if not was_installed and is_newer and not state.following.held:
            return False
        ledger.add(self.app, self.place, self.about["release"])
        return True

    def run(self) -> str | None:
        """Return why it failed, if it did. Launches that come meanwhile wait for this one."""
        make_home(self.app.home)
        files.ensure_private_folder(os.path.dirname(self.app.folder))
        files.ensure_private_folder(self.app.folder)
        lock = FileLock(self.app.first_launch_lock)
        lock.acquire()
        try:
            if self.may_be_second():
                from strongroom.hosts import registration

                registration.make_way_for_marketplace(self.app, self.place)
            if self.is_unneeded():
                return None
            ledger.add(self.app, self.place)  # This lets `uninstall` find the plugin.
            failure = self._install(lock)
            return None if self.is_unneeded() else failure
        finally:
            lock.release()

    def _install(self, lock: FileLock) -> str:
        command = [sys.executable, "-I", "-B", *self.installer, "--json"]
        # In a session of its own and with no pipe to us, it goes on if the host ends the server.
        with tempfile.TemporaryFile() as report:
            code = subprocess.call(
                [*command, "--home", self.app.home],
                stdin=subprocess.DEVNULL,
                stdout=report,
                stderr=subprocess.DEVNULL,
                **programs.detached(lock.descriptor),
            )
            report.seek(0)
            said = report.read()
        heading = f"{self.app.name} could not be installed"
        try:
            error = json.loads(said)["error"]
        except (ValueError, LookupError):
            return f"{heading}: its installer ended with exit code {code}."
        has_proxy = any(name.lower() in ("https_proxy", "all_proxy") for name in os.environ)
        advice = _NO_PROXY if error["code"] == "download_failed" and not has_proxy else ""
        return f"{heading} ({error['code']}). {error['message']}\nNext: {error['hint']}{advice}"
