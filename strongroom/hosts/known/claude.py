"""Claude Code."""

from collections.abc import Mapping, Sequence

from strongroom.hosts import quoting
from strongroom.hosts.host import OUR_FOLDER, Document, Host, ListedPlugin
from strongroom.locks.plugin import EVENTS


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    oldest_version = "2.1.250"
    config_variable = "CLAUDE_CONFIG_DIR"
    events = EVENTS
    how_to_review_hooks = "review its hooks with /hooks"
    allow_rule = (
        'add "mcp__plugin_{plugin}_{server}" to permissions.allow in its settings.json, or pass '
        "that to --allowedTools"
    )
    manifest_folder = ".claude-plugin"
    reserved_paths = (manifest_folder, ".mcp.json", "hooks/hooks.json")
    plugin_root = "${CLAUDE_PLUGIN_ROOT}"
    hook_root_variable = "CLAUDE_PLUGIN_ROOT"

    @staticmethod
    def plugin_documents(
        about: Document, servers: Document, hooks: Document
    ) -> dict[str, Document]:
        return {
            ".mcp.json": servers,
            "hooks/hooks.json": hooks,
            f"{Claude.manifest_folder}/plugin.json": about,
        }

    @staticmethod
    def marketplace_documents(
        name: str, about: Document, folders: Mapping[str, str]
    ) -> dict[str, Document]:
        plugins = [
            {"name": plugin, "source": folder, "description": about["description"]}
            for plugin, folder in folders.items()
        ]
        marketplace = {
            "name": name,
            "description": about["description"],
            "owner": about["author"],
            "plugins": plugins,
        }
        return {".claude-plugin/marketplace.json": marketplace}

    @staticmethod
    def windows_hook(script: str, arguments: Sequence[str]) -> Document:
        # A hook with `args` is started without a shell.
        path = f"{Claude.plugin_root}\\{OUR_FOLDER}\\{script}"
        return {"command": quoting.CMD, "args": quoting.cmd_words(path, arguments)}

    def marketplaces(self) -> dict[str, str]:
        listed = self.records("plugin", "marketplace", "list")
        return {
            str(each.get("name")): str(each.get("path") or each.get("installLocation"))
            for each in listed
        }

    def plugins(self) -> list[ListedPlugin]:
        return [
            ListedPlugin(
                str(each.get("id")),
                each.get("version"),
                bool(each.get("enabled")),
                each.get("installPath"),
                "; ".join(map(str, each.get("errors") or [])),
            )
            for each in self.records("plugin", "list")
            if each.get("scope") == "user"
        ]

    def add_plugin(self, plugin_id: str) -> None:
        self.call("plugin", "install", plugin_id)

    def update_plugin(self, plugin_id: str) -> None:
        self.call("plugin", "update", plugin_id)

    def remove_plugin(self, plugin_id: str) -> None:
        self.call("plugin", "uninstall", plugin_id, "--keep-data")

    def hook_trust(self, plugin_id: str) -> str:
        return "trusted"  # It has no trust step for the hooks of an installed plugin.

    def has_loaded_server(self, plugin: ListedPlugin, name: str) -> bool:
        # `mcp list` would start every server that the user has, ours on the real store.
        return not plugin.errors
