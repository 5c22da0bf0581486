"""What a marketplace plugin's MCP server is: the core if it is installed, else its stand-in.

A host may wait only a second for the tools, so this module imports little before it answers.
"""

import json
import os

from strongroom.hosts import ledger
from strongroom.hosts.known.registry import HOSTS
from strongroom.installer.launch.home import App, resolve_home
from strongroom.system import handover
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import records
from strongroom.system.native import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from strongroom.system.subprocesses.rpc import Message


def main(installer: str, host: str) -> int:
    """Serve a plugin. `installer` is the embedded installer, beside the plugin's locks."""
    installer = os.path.abspath(installer)
    with open(os.path.join(os.path.dirname(installer), "plugin.json"), "rb") as file:
        about = json.load(file)
    return serve(about, [installer, "--from-plugin"], host)


def serve(about: "Message", installer: list[str], host: str, patience: float | None = None) -> int:
    """Become the app's server, or stand in for it while Python runs `installer`.

    A tool call waits `patience` seconds for that, if the usual time is too short.
    """
    app = App(resolve_home(None), about["name"])
    place = ledger.place_of(host)
    HOSTS[host].enter_workspace()
    environment = {**handover.callers_environment(), "STRONGROOM_HOST": host}
    try:
        command = server_command(app)
        if command and _has_nothing_to_install(app, place, installer, about):
            programs.become(command, environment)
    except (StrongroomError, OSError):
        pass  # The install meets the same fault, and its report reaches the user as a tool error.
    return _stand_in(app, place, installer, about, environment, patience)


def server_command(app: App) -> list[str] | None:
    """Return the command of the installed version's MCP server, if there is one."""
    state = app.read_state()
    try:
        if state is None or not state["installed"]:
            return None
        plugin = state["active"]["lock"].get("plugin", {})
        return [app.run_script, *plugin.get("mcp", [])] if "tools" in plugin else None
    except (KeyError, TypeError, AttributeError):
        raise records.damaged(app.state) from None


def _has_nothing_to_install(
    app: App, place: ledger.Place, installer: list[str], about: "Message"
) -> bool:
    if ledger.read(app).get(place) == about["release"]:
        return True
    from strongroom.hosts.first_launch.plugin_install import PluginInstall

    install = PluginInstall(app, place, installer, about)
    return not install.may_be_second() and install.is_unneeded()


def _stand_in(
    app: App,
    place: ledger.Place,
    installer: list[str],
    about: "Message",
    environment: dict[str, str],
    patience: float | None,
) -> int:
    from strongroom.hosts.first_launch.stand_in import StandIn, Unavailable
    from strongroom.system import limits

    def obtain() -> "Any":
        import subprocess

        from strongroom.hosts.first_launch.plugin_install import PluginInstall

        try:
            failure = PluginInstall(app, place, installer, about).run()
            command = server_command(app)  # After a failed update, this is the old version.
            if command is None:
                raise Unavailable(failure or f"The installed {app.name} has no MCP server.")
            pipe = subprocess.PIPE
            return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe)
        except (StrongroomError, OSError) as error:
            raise Unavailable(f"{app.name} could not be installed. {error}") from None

    def progress() -> str:
        from strongroom.system.filesystem import trees

        size = trees.size_of(app.downloads)
        arrived = f" ({limits.describe_size(size)} downloaded)" if size else ""
        return f"{app.name} is still installing{arrived}. Call the tool again shortly."

    return StandIn(about, obtain, progress, patience or limits.FIRST_CALL_SECONDS).serve()
