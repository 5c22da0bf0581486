"""The `[plugin]` section. A recipe's paths lie beside the recipe; a lock's lie in the core."""

from collections.abc import Mapping
from typing import NamedTuple

from strongroom.locks import sections
from strongroom.locks.table import Shape, Table

HOSTS = ("codex", "claude")
_EVENTS = {
    "SessionStart": HOSTS,
    "UserPromptSubmit": HOSTS,
    "PreToolUse": HOSTS,
    "PermissionRequest": HOSTS,
    "PostToolUse": HOSTS,
    "PostToolUseFailure": ("claude",),
    "Notification": ("claude",),
    "SubagentStart": HOSTS,
    "SubagentStop": HOSTS,
    "PreCompact": HOSTS,
    "PostCompact": HOSTS,
    "Stop": HOSTS,
    "SessionEnd": HOSTS,
}
_NAME = Shape(r"[a-z0-9]+(-[a-z0-9]+)*", "lower-case letters and digits, with '-' between words")


class Hook(NamedTuple):
    args: tuple[str, ...]
    matcher: str | None = None
    timeout: int | None = None
    hosts: tuple[str, ...] = ()  # none named: each that has the event


class Plugin(NamedTuple):
    from_: str | None
    mcp: tuple[str, ...] | None  # None: no server. Empty: the core is one without arguments
    tools: str | None
    description: str | None
    author: str | None
    pass_env: tuple[str, ...]
    hooks: Mapping[str, tuple[Hook, ...]]

    def hooks_of(self, host: str) -> dict[str, list[Hook]]:
        chosen = {
            event: [hook for hook in self.hooks[event] if host in (hook.hosts or hosts)]
            for event, hosts in _EVENTS.items()
            if event in self.hooks
        }
        return {event: hooks for event, hooks in chosen.items() if hooks}


def read_from_recipe(recipe: Table) -> Plugin | None:
    if "plugin" not in recipe:
        return None
    recipe.text("name", _NAME._replace(description=f"for a plugin, {_NAME.description}"))
    table = recipe.table("plugin")
    table.allow("from", "mcp", "tools", "description", "author", "pass_env", "hooks")
    events = table.table("hooks")
    events.allow(*_EVENTS)
    plugin = Plugin(
        from_=table.optional_text("from"),
        mcp=table.texts("mcp") if "mcp" in table or "tools" in table else None,
        tools=table.optional_text("tools"),
        description=table.optional_text("description") or recipe.optional_text("description"),
        author=table.optional_text("author"),
        pass_env=table.texts("pass_env", sections.VARIABLE),
        hooks={event: _read_hooks(events, event) for event in events.values},
    )
    if plugin.mcp is None and not plugin.from_ and not plugin.hooks:
        raise recipe.error("plugin", "is empty", expected="one of from, mcp and hooks")
    return plugin


def read_from_lock(lock: Table) -> Plugin | None:
    plugin, table = read_from_recipe(lock), lock.table("plugin")
    return plugin and plugin._replace(
        from_=plugin.from_ and sections.read_member_path(table, "from"),
        tools=None if plugin.mcp is None else sections.read_member_path(table, "tools"),
    )


def _read_hooks(events: Table, event: str) -> tuple[Hook, ...]:
    value = events.values[event]
    if isinstance(value, dict):
        return (_read_hook(events.table(event), event),)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return tuple(_read_hook(table, event) for table in events.tables(event))
    return (Hook(events.texts(event)),)


def _read_hook(table: Table, event: str) -> Hook:
    table.allow(*Hook._fields)
    able = _EVENTS[event]
    hosts = Shape("|".join(able), f"hosts that have {event}: {', '.join(able)}")
    if "hosts" in table and not table.texts("hosts"):
        raise table.error("hosts", "is empty", expected=hosts.description)
    return Hook(
        args=table.texts("args"),
        matcher=table.optional_text("matcher"),
        timeout=table.integer("timeout") if "timeout" in table else None,
        hosts=table.texts("hosts", hosts),
    )
