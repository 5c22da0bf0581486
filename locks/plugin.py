"""The `[plugin]` section. A recipe's paths lie beside the recipe; a lock's lie in the core."""

from collections.abc import Mapping
from typing import NamedTuple

from strongroom.locks import sections
from strongroom.locks.table import Shape, Table

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "Stop",
    "SessionEnd",
)
HostEvents = Mapping[str, tuple[str, ...]]  # The events of each host, by its name.
_NAME = Shape(r"[a-z0-9]+(-[a-z0-9]+)*", "lower-case letters and digits, with '-' between words")


class Hook(NamedTuple):
    args: tuple[str, ...]
    matcher: str | None = None
    timeout: int | None = None
    hosts: tuple[str, ...] = ()  # If none is named, it is for each that has the event.


class Plugin(NamedTuple):
    from_: str | None
    mcp: tuple[str, ...] | None  # The server's arguments, or None if there is no server.
    tools: str | None
    description: str | None
    author: str | None
    pass_env: tuple[str, ...]
    hooks: Mapping[str, tuple[Hook, ...]]

    def hooks_of(self, host: str, its_events: tuple[str, ...]) -> dict[str, list[Hook]]:
        chosen = {}
        for event in its_events:
            hooks = [
                hook for hook in self.hooks.get(event, ()) if not hook.hosts or host in hook.hosts
            ]
            if hooks:
                chosen[event] = hooks
        return chosen


def read_from_recipe(recipe: Table, known_hosts: HostEvents | None) -> Plugin | None:
    """Read a recipe's `[plugin]`. A hook may name only the `known_hosts` that have its event."""
    if "plugin" not in recipe:
        return None
    recipe.text("name", _NAME._replace(description=f"for a plugin, {_NAME.description}"))
    table = recipe.table("plugin")
    table.allow("from", "mcp", "tools", "description", "author", "pass_env", "hooks")
    events = table.table("hooks")
    events.allow(*EVENTS)
    plugin = Plugin(
        from_=table.optional_text("from"),
        mcp=table.texts("mcp") if "mcp" in table or "tools" in table else None,
        tools=table.optional_text("tools"),
        description=table.prose("description") or recipe.prose("description"),
        author=table.prose("author"),
        pass_env=table.texts("pass_env", sections.VARIABLE),
        hooks={event: _read_hooks(events, event, known_hosts) for event in events.values},
    )
    if plugin.mcp is None and not plugin.from_ and not plugin.hooks:
        raise recipe.error("plugin", "is empty", expected="one of from, mcp and hooks")
    return plugin


def read_from_lock(lock: Table) -> Plugin | None:
    # A lock may name a host that only a later Strongroom knows.
    plugin = read_from_recipe(lock, None)
    if plugin is None:
        return None
    table = lock.table("plugin")
    return plugin._replace(
        from_=sections.read_member_path(table, "from") if plugin.from_ else None,
        tools=None if plugin.mcp is None else sections.read_member_path(table, "tools"),
    )


def _read_hooks(events: Table, event: str, known_hosts: HostEvents | None) -> tuple[Hook, ...]:
    hosts = _NAME
    if known_hosts is not None:
        able = [host for host, its_events in known_hosts.items() if event in its_events]
        hosts = Shape("|".join(able), f"hosts that have {event}: {', '.join(able)}")
    value = events.values[event]
    if isinstance(value, dict):
        return (_read_hook(events.table(event), hosts),)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return tuple(_read_hook(table, hosts) for table in events.tables(event))
    return (Hook(events.texts(event)),)


def _read_hook(table: Table, hosts: Shape) -> Hook:
    table.allow(*Hook._fields)
    if "hosts" in table and not table.texts("hosts"):
        raise table.error("hosts", "is empty", expected=hosts.description)
    return Hook(
        args=table.texts("args"),
        matcher=table.optional_text("matcher"),
        timeout=table.integer("timeout") if "timeout" in table else None,
        hosts=table.texts("hosts", hosts),
    )
