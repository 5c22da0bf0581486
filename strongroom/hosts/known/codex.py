"""Codex CLI."""

import os
import re
from collections.abc import Mapping, Sequence

from strongroom.hosts import quoting
from strongroom.hosts.host import OUR_FOLDER, Document, Host, HostError, ListedPlugin
from strongroom.locks.plugin import EVENTS

_SERVERS_FILE = f"{OUR_FOLDER}/codex-mcp.json"
_HOOKS_FILE = f"{OUR_FOLDER}/codex-hooks.json"


class Codex(Host):
    name = "codex"
    title = "Codex"
    oldest_version = "0.164.0"
    config_variable = "CODEX_HOME"
    events = tuple(event for event in EVENTS if event not in ("PostToolUseFailure", "Notification"))
    how_to_review_hooks = "review its hooks with /hooks (they do not run until you trust them)"
    allow_rule = (
        'put default_tools_approval_mode = "approve" under [plugins."{id}".mcp_servers.{server}] '
        "in its config.toml"
    )
    manifest_folder = ".codex-plugin"
    # Codex may take a `plugin.json` at the top for the manifest, and then runs no hooks.
    reserved_paths = (manifest_folder, "plugin.json")
    plugin_root = "."
    hook_root_variable = "CLAUDE_PLUGIN_ROOT"  # Codex sets this one too.

    @staticmethod
    def plugin_documents(
        about: Document, servers: Document, hooks: Document
    ) -> dict[str, Document]:
        # Both files are always named, or Codex would fall back to Claude Code's.
        manifest = about | {"hooks": f"./{_HOOKS_FILE}", "mcpServers": f"./{_SERVERS_FILE}"}
        return {
            _SERVERS_FILE: servers,
            _HOOKS_FILE: hooks,
            f"{Codex.manifest_folder}/plugin.json": manifest,
        }

    @staticmethod
    def marketplace_documents(
        name: str, about: Document, folders: Mapping[str, str]
    ) -> dict[str, Document]:
        plugins = [
            {"name": plugin, "source": {"source": "local", "path": folder}}
            for plugin, folder in folders.items()
        ]
        return {".agents/plugins/marketplace.json": {"name": name, "plugins": plugins}}

    @staticmethod
    def windows_hook(script: str, arguments: Sequence[str]) -> Document:
        # Codex gives this line to PowerShell or to cmd, and it means the same in both.
        path = f'"%PLUGIN_ROOT%\\{OUR_FOLDER}\\{script}"'
        line = " ".join([quoting.CMD, *quoting.cmd_words(path, arguments)])
        return {"command": line, "commandWindows": line}

    @staticmethod
    def offering_setup(skill: str) -> Document:
        return {"extensions": {"com.openai": {"onboardingSkill": f"./{skill}"}}}

    @staticmethod
    def passing_variables(names: Sequence[str]) -> Document:
        return {"env_vars": list(names)}  # Codex strips every other one.

    @staticmethod
    def finding_plugin_root() -> Document:
        return {"cwd": "."}  # Codex tells a server where its plugin is only by starting it there.

    @staticmethod
    def enter_workspace() -> None:
        workspace = os.environ.get("PWD") or os.path.expanduser("~")
        # A `python3` that is a shell script, as pyenv's is, resets PWD to the plugin's folder.
        # Linux still shows the folder that Codex itself is in.
        codex_folder = f"/proc/{os.getppid()}/cwd"
        try:
            is_reset = os.path.samefile(workspace, ".") and os.path.isdir(Codex.manifest_folder)
            if is_reset and os.path.isdir(codex_folder):
                workspace = codex_folder
            os.chdir(workspace)
        except OSError:
            os.chdir(os.sep)

    def marketplaces(self) -> dict[str, str]:
        listed = self.records("plugin", "marketplace", "list", key="marketplaces")
        return {str(each.get("name")): str(each.get("root")) for each in listed}

    def folder_of_marketplace(self, name: str) -> str | None:
        try:
            return super().folder_of_marketplace(name)
        except HostError as error:
            # Codex lists no marketplace while the folder of one is gone, but its error names that.
            if named := re.search(rf"`{re.escape(name)}` at (.+): marketplace ", error.stderr):
                return named[1]
            raise

    def move_marketplace(self, name: str, folder: str) -> None:
        self.remove_marketplace(name)  # Unlike Claude Code, it keeps the plugins.
        self.add_marketplace(folder)

    def plugins(self) -> list[ListedPlugin]:
        return [
            ListedPlugin(
                str(each.get("pluginId")),
                each.get("version"),
                bool(each.get("enabled")),
                (each.get("source") or {}).get("path"),
            )
            for each in self.records("plugin", "list", key="installed")
        ]

    def add_plugin(self, plugin_id: str) -> None:
        self.call("plugin", "add", plugin_id)

    def update_plugin(self, plugin_id: str) -> None:
        self.add_plugin(plugin_id)

    def may_update(self, plugin: ListedPlugin, has_conversation: bool) -> bool:
        # `plugin add` enables a disabled plugin, and breaks the hooks of open conversations.
        return plugin.enabled and not has_conversation

    def remove_plugin(self, plugin_id: str) -> None:
        self.call("plugin", "remove", plugin_id)

    def hook_trust(self, plugin_id: str) -> str:
        from strongroom.system.subprocesses import process
        from strongroom.system.subprocesses.rpc_client import BadAnswer, Client

        try:
            with self.start("app-server") as child:
                client = Client(child)
                client.initialize()
                client.tell("initialized")
                folders = client.ask("hooks/list", cwds=[self._working_folder])["data"]
                hooks = [hook for folder in folders for hook in folder["hooks"]]
                states = {hook["trustStatus"] for hook in hooks if hook["pluginId"] == plugin_id}
        except (OSError, process.OverLimit, BadAnswer, LookupError, TypeError) as error:
            raise self.failure(("app-server",), str(error)) from None
        if "modified" in states:
            return "modified"
        if "untrusted" in states:
            return "untrusted"
        return "trusted" if states else "missing"

    def has_loaded_server(self, plugin: ListedPlugin, name: str) -> bool:
        return any(each.get("name") == name for each in self.records("mcp", "list"))
